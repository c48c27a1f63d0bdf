package safetext

import (
	"regexp"
	"slices"
	"strings"
)

// prose disarms the lines of a reply that are not in a code block.
type prose struct {
	mayMention []string
	// In a table, a pipe ends the cell even inside a code span.
	hasTable bool
}

var (
	entity       = regexp.MustCompile(`^&#?\w{1,32};`)
	plainTarget  = regexp.MustCompile(`^\]\([\w:/.?=&#%+~,;@-]*\)`)
	plainMention = regexp.MustCompile(`^@([A-Za-z0-9][\w-]{0,63})(?:$|[ \t,.:;!?)'])`)
)

func (p prose) line(line string) string {
	var out strings.Builder
	if strings.HasPrefix(strings.TrimSpace(line), "/") {
		out.WriteString(gap)
	}
	for i, wordStart := 0, 0; i < len(line); {
		text, taken := p.next(line[wordStart:i], line[i:])
		out.WriteString(text)
		if line[i] == ' ' || line[i] == '\t' {
			wordStart = i + 1
		}
		i += taken
	}
	return out.String()
}

// next returns what to write for the start of rest, and how many bytes that
// replaces. word is what precedes rest since the last space.
func (p prose) next(word, rest string) (text string, taken int) {
	switch rest[0] {
	case '`':
		return p.codeSpan(word, rest)
	case '\\':
		if len(rest) > 1 && strings.IndexByte("\\`<&~[]!", rest[1]) >= 0 {
			return escapes[rest[1]], 2
		}
	case '<':
		return escapes['<'], 1
	case '&':
		if entity.MatchString(rest) { // It could spell an @ or a login.
			return escapes['&'], 1
		}
	case '~':
		if strings.HasPrefix(rest, "~~~") { // A fence inside a list or a quote.
			return escapes['~'], 1
		}
	case '!':
		if strings.HasPrefix(rest, "![") { // An image is fetched with no click.
			return escapes['!'], 1
		}
	case '[':
		// GitHub turns a footnote with no definition back into text, code spans and all.
		if strings.HasPrefix(rest, "[^") || strings.HasPrefix(rest, `[\^`) {
			return "[" + gap, 1
		}
	case ']':
		// An odd link target or a definition could take the backtick of a code span.
		if strings.HasPrefix(rest, "]:") || strings.HasPrefix(rest, "](") && !plainTarget.MatchString(rest) {
			return "]" + gap, 1
		}
	case '@':
		if !p.mayKeep(word, rest) {
			return "@" + gap, 1
		}
	}
	return rest[:1], 1
}

var escapes = map[byte]string{
	'\\': "&#92;", '`': "&#96;", '<': "&lt;", '&': "&amp;", '~': "&#126;", '[': "&#91;", ']': "&#93;", '!': "&#33;",
}

// codeSpan keeps a span that closes on this line, and escapes any other backticks.
func (p prose) codeSpan(word, rest string) (text string, taken int) {
	ticks := leadingTicks(rest)
	// A bare URL runs on through a backtick.
	inURL := strings.Contains(word, "://") || strings.Contains(strings.ToLower(word), "www.")
	for end := ticks; end < len(rest) && !inURL && ticks < 3; {
		run := leadingTicks(rest[end:])
		if run == ticks {
			return rest[:end+run], end + run
		}
		if p.hasTable && rest[end] == '|' {
			break
		}
		end += max(run, 1)
	}
	return strings.Repeat(escapes['`'], ticks), ticks
}

func leadingTicks(s string) int { return len(s) - len(strings.TrimLeft(s, "`")) }

// mayKeep reports whether the @ that starts rest pings nobody new.
func (p prose) mayKeep(word, rest string) bool {
	if len(rest) == 1 || rest[1] == ' ' {
		return true
	}
	if word != "" && isAlphanumeric(word[len(word)-1]) {
		return !strings.ContainsAny(word, "@#") // An address, or module@version.
	}
	login := plainMention.FindStringSubmatch(rest)
	return login != nil && slices.ContainsFunc(p.mayMention, func(allowed string) bool {
		return strings.EqualFold(strings.TrimPrefix(allowed, "@"), login[1])
	})
}

func isAlphanumeric(c byte) bool {
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
