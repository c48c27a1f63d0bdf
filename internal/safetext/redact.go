package safetext

import (
	"regexp"
	"strings"
)

const (
	// Redacted stands in for a secret.
	Redacted = "[redacted]"
	// A shorter value would match ordinary words.
	shortestSecret = 6
)

var (
	tokenShapes = regexp.MustCompile(strings.Join([]string{
		`-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----|\z)`,
		`gh[pousr]_[A-Za-z0-9_]{20,}`,
		`github_pat_\w{20,}`,
		`sk-(?:ant|proj|svcacct|admin)-[\w-]{16,}`,
		`\bsk-[\w-]{20,}`,
		`(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}`,
		`(?:https?://)?hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)/[\w/-]+`,
		`(?:AKIA|ASIA)[A-Z0-9]{16}`,
		`eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*`,
	}, "|"))
	awsSecret      = regexp.MustCompile(`(?i)((?:secret_?access_?key|aws_session_token)["']?\s*[:=]\s*["']?)[A-Za-z0-9/+=]{30,}`)
	urlCredentials = regexp.MustCompile(`(://)(?:[^\s/:@]*:[^\s/]+|[\w-]{20,})@`)
)

// Redact replaces the given secrets, and whatever has the shape of a well-known
// credential, with "[redacted]". It ignores secrets shorter than six bytes.
func Redact(s string, secrets ...string) string {
	s = RedactValues(s, secrets...)
	s = urlCredentials.ReplaceAllString(s, "${1}"+Redacted+"@")
	s = awsSecret.ReplaceAllString(s, "${1}"+Redacted)
	return tokenShapes.ReplaceAllLiteralString(s, Redacted)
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
