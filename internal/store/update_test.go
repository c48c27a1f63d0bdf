package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

func TestAFailedChangeSavesNothing(t *testing.T) {
	s := open(t, newPath(t))
	keys := []int64{keep(t, s, reading(1, noon, "One.")), keep(t, s, reading(2, noon, "Two."))}
	errRefused := errors.New("refused")
	for name, fail := range map[string]func(*feedback.State) error{
		"the change fails": func(*feedback.State) error { return errRefused },
		"two agents on one run": func(state *feedback.State) error {
			state.Dispatches = []*feedback.Dispatch{{ID: "a", Stage: feedback.Working}, {ID: "b", Stage: feedback.Working}}
			return nil
		},
	} {
		err := s.UpdateAll(t.Context(), keys, func(state *feedback.State) error {
			state.Items[0].Body = "Changed."
			state.Effects.Alerts = []feedback.Alert{{Time: noon, Message: "changed"}}
			if state.Run.Key == keys[1] {
				return fail(state)
			}
			return nil
		})
		equal(t, name, err != nil, true)
		equal(t, name, append(bodies(stateOf(t, s, keys[0])), bodies(stateOf(t, s, keys[1]))...), []string{"One.", "Two."})
		alerts, err := s.Waiting(t.Context(), store.Stdout)
		must(t, err)
		equal(t, name, len(alerts), 0)
	}

	wantError(t, s.Upsert(t.Context(), reading(3, noon), func(*feedback.State) error { return errRefused }), "refused")
	_, err := s.FindRun(t.Context(), feedback.Ref{Repo: "acme/api", Number: 3})
	equal(t, "no run was created", errors.Is(err, store.ErrNotFound), true)
}

func TestTheCacheSeesAnotherProcessWrite(t *testing.T) {
	path := newPath(t)
	ours, theirs := open(t, path), open(t, path)
	watched := func() []*feedback.State {
		_, err := ours.Runs(t.Context()) // Caches runs without their parts.
		must(t, err)
		states, err := ours.Watched(t.Context())
		must(t, err)
		return states
	}
	key := keep(t, theirs, reading(1, noon, "One."))
	before := watched()[0]
	keep(t, theirs, reading(1, noon, "One."))
	equal(t, "an unchanged run is not read again", watched()[0] == before, true)

	keep(t, theirs, reading(1, noon, "One.", "Two."))
	keep(t, theirs, reading(2, noon, "Three."))
	equal(t, "items", append(bodies(watched()[0]), bodies(watched()[1])...), []string{"One.", "Two.", "Three."})
	equal(t, "what was handed out earlier", bodies(before), []string{"One."})

	item := watched()[0].Items[0]
	must(t, theirs.Update(t.Context(), key, func(state *feedback.State) error {
		state.Decision.Digest = "changed"
		return nil
	}))
	equal(t, "decision", watched()[0].Decision.Digest, "changed")
	equal(t, "unchanged items are not read again", watched()[0].Items[0] == item, true)
	keep(t, theirs, reading(1, noon, "Two."))
	equal(t, "after a change to an item", bodies(watched()[0]), []string{"Two."})

	must(t, theirs.Update(t.Context(), key, func(state *feedback.State) error {
		state.Run.Tracking = feedback.Untracked
		return nil
	}))
	equal(t, "watched runs", len(watched()), 1)
}

func TestAnOvertakenSnapshotUndoesNothing(t *testing.T) {
	s := open(t, newPath(t))
	key := keep(t, s, reading(1, noon, "Old.", "New."))
	keep(t, s, reading(1, noon.Add(-time.Second), "Old."))
	equal(t, "after a slower reading", bodies(stateOf(t, s, key)), []string{"Old.", "New."})
	keep(t, s, reading(1, noon.Add(-time.Hour), "New."))
	equal(t, "after the clock was set back", bodies(stateOf(t, s, key)), []string{"New."})
}

func TestAFormerNameFindsARunUntilAnotherTakesIt(t *testing.T) {
	s := open(t, newPath(t))
	renamed, namesake := reading(1, noon), reading(1, noon)
	renamed.PR.Repo, namesake.PR.NodeID = "acme/core", "another"
	key := keep(t, s, reading(1, noon))
	equal(t, "the renamed run", keep(t, s, renamed), key)
	found, err := s.FindRun(t.Context(), feedback.Ref{Repo: "ACME/api", Number: 1})
	must(t, err)
	equal(t, "by its former name", found, key)
	equal(t, "the namesake is another run", keep(t, s, namesake) != key, true)
}
