package demo

import (
	"strings"
	"testing"
)

func TestEveryAnswerChoosesTheAttempts(t *testing.T) {
	for _, test := range []struct{ answer, attempts, why string }{
		{"5", "5", "chose"},
		{"Make it 12,\nplease.", "12", "chose"},
		{"", "3", "let that stand"},
		{" \n", "3", "let that stand"},
		{"0", "3", "no number"},
		{"As in v2", "3", "no number"},
	} {
		if attempts, why := chooseAttempts(test.answer); attempts != test.attempts || !strings.Contains(why, test.why) {
			t.Errorf("%q: got %s, %s", test.answer, attempts, why)
		}
	}
}
