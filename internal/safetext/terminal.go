// Package safetext keeps other people's text as text: on a terminal, in a log
// and in a comment that is posted under the user's name.
package safetext

import (
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Terminal returns s without escape sequences, control characters and
// direction overrides. Newlines and tabs stay, and a carriage return becomes a
// newline, so that nothing is overwritten.
func Terminal(s string) string {
	var f filter
	out := make([]byte, 0, len(s))
	for _, r := range s {
		out = f.add(out, r)
	}
	return string(out)
}

// Line is Terminal on one line of at most maxRunes runes, ending in … if shortened.
func Line(s string, maxRunes int) string {
	if maxRunes <= 0 {
		return ""
	}
	s = strings.Join(strings.Fields(Terminal(s)), " ")
	if utf8.RuneCountInString(s) <= maxRunes {
		return s
	}
	return strings.TrimRight(string([]rune(s)[:maxRunes-1]), " ") + "…"
}

// RedactedLine is Line without secrets. They go before the cut, which could leave half of one.
func RedactedLine(s string, maxRunes int, secrets ...string) string {
	return Line(Redact(Terminal(s), secrets...), maxRunes)
}

// Head returns the longest start of s that fits maxBytes and splits no rune.
func Head(s string, maxBytes int) string {
	if len(s) <= maxBytes {
		return s
	}
	end := max(maxBytes, 0)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// TerminalWriter applies Terminal to a stream, wherever its writes are split.
func TerminalWriter(w io.Writer) io.Writer { return &terminalWriter{to: w} }

type terminalWriter struct {
	mu      sync.Mutex
	to      io.Writer
	filter  filter
	partial []byte // the start of a rune whose end has not arrived
}

func (t *terminalWriter) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.partial = append(t.partial, p...)
	rest := t.partial
	out := make([]byte, 0, len(rest))
	for utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		out, rest = t.filter.add(out, r), rest[size:]
	}
	t.partial = append(t.partial[:0], rest...)
	if _, err := t.to.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}

// filter drops colour and cursor sequences whole. Of other sequences it drops
// only the controls, since an unterminated one would hide the text after it.
type filter int

const (
	inText filter = iota
	afterReturn
	afterEscape
	inSequence
)

func (f *filter) add(out []byte, r rune) []byte {
	was := *f
	*f = inText
	switch {
	case was == afterEscape && r == '[', was == inSequence && r >= '0' && r <= '?':
		*f = inSequence
	case was == inSequence && r >= '@' && r <= '~', was == afterReturn && r == '\n':
	case r == '\x1b':
		*f = afterEscape
	case r == '\r':
		*f = afterReturn
		return append(out, '\n')
	case r == '\n', r == '\u2028', r == '\u2029':
		return append(out, '\n')
	case r == '\t', !unicode.IsControl(r) && !unicode.Is(unicode.Bidi_Control, r):
		return utf8.AppendRune(out, r)
	}
	return out
}
