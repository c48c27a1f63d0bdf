package spelling

import "testing"

func TestNearest(t *testing.T) {
	choices := []string{"verify", "quiet_period", "startsWith"}
	for word, want := range map[string]string{
		"verfy": "verify", "STARTSWITH": "startsWith", "quiet": "quiet_period", "quiet_interod": "quiet_period", "qui": "", "timeout": "",
	} {
		if got := Nearest(word, choices); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
	if got := Within(2, "quiet_interod", choices); got != "" {
		t.Errorf("within two edits: %q", got)
	}
}
