package safetext

import "strings"

const (
	// Redacted stands in for a secret.
	Redacted = "[redacted]"
	// A shorter value would match ordinary words.
	shortestSecret = 6
)

// Redact replaces the given secrets, and whatever has the shape of a well-known
// credential, with "[redacted]". It ignores secrets shorter than six bytes.
func Redact(s string, secrets ...string) string {
	s = RedactValues(s, secrets...)
	hidden := make([]bool, len(s))
	for match := range shapesIn(s) {
		for i := match.from; i < match.to; i++ {
			hidden[i] = true
		}
	}
	return without(s, hidden)
}

// RedactValues is Redact for the given secrets alone. It finds every match before
// it replaces any, so that secrets which overlap leave no part of each other behind.
func RedactValues(s string, secrets ...string) string {
	hidden := make([]bool, len(s))
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		for from := 0; len(secret) >= shortestSecret; {
			at := strings.Index(s[from:], secret)
			if at < 0 {
				break
			}
			for i := range len(secret) {
				hidden[from+at+i] = true
			}
			from += at + len(secret)
		}
	}
	return without(s, hidden)
}

// without puts Redacted in the place of each run of hidden bytes.
func without(s string, hidden []bool) string {
	var out strings.Builder
	for i := range len(s) {
		if !hidden[i] {
			out.WriteByte(s[i])
		} else if i == 0 || !hidden[i-1] {
			out.WriteString(Redacted)
		}
	}
	return out.String()
}
