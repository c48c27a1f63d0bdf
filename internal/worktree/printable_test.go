package worktree

import "testing"

func TestGitsMessagesAreOneLineWithoutSecrets(t *testing.T) {
	for in, want := range map[string]string{
		"remote: no\r\nfatal:\tdenied\n":          "remote: no fatal: denied",
		"bad token hunter2hunter2":                "bad token [redacted]",
		"cannot read https://me:pw@host/a.git":    "cannot read https://[redacted]@host/a.git",
		"cannot read ssh://git@host:22/a.git \a ": "cannot read ssh://git@host:22/a.git",
	} {
		if got := (git{secret: "hunter2hunter2"}).printable(in); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
}
