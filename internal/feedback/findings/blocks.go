package findings

import (
	"regexp"
	"strings"
)

type kind int

const (
	prose kind = iota
	heading
	code
	rule
	quote
	item    // of a list
	details // a whole <details> element
	hidden  // an HTML comment
	opaque  // from a <details> that is never closed to the end
	opening // a <details> tag
	closing // a </details> tag
)

// block is a stretch of Markdown. The blocks of a text cover all of it, so
// only a block that a reader drops on purpose can go missing.
type block struct {
	kind kind
	// raw is the source, with the blank lines after it.
	raw string
	// label is the normalised words of the block, or of its <summary>. Code has none.
	label string
	// summary and inner are the two parts of a <details>.
	summary, inner string

	start, end int
	depth      int
	doc        *document
}

// document is what the blocks of one comment share.
type document struct{ tooDeep bool }

// split cuts Markdown into its outermost blocks.
func (d *document) split(source string, depth int) []block {
	if depth > maxNesting || nestsTooDeeply(source) {
		d.tooDeep = true
		return nil
	}
	marks := d.foldDetails(findMarks(source), depth)
	blocks := make([]block, 0, len(marks))
	for i, m := range marks {
		b := block{kind: m.kind, start: m.at, end: len(source), depth: depth, doc: d}
		if i+1 < len(marks) {
			b.end = marks[i+1].at
		}
		b.raw = source[b.start:b.end]
		switch b.kind {
		case details:
			b.summary, b.inner = cutSummary(source[m.innerStart:m.innerEnd])
			b.label = words(b.summary)
		case prose, heading, item, quote:
			b.label = words(b.raw)
		}
		if strings.TrimSpace(b.raw) != "" {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// foldDetails replaces each outermost pair of tags, and all between, by one mark.
func (d *document) foldDetails(marks []mark, depth int) []mark {
	folded := marks[:0]
	open := 0
	for _, m := range marks {
		switch {
		case m.kind == opening:
			if open++; open == 1 {
				folded = append(folded, mark{at: m.at, kind: opaque, innerStart: m.innerStart})
			}
			d.tooDeep = d.tooDeep || depth+open > maxNesting
		case open == 0:
			folded = append(folded, m)
		case m.kind == closing:
			if open--; open == 0 {
				last := &folded[len(folded)-1]
				last.kind, last.innerEnd = details, m.at
			}
		}
	}
	return folded
}

var summaryTag = regexp.MustCompile(`(?is)^\s*<summary\b[^>]*>(.*?)</summary>`)

// cutSummary parts the content of a <details>, and unwraps the <blockquote> that indents it.
func cutSummary(content string) (summary, inner string) {
	if at := summaryTag.FindStringSubmatchIndex(content); at != nil {
		summary, content = content[at[2]:at[3]], content[at[1]:]
	}
	if rest, ok := strings.CutPrefix(strings.TrimSpace(content), "<blockquote>"); ok {
		content = strings.TrimSuffix(rest, "</blockquote>")
	}
	return strings.TrimSpace(summary), content
}

var (
	quotePrefix = regexp.MustCompile(`^ {0,3}> ?`)
	itemPrefix  = regexp.MustCompile(`^ {0,3}(?:[-*+]|\d{1,9}[.)]) ?`)
)

// content is the Markdown inside a container, without its quote marks or indentation.
func (b block) content() string {
	var out strings.Builder
	switch b.kind {
	case details:
		return b.inner
	case quote:
		for line := range strings.Lines(b.raw) {
			out.WriteString(line[len(quotePrefix.FindString(line)):])
		}
	case item:
		width := len(itemPrefix.FindString(b.raw))
		for line := range strings.Lines(b.raw[width:]) {
			out.WriteString(line[min(width, len(line)-len(strings.TrimLeft(line, " "))):])
		}
	}
	return out.String()
}

func (b block) children() []block { return b.doc.split(b.content(), b.depth+1) }

// rewritten is the block with other text in the same place.
func (b block) rewritten(raw string) block {
	b.raw, b.label = raw, words(raw)
	return b
}

// comment is the text of a hidden block, and empty for any other.
func (b block) comment() string {
	if b.kind != hidden {
		return ""
	}
	text := strings.TrimPrefix(strings.TrimSpace(b.raw), "<!--")
	return strings.TrimSpace(strings.TrimSuffix(text, "-->"))
}

// firstLine cuts a block after its first line.
func (b block) firstLine() (line, rest string) {
	line, rest, _ = strings.Cut(b.raw, "\n")
	return strings.TrimSpace(line), rest
}

// join is the Markdown of the blocks, without rules at either end.
func join(blocks []block) string {
	for len(blocks) > 0 && blocks[0].kind == rule {
		blocks = blocks[1:]
	}
	for len(blocks) > 0 && blocks[len(blocks)-1].kind == rule {
		blocks = blocks[:len(blocks)-1]
	}
	var out strings.Builder
	for i, b := range blocks {
		if i+1 < len(blocks) && blocks[i+1].start != b.end {
			// What was dropped here kept its neighbours apart.
			out.WriteString(strings.TrimRight(b.raw, " \t\r\n") + "\n\n")
		} else {
			out.WriteString(b.raw)
		}
	}
	return strings.TrimSpace(out.String())
}

// leading counts the blocks at the start that pass the test.
func leading(blocks []block, test func(block) bool) int {
	for i, b := range blocks {
		if !test(b) {
			return i
		}
	}
	return len(blocks)
}
