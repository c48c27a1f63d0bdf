package guards

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestUndoRevertsTheFixAndTakesBackWhatWasSaid(t *testing.T) {
	s := begin(t, nil, script{Commit: true})
	s.Do("review", "sync")
	s.Contains(s.Refused(1, "undo", world.Run), "has pushed no fix")
	s.Tick()
	fix := s.PR.Head()
	s.Equal(s.comment.Resolved(), true)
	theirs := s.PR.Push(files{"theirs.txt": "theirs\n"})

	s.Contains(s.Do("undo", world.Run), "reverted the fix", "1 item held")
	revert := s.PR.Head()
	s.Equal(s.PR.Git("rev-parse", revert+"^"), theirs)
	s.Equal(s.PR.Git("diff", "--name-only", s.start, revert), "theirs.txt")
	s.Equal([]any{s.comment.Resolved(), len(s.PR.Posted())}, []any{false, 2})
	s.Contains(s.PR.Posted()[1].Body, fix+" was reverted in "+revert)

	s.Tick()
	s.Contains(s.Refused(1, "undo", world.Run), "undone already")
	s.Equal([]any{s.Statuses(), len(s.Agent.Calls()), s.PR.Head()}, []any{"held", 1, revert})

	s.Do("review", "approve", "1", "--note", "With defer this time.")
	s.Tick()
	s.Equal([]any{s.Statuses(), s.comment.Resolved()}, []any{"addressed", true})
}

func TestUndoLeavesAFixThatOthersHaveBuiltOn(t *testing.T) {
	s := begin(t, nil, script{})
	s.Tick()
	theirs := s.PR.Push(files{"app.txt": "app\nreworked\n"})
	s.Contains(s.Refused(1, "undo", world.Run), `the same lines of "app.txt"`, "by hand")
	s.Equal([]any{s.Statuses(), s.PR.Head(), s.comment.Resolved()}, []any{"addressed", theirs, true})
}

func TestAReplyThatStillWaitsIsNotPostedAfterAnUndo(t *testing.T) {
	s := begin(t, nil, script{})
	s.GitHub.Fail(fixtures.Fault{Method: "POST", Path: "/replies", Status: 502, Count: 1})
	s.Tick()
	s.Equal([]any{s.Statuses(), len(s.PR.Posted())}, []any{"addressed", 0})
	s.Do("undo", world.Run)
	s.Tick()
	s.Equal([]any{s.Statuses(), len(s.PR.Posted()), s.comment.Resolved()}, []any{"held", 0, false})
}

func TestOurOwnReopeningDisputesNothingElseInTheThread(t *testing.T) {
	s := begin(t, keys{"feedback.resolve": "all"}, script{Outcome: "declined", NoEdit: true})
	s.Tick()
	s.Agent.Script(script{File: "app.txt"})
	s.comment.Reply(fixtures.Post{Body: "Then log the error at least."})
	s.Tick()
	s.Equal([]any{s.Statuses(), s.comment.Resolved()}, []any{"declined addressed", true})

	s.Do("undo", world.Run)
	s.Do("review", "ignore", "2")
	s.Tick()
	s.Equal([]any{s.Statuses(), s.comment.Resolved()}, []any{"declined ignored", false})

	for _, resolved := range []bool{true, false} { // This time it is the reviewer.
		s.comment.Resolve(resolved)
		s.Do("review", "sync", "--run-id", world.Run)
	}
	s.Equal(s.Statuses(), "held ignored")
}
