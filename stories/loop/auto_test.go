package loop

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures/world"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestACommentIsFixedProvedAndAnsweredOnce(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	comment := w.Comment("Check the error.")
	w.Equal(w.Tick(), []string{})
	w.Tick()

	item := w.Item(comment)
	w.Equal(item.Status, feedback.Addressed)
	w.Equal(item.Commit, w.PR.Head())
	w.Equal(len(w.Agent.Calls()), 1)
	w.Contains(w.Agent.Calls()[0].Prompt, "Check the error.")
	w.Lacks(w.PR.Git("ls-tree", "-r", "--name-only", w.PR.Head()), ".reviewloop")
	w.Equal(len(w.PR.Posted()), 1)
	w.Contains(w.PR.Posted()[0].Body, w.PR.Head())
}
