package findings

import (
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestAPersonsStance(t *testing.T) {
	for text, want := range map[string]feedback.Stance{
		"Sounds good, thanks!": feedback.Agrees, "👍": feedback.Agrees, "Yes please": feedback.Agrees, "Thank you!": feedback.Thanks, "Done.": feedback.Thanks,
		"Never mind": feedback.Withdraws, "Ah, ignore this. It's fine as is.": feedback.Withdraws, "> Close it.\n\nnvm, my bad": feedback.Withdraws,
		"Never mind the name, close the file": feedback.Objects, "Please stop, do not change this.": feedback.Objects, "No, that is wrong": feedback.Objects,
		"Ignore this error.": "", "Ignore it?": "", "Call `stop` here.": "", "> Please stop\n\nClose the file.": "", "/retest": feedback.Order,
	} {
		if got := Read(Comment{Source: feedback.Inline, Body: text, IsReply: true})[0].Stance; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestEagernessIsNoObjection(t *testing.T) {
	const objection = "an objection"
	for text, want := range map[string]string{
		"Can't wait!": "", "Nice, I can’t wait to use this": "", "🎉 cant wait for the release": "", "We cannot wait to ship it.": "", "Worth the wait.": "",
		"Can't wait, but don't push yet.": objection, "Can't wait to see it. Wait for CI first.": objection, "Wait!": objection,
		"This can't wait.": objection, "We can't wait for the lock here.": objection,
	} {
		if got := Answer(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestNamedFix(t *testing.T) {
	for text, want := range map[string]string{
		"Fixed in abc1234: the length is checked now.":                     "abc1234",
		"Good catch, done in `ABC1234`":                                    "abc1234",
		"@ann this is addressed by https://example.com/a/b/commit/abc1234": "abc1234",
		"This came in with abc1234.":                                       "",
		"Fixed in abc1234, but the socket leaks too.":                      "",
		"> Fixed in abc1234\n\nIt is not.":                                 "",
		"Not fixed in abc1234":                                             "",
	} {
		if got := NamedFix(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
