package view

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestAPatchShowsNoFormOfASecret(t *testing.T) {
	secret := strings.Repeat("dummy-Key-4711-", 6)
	encoded := base64.StdEncoding.EncodeToString([]byte("KEY=" + secret))
	patch := "+++ b/debug.log\n+KEY=" + secret + "\n \n+" + encoded[:76] + "\n+" + encoded[76:] + "\n+what follows, stays\n"
	const want = "+++ b/debug.log\n+[redacted]\n \n+[redacted]\n+[redacted]\n+what follows, stays\n"
	if got := withoutSecrets(patch, []string{secret}); got != want {
		t.Errorf("got %q", got)
	}
}
