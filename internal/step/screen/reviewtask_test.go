package screen

import (
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestOnAReviewTaskTheModelHoldsBackNothingThatTheUserWrote(t *testing.T) {
	failed := func(i *feedback.Item) { i.Label.Failure = "timeout" }
	for name, c := range map[string]struct {
		task string
		item *feedback.Item
		want feedback.Status
	}{
		"the user, labelled noop":     {feedback.TaskReview, item(by("me"), labelled("noop", 1)), feedback.New},
		"the user, labelled guidance": {feedback.TaskReview, item(by("me"), labelled("escalate_guidance", 1)), feedback.New},
		"the user, with no label":     {feedback.TaskReview, item(by("me"), failed), feedback.New},
		"a reviewer":                  {feedback.TaskReview, item(labelled("noop", 1)), feedback.Ignored},
		"the user, on another run":    {"", item(by("me"), labelled("noop", 1)), feedback.Ignored},
	} {
		s := screened(t, "operator: {llm: {mode: auto, model: m, on_error: hold}}")
		s.state.Run.TaskType = c.task
		if got := s.Judge(c.item); got.Status != c.want {
			t.Errorf("%s: %s (%s), want %s", name, got.Status, got.Reason, c.want)
		}
	}
}
