package poll_test

import (
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestWhatIsLeftOfACommentWithAnOrder(t *testing.T) {
	for name, row := range map[string]struct {
		users, edited bool
		body          string
		isFeedback    bool
		stance        feedback.Stance
	}{
		"the user's stop":             {users: true, body: "/reviewloop stop, it is wrong", stance: feedback.Order},
		"one that was edited in":      {users: true, edited: true, body: "/reviewloop stop", stance: feedback.Objects},
		"another order, edited in":    {users: true, edited: true, body: "/reviewloop resume", stance: feedback.Order},
		"a colleague's stop":          {body: "/reviewloop stop", stance: feedback.Order},
		"a colleague's, with a cause": {body: "/reviewloop stop, this drops the table", isFeedback: true, stance: feedback.Order},
	} {
		t.Run(name, func(t *testing.T) {
			w, _, pr := newWorld(t)
			author := "colleague"
			if row.users {
				author = w.read(pr).Viewer
			}
			if row.edited {
				pr.Comment(by(author, "/reviewloop stp")).Edit(row.body)
			} else {
				pr.Comment(by(author, row.body))
			}
			item := w.read(pr).Items[0]
			w.equal("feedback, and its stance", []any{item.Notice == "", item.Stance}, []any{row.isFeedback, row.stance})
		})
	}
}
