package poll_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestEveryPageIsRead(t *testing.T) {
	w, _, pr := newWorld(t)
	var last *fixtures.Comment
	for n := range 110 {
		last = pr.Inline(say(fmt.Sprint("Thread ", n)))
		pr.Comment(say(fmt.Sprint("Remark ", n)))
	}
	for n := range 80 {
		last.Reply(say(fmt.Sprint("Follow-up ", n)))
	}
	pr.Review("COMMENTED", say("The last review."))
	w.tick()
	w.equal("items", len(w.items()), 301)

	last.Resolve(true)
	w.advance(5 * time.Minute)
	w.equal("readings after a resolution on the second page", w.tick().Read, 1)
}

func TestEveryReviewBodyIsReadWhateverItsState(t *testing.T) {
	w, _, pr := newWorld(t)
	for _, state := range []string{"CHANGES_REQUESTED", "DISMISSED", "COMMENTED", "APPROVED"} {
		pr.Review(state, say("Mend "+state))
	}
	pr.Review("COMMENTED", say(" \r\n"))
	w.tick()
	w.wantBodies("Mend CHANGES_REQUESTED", "Mend DISMISSED", "Mend COMMENTED", "Mend APPROVED")
}

func TestAFollowUpIsANewItem(t *testing.T) {
	w, _, pr := newWorld(t)
	first := pr.Inline(say("Close the file."))
	w.tick()
	first.Reply(say("Still wrong."))
	w.tick()
	w.wantBodies("Close the file.", "Still wrong.")
	items := w.items()
	w.equal("thread", []string{items[1].ThreadID, items[1].ThreadRoot}, []string{items[0].ThreadID, fmt.Sprint(first.ID)})
}

func TestADraftArrivesWhenSubmitted(t *testing.T) {
	w, _, pr := newWorld(t)
	old := w.now().Add(-90 * 24 * time.Hour)
	draft := pr.Review("PENDING", fixtures.Post{Author: "me", Body: "Summary.", At: old}, fixtures.Post{Body: "Drafted.", At: old})
	w.tick()
	w.wantBodies()
	draft.Submit()
	submitted := w.now()
	w.tick()
	w.wantBodies("Summary.", "Drafted.")
	for _, item := range w.items() {
		w.equal("published", item.PublishedAt, submitted)
	}
}

func TestAnEditIsSeenByTheNextTick(t *testing.T) {
	w, _, pr := newWorld(t)
	comment := pr.Inline(say("Rename this to count."))
	w.tick()
	revision := w.items()[0].Revision
	comment.Edit("Rename  this to count.\r\n")
	w.tick()
	w.equal("revision after a cosmetic edit", w.items()[0].Revision, revision)
	comment.Edit("Rename this to total.")
	w.equal("edited", w.read(pr).Items[0].EditedAt, w.now())
	w.tick()
	w.wantBodies("Rename this to total.")
}

func TestNothingIsMissedWithinOneSecond(t *testing.T) {
	changes := map[string]func(*fixtures.PR, *fixtures.Comment){
		"comment":      func(pr *fixtures.PR, _ *fixtures.Comment) { pr.Inline(say("Second.")) },
		"conversation": func(pr *fixtures.PR, _ *fixtures.Comment) { pr.Comment(say("Second.")) },
		"review":       func(pr *fixtures.PR, _ *fixtures.Comment) { pr.Review("COMMENTED", say("Second.")) },
		"edit":         func(_ *fixtures.PR, first *fixtures.Comment) { first.Edit("Second.") },
		"push":         func(pr *fixtures.PR, _ *fixtures.Comment) { pr.Push(map[string]string{"new.txt": "text"}) },
	}
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			w, _, pr := newWorld(t)
			first := pr.Inline(say("First."))
			w.sync()
			change(pr, first)
			w.tick()
			w.equal("head", w.runs()[0].PR.Head, pr.Head())
			if items := w.items(); name != "push" {
				w.equal("latest item", items[len(items)-1].Body, "Second.")
			}
			w.tick()
			w.equal("points once it has settled", w.points(), 0)
		})
	}
}

func TestABurstDoesNotPushAChangeOutOfSight(t *testing.T) {
	for _, burst := range []int{70, 520} {
		t.Run(fmt.Sprint(burst), func(t *testing.T) {
			w, repo, pr := newWorld(t)
			comment := pr.Inline(say("Before."))
			noisy := repo.OpenPR(fixtures.PRSpec{Author: "colleague"})
			w.tick()
			comment.Edit("After.")
			w.advance(time.Second)
			for range burst {
				noisy.Inline(say("Noise."))
			}
			w.tick()
			w.wantBodies("After.")
		})
	}
}

func TestSweepsFindWhatNoTimestampShows(t *testing.T) {
	w, _, pr := newWorld(t)
	resolved, deleted, hidden := pr.Inline(say("Resolved.")), pr.Comment(say("Deleted.")), pr.Comment(say("Hidden."))
	review := pr.Review("COMMENTED", say("Before."))
	w.tick()
	for _, state := range []bool{true, false} {
		resolved.Resolve(state)
		w.advance(5 * time.Minute)
		w.tick()
		w.equal("resolved", w.items()[0].Resolved, state)
	}
	deleted.Delete()
	hidden.Minimize(true)
	review.Edit("After.")
	w.advance(time.Hour)
	w.tick()
	w.wantBodies("Resolved.", "Hidden.", "After.")
	for _, item := range w.items() {
		w.equal("minimized: "+item.Body, item.Minimized, item.Body == "Hidden.")
	}
}

func TestConversationIsPolledOnlyWhereItCounts(t *testing.T) {
	w, _, _ := newWorld(t)
	w.watch("acme/web").OpenPR(fixtures.PRSpec{})
	w.tick()
	w.equal("polls while off", w.requests("issues/comments"), 0)
	w.scope.Conversation = func(repo string) bool { return repo == "acme/web" }
	w.tick()
	w.equal("polls while on", w.requests("issues/comments"), 1)
	w.must(w.store.Update(t.Context(), w.runs()[0].Key, func(state *feedback.State) error {
		state.Run.TaskType = feedback.TaskReview
		return nil
	}))
	w.tick()
	w.equal("polls with a review task", w.requests("issues/comments"), 2)
}

func TestReasonsToReadAnUnchangedRun(t *testing.T) {
	w, _, pr := newWorld(t)
	w.limit = 2
	for n := range 5 {
		pr.Inline(say(fmt.Sprint("Point ", n)))
	}
	for _, want := range []int{2, 4, 5} {
		w.tick()
		w.equal("items", len(w.items()), want)
	}
	w.equal("idle", w.tick().Read, 0)
	w.scope.Signature = "new filters"
	w.equal("new signature", []int{w.tick().Read, w.tick().Read}, []int{1, 0})
	w.scope.Everything = true
	w.equal("a person's order", w.tick().Read, 1)
}

func TestReadDoesNotWaitForASync(t *testing.T) {
	w, _, pr := newWorld(t)
	syncer := w.syncer()
	var during feedback.Snapshot
	w.beforeKeep = func(feedback.Snapshot) (err error) {
		during, err = syncer.Read(t.Context(), pr.NodeID)
		return err
	}
	w.equal("readings", syncer.Sync(t.Context(), w.scope).Read, 1)
	w.equal("read meanwhile", during.PR.Number, 1)
}
