package safetext_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

var commitMessages = map[string]string{
	"fix(app): close the file\n\nIt leaked.\n\nRefs: ABC-1\n": "fix(app): close the file\n\nIt leaked.\n\nRefs: ABC-1",
	"group-by: keep items[skip] of fixture#1, prefix #2":      "group-by: keep items[skip] of fixture#1, prefix #2",
	"\r\nTidy\x00 \x1b[31mup\r\n\r\n\r\nMore  \r\n":           "Tidy up\n\nMore",
	"Use hunter2hunter2 and ghp_" + strings.Repeat("a", 36):   "Use [redacted] and [redacted]",
	"Thank @alice, @acme/team and me@example.com":             "Thank @\u200balice, @\u200bacme/team and me@example.com",

	"Tidy\n\nFixes #1, CLOSED: acme/api#2 and resolve GH-3":      "Tidy\n\nrefs #1, refs: acme/api#2 and refs GH-3",
	"Tidy\n\nclose\nhttps://github.com/acme/api/issues/4":        "Tidy\n\nrefs\nhttps://github.com/acme/api/issues/4",
	"Tidy (fixed#5) **resolves** <https://ghe.test/a/b/pull/6>":  "Tidy (refs#5) **refs** <https://ghe.test/a/b/pull/6>",
	"fix(#12): close the file, fixes #3":                         "fix(#12): close the file, refs #3",
	"fix: #7 no longer crashes":                                  "fix: refs #7 no longer crashes",
	"Tidy\n\nFixes [skip ci]\nSigned-off-by: A <a@a.test>\n#8":   "Tidy\n\nrefs\n#8",
	"[skip ci] Tidy [CI SKIP][no ci] [skip actions] up":          "Tidy   up",
	"Tidy [actions skip] [skip-ci] ***NO_CI*** [skip [no ci]ci]": "Tidy",
	"Tidy\n\n\nskip-checks:true\nSkip-Checks: true":              "Tidy",

	"Tidy\n\nSigned-off-by: A <a@a.test>\n  co-authored-by : B <b@b.test>\nReviewed-by: C\nOn-behalf-of: @acme <d@d.test>": "Tidy",
	"Tidy\n\nCo-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>":                                                      "Tidy\n\nCo-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>",
	"Signed-off-by: A <a@a.test>": "",
}

func TestCommitMessage(t *testing.T) {
	for message, want := range commitMessages {
		if got := safetext.CommitMessage(message, "hunter2hunter2"); got != want {
			t.Errorf("%q became %q, want %q", message, got, want)
		}
	}
}

func FuzzCommitMessage(f *testing.F) {
	for message := range commitMessages {
		f.Add(message)
	}
	f.Add(strings.Repeat("@a é", safetext.MaxCommitMessage))
	armed := regexp.MustCompile(`(?im)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s*#\d|\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks:|^signed-off-by:.*@|(^|\s)@[a-z0-9]`)
	f.Fuzz(func(t *testing.T, message string) {
		if got := safetext.CommitMessage(message); armed.MatchString(got) || len(got) > safetext.MaxCommitMessage {
			t.Errorf("%.200q became %.200q", message, got)
		}
	})
}
