package findings

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

const (
	image   = `(?:!\[[^\[\]\n]*\]\([^()\s]*\)|<img\b[^<>]*\b(?:src|alt)=[^<>]*>)`
	picture = `(?:<picture>\s*(?:<source\b[^<>]*>\s*){0,8}` + image + `\s*</picture>|` + image + `)`
	framed  = `(?:<a\b[^<>]*>\s*` + picture + `\s*</a>|\[` + picture + `\]\([^()\s]*\)|(?:<su[bp]>){1,2}` + picture + `(?:</su[bp]>){1,2}|` + picture + `)`
	wrapper = `</?(?:dl|dd|div|p|br|h6|center|section|blockquote)(?: [^<>\n]*|/)?>`
)

var (
	// decoration also matches code spans, so that what they hold is passed over.
	decoration = regexp.MustCompile("``[^\n]+?``|`[^`\n]+`|" + framed + `(?:[ \t]|&nbsp;)*|(?:` + wrapper + `)+`)
	isWrapper  = regexp.MustCompile(`^` + wrapper)
	badgeAlt   = regexp.MustCompile(`(?i)(?:!\[|\balt=")(?:security-)?(` + badgeName + `)(?: badge| severity| priority)?[\]"]`)
)

// unwrap takes the pictures and layout tags out of Markdown, other than its code. A severity badge becomes text, such as [P1].
func unwrap(source string) string {
	if !strings.ContainsAny(source, "<!") || nestsTooDeeply(source) {
		return source
	}
	var out strings.Builder
	at := 0
	_ = ast.Walk(markdown.Parse(text.NewReader([]byte(source))), func(node ast.Node, entering bool) (ast.WalkStatus, error) { // It never fails.
		if entering && kinds[node.Kind()] == code && node.Lines().Len() > 0 {
			from, to := node.Lines().At(0).Start, node.Lines().At(node.Lines().Len()-1).Stop
			unwrapProse(&out, source[at:max(at, from)])
			out.WriteString(source[max(at, from):max(at, to)])
			at = max(at, to)
		}
		return ast.WalkContinue, nil
	})
	unwrapProse(&out, source[at:])
	return out.String()
}

func unwrapProse(out *strings.Builder, prose string) {
	at := 0
	for _, match := range decoration.FindAllStringIndex(prose, -1) {
		out.WriteString(prose[at:match[0]])
		at = match[1]
		found := prose[match[0]:at]
		if found[0] == '`' || isWrapper.MatchString(found) && inSentence(prose[:match[0]], prose[at:]) {
			out.WriteString(found)
		} else if alt := badgeAlt.FindStringSubmatch(found); alt != nil {
			out.WriteString("[" + alt[1] + "] ")
		}
	}
	out.WriteString(prose[at:])
}

// inSentence reports whether there are words on both sides of a tag, which may then be their subject.
func inSentence(before, after string) bool {
	before, after = strings.TrimRight(before, " \t"), strings.TrimLeft(after, " \t")
	return before != "" && after != "" && !strings.ContainsAny(before[len(before)-1:], "\n>") && !strings.ContainsAny(after[:1], "\r\n<")
}
