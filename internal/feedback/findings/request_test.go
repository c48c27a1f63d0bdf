package findings

import (
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestAPlainRequestIsNamedByItsWords(t *testing.T) {
	for text, want := range map[string]string{
		"Nice! Could you also close the file?":        "a question",
		"这样对吗？":                                       "a question",
		"```suggestion\nreturn nil\n```":              "a suggestion block",
		"Thanks, PLEASE squash.":                      `the words "please"`,
		"LGTM, just rename it.":                       `the words "rename it"`,
		"@ana don't log `token`":                      `the words "don't log"`,
		"Great. The test needs updating.":             `the words "test needs updating"`,
		"I'd use a map.":                              `the words "i'd use"`,
		"> Could you rename it?\n\nRenamed.":          "",
		"Fixed `a ? b : c`, see https://x.test/?a=b.": "",
		"Thanks, why is it public":                    `the words "why is it"`,
		"I'll merge it, just rebase first.":           `the words "rebase first"`,
		"I'll rebase and update the docs.":            "",
		"I'll make sure of that.":                     "",
		"Fix looks good.":                             "",
		"This should be fixed now.":                   "",
		"I need to think about it.":                   "",
		"Ah, I see, thanks for explaining!":           "",
	} {
		if got := Request(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAYesAmongOtherWordsCanBeAGoAhead(t *testing.T) {
	for text, want := range map[string]feedback.Stance{
		"Yes, that would be great, thanks!": feedback.Agrees,
		"Good idea, thanks for offering.":   feedback.Agrees,
		"OK, but don't push yet.":           feedback.Objects,
		"Thanks for explaining.":            "",
	} {
		if got := Read(Comment{Body: text})[0]; got.Stance != want || got.Notice != "" {
			t.Errorf("%q: %+v", text, got)
		}
	}
}
