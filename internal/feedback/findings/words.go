package findings

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/net/html"
)

var (
	markdownImage = regexp.MustCompile(`!\[[^\[\]]*\]\([^()\s]*\)`)
	markdownLink  = regexp.MustCompile(`\[([^\[\]]*)\]\([^()\s]*\)`)
	// layoutTag leaves alone what only looks like a tag, such as List<String>.
	layoutTag = regexp.MustCompile(`^(?:a|b|i|p|br|em|h[1-6]|div|img|sub|sup|code|source|strong|details|picture|summary|blockquote)$`)
)

// plain is the text that Markdown shows, without images, link targets and layout tags.
func plain(text string) string {
	if strings.Contains(text, "](") {
		text = markdownLink.ReplaceAllString(markdownImage.ReplaceAllString(text, " "), "$1")
	}
	if !strings.Contains(text, ">") {
		return html.UnescapeString(text)
	}
	var out strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(text))
	at := 0
	for token := tokens.Next(); token != html.ErrorToken; token = tokens.Next() {
		tokens.NextIsNotRawText()
		raw := text[at : at+len(tokens.Raw())]
		at += len(raw)
		name, _ := tokens.TagName()
		if layoutTag.Match(name) || strings.HasPrefix(raw, "<!--") && strings.HasSuffix(raw, "-->") {
			raw = " "
		}
		out.WriteString(raw)
	}
	return html.UnescapeString(out.String() + text[at:])
}

func inWord(r rune) bool { return unicode.IsLetter(r) && r != 'ℹ' || unicode.IsDigit(r) }

// words is the visible words of Markdown in lower case, with single spaces and
// no punctuation or emoji. The readers' patterns are written against it.
func words(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(plain(text)), func(r rune) bool { return !inWord(r) }), " ")
}

// phrasing is compiled on first use: all of them together would slow the start of every command.
type phrasing func() *regexp.Regexp

func (p phrasing) MatchString(label string) bool { return p().MatchString(label) }

// phrases matches a label that is, from start to end, one of the patterns.
func phrases(patterns ...string) phrasing {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + strings.Join(patterns, "|") + `)$`) })
}

// severities puts the bots' scales on ours.
var severities = map[string]string{
	"critical": critical, "p0": critical,
	"major": major, "high": major, "p1": major,
	"minor": minor, "medium": minor, "p2": minor,
	"trivial": nit, "nitpick": nit, "low": nit, "p3": nit,
}

const (
	badgeName  = `(?:security-)?(critical|high|medium|low|p[0-3])(?: badge| severity| priority)?`
	badgeImage = `(?:!\[` + badgeName + `\]\([^()\s]*\)|<img\b[^<>]*\balt="` + badgeName + `"[^<>]*>)`
	anyBadge   = `(?:<(?:a|sub|picture|source)\b[^<>]*>)*` + badgeImage + `(?:</(?:a|sub|picture)>)*(?:\s|&nbsp;)*`
)

var (
	badge        = regexp.MustCompile(`(?i)` + badgeImage)
	leadingBadge = regexp.MustCompile(`(?i)^\s*(\*\*)?` + anyBadge)
)

// cutBadges takes the severity badges off the start of a text. The first one counts.
func cutBadges(text string) (severity, rest string) {
	bold := ""
	for {
		match := leadingBadge.FindStringSubmatch(text)
		if match == nil {
			return severity, bold + text
		}
		if severity == "" {
			severity, bold = severities[strings.ToLower(match[2]+match[3])], match[1]
		}
		text = text[len(match[0]):]
	}
}

// place is a file and its lines.
type place struct {
	path      string
	from, end int
}

// newPlace reads a range of which either number may be missing.
func newPlace(path, from, to string) place {
	// GitHub breaks long paths with zero-width spaces.
	p := place{path: strings.TrimSpace(strings.ReplaceAll(path, "\u200b", ""))}
	p.from, _ = strconv.Atoi(from)
	p.end, _ = strconv.Atoi(to)
	if p.end <= p.from {
		p.from, p.end = 0, p.from
	}
	return p
}

func (f Finding) at(p place) Finding {
	f.Path, f.StartLine, f.Line = p.path, p.from, p.end
	return f
}

const lineRange = `(\d{1,9})(?:[-–]L?(\d{1,9}))?`

var codePlace = regexp.MustCompile("^\\s*`([^`\n]+):" + lineRange + "`[ \t\r]*(?:\n|$)")

// cutPlace takes a first line such as `dir/file.go:3-4` off the blocks.
func cutPlace(blocks []block) (place, []block) {
	if len(blocks) > 0 && blocks[0].kind == prose {
		if match := codePlace.FindStringSubmatch(blocks[0].raw); match != nil {
			return newPlace(match[1], match[2], match[3]), withFirst(blocks, blocks[0].raw[len(match[0]):])
		}
	}
	return place{}, blocks
}

// withFirst replaces the text of the first block, or drops the block for a blank text.
func withFirst(blocks []block, raw string) []block {
	if strings.TrimSpace(raw) == "" {
		return blocks[1:]
	}
	return append([]block{blocks[0].rewritten(raw)}, blocks[1:]...)
}
