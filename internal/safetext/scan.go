package safetext

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
)

const (
	// A Scanner holds window bytes at a time. The last overlap of them begin the next, so that no credential is cut in two.
	window  = 256 << 10
	overlap = 16 << 10
	// Of a long secret, the start is enough.
	longestNeedle = 1 << 10
)

// Finding is a credential in a text. It does not hold the value.
type Finding struct {
	// Kind names it, as in "a GitHub token".
	Kind string
	// Known is set for one of the Scanner's secrets, and unset for a mere shape.
	Known bool
	Line  int
	// Digest is the same wherever the same credential is found.
	Digest [sha256.Size]byte
}

// Scanner finds known secrets, their base64 and token shapes in texts of any length, one text at a time.
// It skips NUL bytes, which makes UTF-16 and UTF-32 read as ASCII.
type Scanner struct {
	needles []needle
	text    []byte
	lines   int // how many came before text
	found   []Finding
}

// needle is one way to write a known secret, without white space.
type needle struct{ text, kind string }

// NewScanner ignores those of the secrets that any code might hold.
func NewScanner(secrets ...string) *Scanner {
	s := &Scanner{}
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); isOrdinary(secret) {
			continue
		}
		kind := "a secret"
		for match := range shapesIn(secret) {
			kind = match.kind
			break
		}
		s.lookFor(kind, secret)
		s.lookFor(kind, strings.ReplaceAll(secret, "\n", `\n`))
		for _, encoded := range base64Forms(secret) {
			s.lookFor(kind+" in base64", encoded)
		}
	}
	return s
}

// isOrdinary reports whether a value is too short or too plain to prove a leak, or only says where a secret is.
func isOrdinary(secret string) bool {
	const shortest, shortestPhrase = 12, 18
	path := strings.HasPrefix(secret, "/") || strings.HasPrefix(secret, "~/")
	return len(squeeze(secret)) < shortest ||
		len(secret) < shortestPhrase && words().MatchString(secret) ||
		strings.Trim(secret, secret[:1]) == "" ||
		strings.Contains(secret, "EXAMPLE") ||
		path && strings.Contains(secret, ".")
}

// base64Forms returns what the base64 of any text with the secret in it must hold, for each offset and alphabet.
func base64Forms(secret string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			// The characters at either end share their bits with the neighbours.
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	return forms
}

func (s *Scanner) lookFor(kind, text string) {
	text = squeeze(text)
	text = text[:min(len(text), longestNeedle)]
	if !slices.ContainsFunc(s.needles, func(n needle) bool { return n.text == text }) {
		s.needles = append(s.needles, needle{text, kind})
	}
}

// Add takes the next part of the text.
func (s *Scanner) Add(part []byte) {
	for _, b := range part {
		if b == 0 {
			continue
		}
		if s.text = append(s.text, b); len(s.text) == window {
			s.scan(window - overlap)
		}
	}
}

// End returns what the text held, with lines counted from 1, and makes ready for another.
func (s *Scanner) End() []Finding {
	if len(s.text) > 0 {
		s.scan(len(s.text))
	}
	found := s.found
	s.found, s.lines = nil, 0
	return found
}

// Pending counts the findings that End has yet to return.
func (s *Scanner) Pending() int { return len(s.found) }

// Find scans a whole text.
func (s *Scanner) Find(text string) []Finding {
	s.Add([]byte(text))
	return s.End()
}

// scan notes what begins before end, and drops the text up to there.
func (s *Scanner) scan(end int) {
	text := string(s.text)
	noted := map[int]bool{}
	note := func(from, to int, kind string, known bool) {
		// One credential may match in several ways.
		if from < end && !noted[from] && !noted[to-1] {
			noted[from], noted[to-1] = true, true
			line := s.lines + 1 + strings.Count(text[:from], "\n")
			s.found = append(s.found, Finding{kind, known, line, sha256.Sum256([]byte(squeeze(text[from:to])))})
		}
	}
	// Without white space, a secret is found however it is wrapped or indented.
	squeezed := squeeze(text)
	for _, n := range s.needles {
		at := 0 // The place in text of what is left of squeezed.
		for rest := squeezed; strings.Contains(rest, n.text); {
			skipped := strings.Index(rest, n.text)
			from := advance(text, at, skipped)
			at, rest = advance(text, from, len(n.text)-1)+1, rest[skipped+len(n.text):]
			note(from, at, n.kind, true)
		}
	}
	for match := range shapesIn(text) {
		if match.isUsable() {
			note(match.from, match.to, match.kind, false)
		}
	}
	s.lines += bytes.Count(s.text[:end], []byte("\n"))
	s.text = append(s.text[:0], s.text[end:]...)
}

func isSpace(b byte) bool { return b <= ' ' }

func squeeze(text string) string {
	kept := make([]byte, 0, len(text))
	for i := range len(text) {
		if !isSpace(text[i]) {
			kept = append(kept, text[i])
		}
	}
	return string(kept)
}

// advance passes n bytes that are not white space, and returns the place of the next such byte.
func advance(text string, at, n int) int {
	for ; at < len(text) && (n > 0 || isSpace(text[at])); at++ {
		if !isSpace(text[at]) {
			n--
		}
	}
	return at
}
