package findings

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"unicode"
)

var (
	// preamble is what bots put before a finding's words: its lines and its severity.
	preamble = regexp.MustCompile("^(?:\\s*(?:`\\d+(?:-\\d+)?`:|_[^_\n]+_(?: *\\| *_[^_\n]+_)+|_[^\\w\\s][^_\n]+_|\\[p[0-3]\\]|nit:))+")
	rating   = regexp.MustCompile(`(?m)^[*_]*(?:critical|high|medium|low) severity[*_]*\s*$`)
	position = regexp.MustCompile(`(?:\blines? |#l|also applies to: )\d+(?:(?: ?[-–] ?l?|, | to | and )\d+)*|(\.[a-z]\w*):\d+(?:[-:]\d+)?|/blob/[0-9a-f]{7,40}/`)
)

// Fingerprint is equal for the same finding posted again: the same file and the
// same words, whatever their case, emphasis, badges and line numbers. Code counts
// sign for sign, since an operator may be all that tells two findings apart.
func Fingerprint(path, body string) string {
	body = strings.ToLower(body)
	body = body[len(preamble.FindString(body)):]
	var out strings.Builder
	for i, part := range strings.Split(body, "```") {
		if i%2 == 1 {
			out.WriteString(" " + part + " ")
		} else {
			writeProse(&out, part)
		}
	}
	tokens := strings.Fields(out.String())
	if len(tokens) == 0 {
		// Nothing but emoji or images, which then have to count.
		tokens = strings.Fields(body)
	}
	sum := sha256.Sum256([]byte(path + "\x00" + strings.Join(tokens, " ")))
	return hex.EncodeToString(sum[:12])
}

func writeProse(out *strings.Builder, text string) {
	if strings.Contains(text, " severity") {
		text = rating.ReplaceAllString(text, "")
	}
	spans := strings.Split(text, "`")
	for i := 1; i < len(spans); i += 2 {
		spans[i] = strings.ReplaceAll(spans[i], "<", "&lt;") // A tag in a code span is text.
	}
	text = plain(strings.Join(spans, "`"))
	if strings.ContainsAny(text, "0123456789") {
		text = position.ReplaceAllString(text, "$1 ")
	}
	inCode := false
	for _, r := range text {
		inCode = inCode != (r == '`')
		switch {
		case inWord(r) || unicode.Is(unicode.Mc, r) || unicode.Is(unicode.Mn, r) && r != '\ufe0f':
			out.WriteRune(r)
		case strings.ContainsRune("<>=+", r), inCode && strings.ContainsRune("!&|-*%^", r):
			out.WriteString(" " + string(r) + " ")
		default:
			out.WriteByte(' ')
		}
	}
}
