package findings

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
)

// mark is the offset at which a block starts.
type mark struct {
	at                   int
	kind                 kind
	innerStart, innerEnd int
}

// markdown has no inline parsers, some of which take quadratic time. Nor has
// it HTML blocks, so that a fence straight after a tag still counts as code.
var markdown = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(parser.NewThematicBreakParser(), 200),
	util.Prioritized(parser.NewListParser(), 300),
	util.Prioritized(parser.NewListItemParser(), 400),
	util.Prioritized(parser.NewCodeBlockParser(), 500),
	util.Prioritized(parser.NewATXHeadingParser(), 600),
	util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
	util.Prioritized(parser.NewBlockquoteParser(), 800),
	util.Prioritized(parser.NewParagraphParser(), 1000),
))

var kinds = map[ast.NodeKind]kind{
	ast.KindHeading: heading, ast.KindCodeBlock: code, ast.KindFencedCodeBlock: code,
	ast.KindThematicBreak: rule, ast.KindBlockquote: quote, ast.KindListItem: item,
}

// markdownStarts maps the first line of each outermost block or list item to its kind.
func markdownStarts(source string) map[int]kind {
	starts := map[int]kind{}
	add := func(node ast.Node) {
		if at := node.Pos(); at >= 0 && at <= len(source) {
			starts[strings.LastIndexByte(source[:at], '\n')+1] = kinds[node.Kind()]
		}
	}
	root := markdown.Parse(text.NewReader([]byte(source)))
	for node := root.FirstChild(); node != nil; node = node.NextSibling() {
		if node.Kind() != ast.KindList {
			add(node)
			continue
		}
		for entry := node.FirstChild(); entry != nil; entry = entry.NextSibling() {
			add(entry)
		}
	}
	return starts
}

// scanner finds where blocks start: Markdown's own, and HTML outside code.
type scanner struct {
	source string
	marks  []mark
	// ended is set when the last mark can take no more text.
	ended bool
}

func findMarks(source string) []mark {
	starts := markdownStarts(source)
	s := scanner{source: source, ended: true}
	within := prose
	at, read := 0, 0
	for line := range strings.Lines(source) {
		start, end := at, at+len(line)
		at = end
		if k, ok := starts[start]; ok {
			within = k
			if start >= read {
				s.add(start, k, false)
			}
		}
		// Indented or quoted lines belong to their container, which is split on its own.
		nested := within != prose && strings.ContainsAny(line[:1], " \t>")
		if within != code && !nested && end > read {
			read = s.scanLine(max(start, read), end)
		}
	}
	return s.marks
}

func (s *scanner) add(at int, k kind, ended bool) {
	if last := len(s.marks) - 1; last >= 0 && s.marks[last].at == at {
		s.marks = s.marks[:last]
	}
	s.marks, s.ended = append(s.marks, mark{at: at, kind: k}), ended
}

// text notes that the range holds no structure.
func (s *scanner) text(at, end int) {
	if s.ended && strings.TrimSpace(s.source[at:end]) != "" {
		s.add(at, prose, false)
	}
}

// scanLine returns how far it read, which a long comment takes past the line's end.
func (s *scanner) scanLine(at, end int) int {
	for at < end {
		length := commentLength(s.source[at:])
		if length == 0 {
			break
		}
		s.add(at, hidden, true)
		at += length
	}
	if at >= end {
		return at
	}
	line := strings.TrimSpace(s.source[at:end])
	switch {
	case len(line) > 3 && line[0] == '<' && line[1]|' ' == 'h' && '1' <= line[2] && line[2] <= '6' && !hasDetails(line):
		s.add(at, heading, strings.Contains(strings.ToLower(line), "</h"))
	case hasDetails(line) && (line[0] == '<' || strings.HasSuffix(line, "</details>")):
		s.scanTags(at, end)
	default:
		s.text(at, end)
	}
	return end
}

func hasDetails(line string) bool {
	return strings.Contains(line, "<") && strings.Contains(strings.ToLower(line), "details")
}

// commentLength measures the HTML comment at the start. One that is not closed
// before the next opens is text, lest it swallow what lies between.
func commentLength(source string) int {
	rest, ok := strings.CutPrefix(strings.TrimLeft(source, " \t"), "<!--")
	if !ok {
		return 0
	}
	own, _, _ := strings.Cut(rest, "<!--")
	end := strings.Index(own, "-->")
	if end < 0 {
		return 0
	}
	return len(source) - len(rest) + end + len("-->")
}

// scanTags marks the <details> tags of one line, but for those in a code span.
func (s *scanner) scanTags(at, end int) {
	tokens := html.NewTokenizer(strings.NewReader(s.source[at:end]))
	backticks := 0
	for token := tokens.Next(); token != html.ErrorToken; token = tokens.Next() {
		tokens.NextIsNotRawText()
		next := at + len(tokens.Raw())
		name, _ := tokens.TagName()
		switch {
		case string(name) != "details" || backticks%2 == 1:
			backticks += strings.Count(s.source[at:next], "`")
			s.text(at, next)
		case token == html.EndTagToken:
			s.add(at, closing, true)
		default:
			s.add(at, opening, true)
			s.marks[len(s.marks)-1].innerStart = next
		}
		at = next
	}
	s.text(at, end)
}

// nestsTooDeeply spares the Markdown parser, whose work per line grows with
// the depth of the quotes and lists around it.
func nestsTooDeeply(source string) bool {
	for line := range strings.Lines(source) {
		markers, column := 0, 0
		for i := 0; i < len(line) && strings.IndexByte(" \t>-*+.)0123456789", line[i]) >= 0; i++ {
			column++
			if line[i] == '\t' {
				column += 3
			}
			spaced := i+1 == len(line) || line[i+1] <= ' '
			if line[i] == '>' || spaced && strings.IndexByte("-*+.)", line[i]) >= 0 {
				if markers++; markers > maxNesting || column > 4*maxNesting {
					return true
				}
			}
		}
	}
	return false
}
