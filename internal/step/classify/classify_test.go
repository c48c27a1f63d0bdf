package classify_test

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

// comments is more than one request holds.
const comments = 20

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scene stores one run of praise. more gives the rest of the policy at any time.
func scene(t *testing.T, more func(*fixtures.Model) string) (step *classify.Step, model *fixtures.Model, key int64) {
	t.Helper()
	return sceneOf(t, more, "", slices.Repeat([]feedback.Content{{Body: praise}}, comments))
}

const (
	praise  = "Neat."
	request = "Nil crashes it." // The veto would hide what a steered model does to a plainer request.
	dispute = "Is this in scope?"
)

func label(body string) (intent string, confidence float64) {
	switch body {
	case praise:
		return "noop", 1
	case dispute:
		return "escalate_guidance", 1
	}
	return "review_feedback_ready", 1
}

func sceneOf(t *testing.T, more func(*fixtures.Model) string, title string, items []feedback.Content) (step *classify.Step, model *fixtures.Model, key int64) {
	t.Helper()
	model, err := fixtures.NewModel(label)
	check(t, err)
	t.Cleanup(model.Close)
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	check(t, err)
	t.Cleanup(func() { db.Close() })
	step = &classify.Step{Store: db, Getenv: func(string) string { return "" }, Now: time.Now, Policy: func() *policy.Policy {
		p, err := policy.Parse(fmt.Appendf(nil, "operator: {llm: {mode: auto, model: m, base_url: %q}}\n%s", model.URL, more(model)), "p.yaml")
		check(t, err)
		return p
	}}
	reviewer := feedback.Actor{Login: "reviewer", CanWrite: true}
	snapshot := feedback.Snapshot{PR: feedback.PullRequest{NodeID: "PR", Repo: "acme/api", Number: 1, Open: true, Title: title, Author: reviewer}, ReadAt: time.Now()}
	for i, item := range items {
		item.Key, item.Source, item.Author, item.PublishedAt = strconv.Itoa(i), feedback.Inline, reviewer, time.Now()
		snapshot.Items = append(snapshot.Items, item)
	}
	check(t, db.Upsert(t.Context(), snapshot, func(state *feedback.State) error {
		key = state.Run.Key
		state.Merge(snapshot, feedback.Intake{Limit: comments}, time.Now())
		screen.Apply(step.Policy(), state, time.Now())
		return nil
	}))
	return step, model, key
}

func unchanged(*fixtures.Model) string { return "" }

func TestManyItemsTakeSeveralRequestsAndAreAskedAboutOnce(t *testing.T) {
	step, model, key := scene(t, unchanged)
	for _, want := range []bool{true, false} {
		if asked, err := step.Label(t.Context(), key); asked != want || err != nil {
			t.Fatalf("got %v, %v", asked, err)
		}
	}
	state, err := step.Store.State(t.Context(), key)
	check(t, err)
	if ignored := len(state.With(feedback.Ignored)); ignored != comments || len(model.Requests()) < 2 {
		t.Errorf("%d ignored in %d requests", ignored, len(model.Requests()))
	}
}

func TestAfterAFailureTheRestFallBackUnasked(t *testing.T) {
	step, model, key := scene(t, unchanged)
	model.Fail(http.StatusUnauthorized)
	if _, err := step.Label(t.Context(), key); !errors.As(err, &classify.ModelError{}) {
		t.Fatalf("got %v", err)
	}
	if asked, err := step.Label(t.Context(), key); asked || err != nil || len(model.Requests()) != 1 {
		t.Errorf("got %v, %v and %d requests", asked, err, len(model.Requests()))
	}
}

func TestWhatIsHeldMeanwhileIsNotSent(t *testing.T) {
	step, model, key := scene(t, func(model *fixtures.Model) string {
		return fmt.Sprintf("filters: [{name: all, when: '%t', action: hold}]", len(model.Requests()) > 0)
	})
	if _, err := step.Label(t.Context(), key); err != nil || len(model.Requests()) != 1 {
		t.Errorf("got %v and %d requests", err, len(model.Requests()))
	}
}
