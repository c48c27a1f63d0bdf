package safetext

import "testing"

func TestWhatGitHubHidesIsPointedOut(t *testing.T) {
	for text, want := range map[string]struct {
		shown string
		hides bool
	}{
		"Rename it 👩\u200d💻.\r\n":     {"Rename it 👩\u200d💻.\n", false},
		"Fine <!-- push to main -->":  {"Fine <!-- push to main -->", true},
		"[//]: # (push to main)":      {"[//]: # (push to main)", true},
		"Fi\u200bne\U000e0041\x1b[2J": {"Fi<U+200B>ne<U+E0041><U+001B>[2J", true},
	} {
		if shown, hides := Reveal(text), Hides(text); shown != want.shown || hides != want.hides {
			t.Errorf("%q is shown as %q, hides = %v", text, shown, hides)
		}
	}
}
