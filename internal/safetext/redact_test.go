package safetext

import (
	"strings"
	"testing"
)

func TestRedactKnowsTokenShapes(t *testing.T) {
	filler := strings.Repeat("Ab1", 12)
	for _, token := range []string{
		"ghp_" + filler, "gho_" + filler, "github_pat_11_" + filler,
		"sk-" + filler, "sk-proj-" + filler, "sk-ant-api03-" + filler,
		"xoxb-12-" + filler, "xapp-1-" + filler, "https://hooks.slack.com/services/T0/B0/" + filler,
		"AKIA" + strings.Repeat("A", 16), "eyJ" + filler + ".eyJ" + filler + "." + filler,
		"-----BEGIN RSA PRIVATE KEY-----\n" + filler + "\n-----END RSA PRIVATE KEY-----",
	} {
		if got := Redact("use " + token + " here"); got != "use [redacted] here" {
			t.Errorf("%q became %q", token, got)
		}
	}
}

func TestRedact(t *testing.T) {
	for _, c := range []struct {
		in, want string
		secrets  []string
	}{
		{"postgres://me:p@ss@db/x", "postgres://[redacted]@db/x", nil},
		{"redis://:hunter2@db", "redis://[redacted]@db", nil},
		{"AWS_SECRET_ACCESS_KEY=" + strings.Repeat("a/", 20), "AWS_SECRET_ACCESS_KEY=[redacted]", nil},
		{"cut -----BEGIN PRIVATE KEY-----\nabc", "cut [redacted]", nil},
		{"abcdefghij, abcdefg", "[redacted], [redacted]", []string{"abcdefg\n", "defghij"}},
		{"a true story", "a true story", []string{"", "true", "        "}},
		{"task-runner-configuration-file ssh://git@host:22/a", "task-runner-configuration-file ssh://git@host:22/a", nil},
	} {
		if got := Redact(c.in, c.secrets...); got != c.want {
			t.Errorf("Redact(%q) = %q, want %q", c.in, got, c.want)
		}
	}
}
