package runner

import (
	"strings"
	"testing"
)

func TestWhatAJobPrintsIsCleaned(t *testing.T) {
	log := jobLog{secrets: []string{"hunter2hunter2"}}
	token := "ghp_" + strings.Repeat("a", 36)
	for in, want := range map[string]string{
		"\x1b[31mred\x1b[0m\x1b[2 q":                   "red",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\":     "link",
		"\x1b]0;title\aafter":                          "after",
		"\x1b]0;never ended\nnext":                     "]0;never ended\nnext",
		"one\r\ntwo\rthree\tfour":                      "one\ntwo\nthree\tfour",
		"a\b\x00\u009b\u202eb \x9b":                    "ab \ufffd",
		"key hunter2\x1b[0mhunter2, hunter2hunter2":    "key [redacted], [redacted]",
		"a test's own " + token + " is for the agent.": "a test's own " + token + " is for the agent.",
	} {
		if got := log.clean(in); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
	if got := oneLine(" a\r\n\x1b]0;title\a\tb "); got != "a b" {
		t.Errorf("the line is %q", got)
	}
	if got := oneLine(strings.Repeat("ż", 600)); !strings.HasSuffix(got, "ż…") || len([]rune(got)) > 501 {
		t.Errorf("the long line is %q", got)
	}
}
