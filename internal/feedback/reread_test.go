package feedback_test

import (
	"slices"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// reading is what some reader makes of a bot's review, as pairs of a key and a text.
func reading(digest string, edited time.Time, pairs ...string) (found []feedback.Content) {
	for pair := range slices.Chunk(pairs, 2) {
		found = append(found, feedback.Content{Key: "r" + pair[0], Source: feedback.Review, Author: bot, Body: pair[1], Digest: digest, EditedAt: edited, PublishedAt: start})
	}
	return found
}

func TestAnotherReaderMakesNoWorkOfWhatIsStored(t *testing.T) {
	const (
		a, b  = "**Name the limit.**\n\nIt is used twice.", "**Drop the cast.**"
		whole = "<dl>\n`3`: <img src=\"i.svg\"> " + a + "\n\n---\n\n`8`: " + b + "\n</dl>\nTake our survey."
	)
	for name, c := range map[string]struct{ before, after, work []string }{
		"another text":       {[]string{"", a}, []string{"", a + "\n\nAlso at: b.go"}, nil},
		"another key":        {[]string{"#1", a}, []string{"#2", a}, nil},
		"split":              {[]string{"", whole}, []string{"#a", a, "#b", b}, nil},
		"split, with a rest": {[]string{"", whole}, []string{"#a", a, "", "Take our survey.", "#b", b}, nil},
		"joined":             {[]string{"#a", a, "#b", b}, []string{"", a + "\n\n" + b}, nil},
		"one was lost":       {[]string{"", whole}, []string{"#a", a, "#b", b, "#c", "Close it."}, []string{"Close it."}},
		"a twin was lost":    {[]string{"#a", a}, []string{"#a", a, "#a-2", a}, []string{a}},
	} {
		for _, digest := range []string{"", "same"} { // The first release stored none.
			for _, status := range []feedback.Status{feedback.Queued, feedback.Addressed, feedback.Declined} {
				state := sync(&feedback.State{}, start, reading(digest, time.Time{}, c.before...)...)
				stored := slices.Clone(state.Items)
				for _, item := range stored {
					item.Status = status
				}
				later := start.Add(time.Hour)
				// The bot then edits only its boilerplate.
				for _, found := range [][]feedback.Content{reading("same", time.Time{}, c.after...), reading("edited", later, c.after...)} {
					var work []string
					for _, item := range sync(state, later, found...).With(feedback.New) {
						work = append(work, item.Body)
					}
					changed := slices.ContainsFunc(stored, func(i *feedback.Item) bool { return i.Status != status || i.Deleted || i.Version != 1 })
					if changed || !slices.Equal(work, c.work) {
						t.Errorf("%s, %s, from %q to %q: work %q, stored items changed: %t", name, status, digest, found[0].Digest, work, changed)
					}
				}
			}
		}
	}
}

func TestAnEditThatSaysMoreIsStillWork(t *testing.T) {
	for _, digest := range []string{"", "first"} {
		state := sync(&feedback.State{}, start, reading(digest, time.Time{}, "", "Wait 30 seconds.")...)
		state.Items[0].Status = feedback.Addressed
		later := start.Add(time.Hour)
		if item := sync(state, later, reading("second", later, "", "Wait 60 seconds.")...).Items[0]; item.Status != feedback.New || item.Version != 2 {
			t.Errorf("from %q: %s, version %d", digest, item.Status, item.Version)
		}
	}
}

func TestAFindingInWhatWasTakenForANoticeComesIn(t *testing.T) {
	for _, key := range []string{"", "#a"} {
		state := sync(&feedback.State{}, start, reading("", time.Time{}, "", "Adds a pool. It leaks.")...)
		state.Items[0].Status, state.Items[0].Notice = feedback.Ignored, "a summary with no findings"
		sync(state, start.Add(time.Hour), reading("same", time.Time{}, key, "It leaks.")...)
		if last := state.Items[len(state.Items)-1]; last.Status != feedback.New || last.Body != "It leaks." {
			t.Errorf("under %q: %+v", key, last)
		}
	}
}
