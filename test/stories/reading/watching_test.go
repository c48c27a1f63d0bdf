package reading

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestARunIsFollowedThroughRenamingClosingAndReopening(t *testing.T) {
	w := world.New(t)
	first := w.Comment("Close the file.")
	w.Tick()
	id := w.Item(first).ID

	w.Repo.Rename("acme/core")
	w.Equal(w.Tick(), []string{})
	item := w.Item(first)
	w.Equal([]any{item.ID, item.Run}, []any{id, "acme/core#1"})
	w.Contains(w.Do("review", "list", "--run-id", world.Run), "Close the file.")

	w.PR.Close()
	w.Tick()
	w.Equal(len(w.Status().Runs), 0)
	w.Comment("Written while it was closed.")
	w.PR.Reopen()
	w.Equal(w.Tick(), []string{ready})
	w.Equal(w.Statuses(), "new new")
}

func TestUntrackingSticksUntilTracking(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"watch.repos": []string{}})
	w.Tick()
	w.Do("untrack", world.Run)
	w.Comment("Close the file.")
	w.Repo.Rename("acme/core")
	w.Equal(w.Tick(), []string{})
	w.Do("review", "sync")
	w.Equal(len(w.Status().Runs), 0)

	w.Do("track", "acme/core#1")
	w.Equal(w.Tick(), []string{ready})
}
