package findings

import (
	"regexp"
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

// withFirst replaces the text of the first block, or drops the block for a blank text.
func withFirst(blocks []block, raw string) []block {
	if strings.TrimSpace(raw) == "" {
		return blocks[1:]
	}
	return append([]block{blocks[0].rewritten(raw)}, blocks[1:]...)
}
