package safetext

import (
	"regexp"
	"strings"
	"unicode"
)

// MaxCommitMessage is the most bytes that CommitMessage returns.
const MaxCommitMessage = 8000

var (
	// skipMarker has the spellings of GitHub Actions, and those of the services that build beside it.
	skipMarker = regexp.MustCompile(`(?i)[ \t]*(?:\[\s*(?:skip[\s_-]+\w[\w\s-]*|\w[\w\s-]*[\s_-]skip|skipci|ciskip|no[\s_-]*ci)\s*\]|\*{3}NO_CI\*{3})[ \t]*`)
	skipChecks = regexp.MustCompile(`(?i)^\s*skip-checks\s*:`)

	attribution = regexp.MustCompile(`(?i)^\s*(?:[\w-]+-by|cc|on-behalf-of)\s*:`)
	// agentsCredit is how the built-in agents name themselves, if the user's settings have them do so.
	agentsCredit = regexp.MustCompile(`(?i)^co-authored-by: (?:claude[\w .()-]{0,40} <noreply@anthropic\.com>|codex <noreply@openai\.com>)$`)

	closingKeyword = regexp.MustCompile(`(?i)(^|[^a-z])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)` +
		`([\s\p{Z}\p{Cf}:*_(\[<` + "`" + `]+(?:\S*#\d|gh-\d|\S*/(?:issues|pull)/\d)|#\d)`)
	scopedFix  = regexp.MustCompile(`^fix\(#\d+\)!?: `)
	anyMention = regexp.MustCompile(`(^|[^A-Za-z0-9])@([A-Za-z0-9])`)
)

// CommitMessage makes an agent's words fit to commit under the user's name. They are redacted,
// ping nobody, close no issue, skip no check and speak for no person. The result may be empty,
// and has no final newline.
func CommitMessage(s string, secrets ...string) string {
	s = Redact(Terminal(s), secrets...)
	// Taking one thing out can bring the halves of another together.
	for before := ""; s != before; {
		before = s
		s = skipMarker.ReplaceAllLiteralString(Head(strings.TrimSpace(s), MaxCommitMessage), " ")
		s = anyMention.ReplaceAllString(withoutClosing(withoutTrailers(s)), "${1}@"+gap+"${2}")
	}
	return s
}

// withoutTrailers drops the lines that speak for a person or to CI, and tidies white space as git does.
func withoutTrailers(s string) string {
	var kept []string
	for line := range strings.Lines(s) {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		subject := len(kept) == 0 && !strings.Contains(line, "@") // Such as "group-by: keep the order".
		switch {
		case skipChecks.MatchString(line):
		case attribution.MatchString(line) && !subject && !agentsCredit.MatchString(line):
		case line == "" && (len(kept) == 0 || kept[len(kept)-1] == ""):
		default:
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

// withoutClosing keeps a reference to an issue, and replaces the word that would close it.
func withoutClosing(s string) string {
	// The type of a conventional commit has to stay, and its scope closes nothing.
	if scope := scopedFix.FindString(s); scope != "" {
		return scope + closingKeyword.ReplaceAllString(s[len(scope):], "${1}refs${2}")
	}
	if at := closingKeyword.FindStringIndex(s); at != nil && at[0] == 0 && strings.HasPrefix(s, "fix:") {
		s = "fix: refs " + strings.TrimLeft(s[len("fix:"):], " ")
	}
	return closingKeyword.ReplaceAllString(s, "${1}refs${2}")
}
