package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

// Forge makes the writes, and finds one that has landed already.
type Forge interface {
	Post(ctx context.Context, pr feedback.PullRequest, w feedback.Write) (sourceID string, err error)
	FindPosted(ctx context.Context, pr feedback.PullRequest, w feedback.Write) (sourceID string, found bool, err error)
}

// Writes is the lane of replies, comments and resolving. Any process may flush it; they take turns.
type Writes struct {
	Store Store
	Forge Forge
	// Refresh reads a run's pull request again and stores what it finds.
	Refresh func(ctx context.Context, run feedback.Run) error
	// Prove checks a run's fixes against the remote, and stores what it finds.
	Prove    func(ctx context.Context, run int64) error
	Policy   func() *policy.Policy
	LockFile string
	Now      func() time.Time
	Log      *slog.Logger

	// turn is to goroutines what the lock file is to processes, and guards backoffs, which is by run.
	turn     sync.Mutex
	backoffs map[int64]*backoff
}

// Flush implements Lane. A run's writes go in order, and one that fails holds up only its own run.
func (w *Writes) Flush(ctx context.Context) (again time.Time, err error) {
	lock := flock.New(w.LockFile, flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return time.Time{}, err
	}
	defer lock.Close()
	w.turn.Lock()
	defer w.turn.Unlock()
	entries, err := w.Store.Waiting(ctx, store.GitHub)
	if err != nil {
		return time.Time{}, err
	}
	if w.backoffs == nil {
		w.backoffs = map[int64]*backoff{}
	}
	waiting := map[int64]bool{}
	for _, entry := range entries {
		if wait := w.backoffs[entry.Run]; waiting[entry.Run] || (wait != nil && w.Now().Before(wait.until)) {
			waiting[entry.Run], again = true, earliest(again, wait.until)
			continue
		}
		failure := w.deliver(ctx, entry)
		if errors.Is(failure, errAssist) { // It does not hold up what a person orders meanwhile.
			continue
		}
		if hopeless(entry, failure, w.Now()) {
			failure = w.giveUp(ctx, entry, failure)
		}
		if ctx.Err() != nil {
			return time.Time{}, ctx.Err()
		}
		if failure == nil {
			delete(w.backoffs, entry.Run)
			continue
		}
		if err := w.postpone(ctx, entry, failure); err != nil {
			return time.Time{}, err
		}
		waiting[entry.Run], again = true, earliest(again, w.backoffs[entry.Run].until)
	}
	return again, nil
}

func (w *Writes) deliver(ctx context.Context, entry store.Entry) error {
	state, err := w.current(ctx, entry)
	if err != nil {
		return err
	}
	late := w.late(entry)
	// Someone else may have asked for a rerun too.
	if late || entry.Write.Kind == feedback.WriteRerun {
		// A thread that was deleted cannot be searched either.
		if id, found, err := w.Forge.FindPosted(ctx, state.Run.PR, entry.Write); err != nil && w.obsolete(state, entry.Write) == "" {
			return err
		} else if found {
			return w.finish(ctx, state.Run, entry, id, "")
		}
	}
	if reason := w.obsolete(state, entry.Write); reason != "" {
		return w.finish(ctx, state.Run, entry, "", reason)
	}
	entry.Write.ThreadRoot = cmp.Or(rootOf(state, entry.Write.ThreadID), entry.Write.ThreadRoot)
	if entry.Write.Kind == feedback.WriteResolve && state.Run.MoreToTake {
		return errors.New("the thread may hold feedback that max_items_per_sync has not let in yet")
	}
	if err := w.Store.Attempting(ctx, entry.ID); err != nil {
		return err
	}
	sendCtx, cancel := outlast(ctx)
	defer cancel()
	id, err := w.Forge.Post(sendCtx, state.Run.PR, entry.Write)
	if err == nil {
		_, err = w.Store.ClearAlert(context.WithoutCancel(ctx), refusedCause(state.Run, entry), nil)
		err = errors.Join(err, w.finish(ctx, state.Run, entry, id, ""))
	}
	// Seeing our own change now is what tells it from a reviewer's later one. The next sync reads it too.
	if err == nil && (entry.Write.Kind == feedback.WriteResolve || entry.Write.Kind == feedback.WriteReopen) {
		_ = w.Refresh(ctx, state.Run)
	}
	return err
}

// deniedFor is how long a write waits for a token that may make it. Each try counts against GitHub's hourly limit.
const deniedFor = 24 * time.Hour

// hopeless reports whether a write is not worth another try. An outage is waited out, however long.
func hopeless(entry store.Entry, cause error, now time.Time) bool {
	if errors.Is(cause, feedback.ErrGone) && entry.Write.Kind == feedback.WriteReply && entry.Attempts == 0 {
		return false // The thread's first comment may have been deleted, which the next try finds out.
	}
	return errors.Is(cause, feedback.ErrPermanent) || errors.Is(cause, feedback.ErrDenied) && now.Sub(entry.CreatedAt) > deniedFor
}

// giveUp drops a write, and says once per repository that its kind is not allowed.
func (w *Writes) giveUp(ctx context.Context, entry store.Entry, cause error) error {
	state, err := w.Store.State(ctx, entry.Run)
	if err != nil {
		return err
	}
	if entry.Write.Kind == feedback.WriteReact && errors.Is(cause, feedback.ErrGone) {
		return w.finish(ctx, state.Run, entry, "", "the comment was deleted")
	}
	alert := w.alert(state.Run, "could not "+doing[entry.Write.Kind]+": "+cause.Error())
	if _, err := w.Store.RaiseAlert(ctx, refusedCause(state.Run, entry), alert); err != nil {
		return err
	}
	return w.finish(ctx, state.Run, entry, "", cause.Error())
}

// freshFor is how long the reading that settling made stands in for a new one.
const freshFor = 30 * time.Second

// late reports whether the pull request may have changed since settling, or the write have landed already.
func (w *Writes) late(entry store.Entry) bool {
	return entry.Attempts > 0 || w.Now().Sub(entry.CreatedAt) >= freshFor
}

// rootOf returns the comment that a thread starts with by now.
func rootOf(state *feedback.State, thread string) string {
	if at := slices.IndexFunc(state.Items, func(i *feedback.Item) bool { return i.ThreadID == thread && !i.Deleted }); at >= 0 {
		return state.Items[at].ThreadRoot
	}
	return ""
}

// current returns the run as it is now. Resolving always looks first, since it would hide a follow-up.
func (w *Writes) current(ctx context.Context, entry store.Entry) (*feedback.State, error) {
	state, err := w.unlessWithheld(ctx, entry)
	if err != nil || entry.Write.Kind != feedback.WriteResolve && !w.late(entry) {
		return state, err
	}
	if err := w.Refresh(ctx, state.Run); err != nil {
		return nil, err
	}
	if entry.Write.Commit != "" && w.late(entry) {
		if err := w.Prove(ctx, entry.Run); err != nil {
			return nil, err
		}
	}
	return w.unlessWithheld(ctx, entry) // The reading may have changed the run's mode.
}

// unlessWithheld returns the stored run, or errAssist.
func (w *Writes) unlessWithheld(ctx context.Context, entry store.Entry) (*feedback.State, error) {
	state, err := w.Store.State(ctx, entry.Run)
	if err != nil {
		return nil, err
	}
	why := w.Withheld(state, entry)
	if why == nil {
		return state, nil
	}
	_, err = w.Store.ClearAlert(ctx, lateCause(entry), nil)
	return nil, cmp.Or(err, w.Store.Postpone(ctx, time.Time{}, why.Error(), entry.ID), why)
}

func (w *Writes) finish(ctx context.Context, run feedback.Run, entry store.Entry, sourceID, givenUp string) error {
	if givenUp != "" {
		w.Log.Info("left out a write to GitHub", "run", run.ID(), "kind", entry.Write.Kind, "why", givenUp)
	}
	if _, err := w.Store.ClearAlert(context.WithoutCancel(ctx), lateCause(entry), nil); err != nil {
		return err
	}
	return w.Store.FinishWrite(ctx, entry, sourceID, givenUp)
}

func refusedCause(run feedback.Run, entry store.Entry) string {
	return fmt.Sprintf("%s%s refused in %s", store.NoticePrefix, entry.Write.Kind, run.PR.Repo)
}

func lateCause(entry store.Entry) string { return fmt.Sprintf("write %d", entry.ID) }

var doing = map[feedback.WriteKind]string{
	feedback.WriteReply: "reply", feedback.WriteComment: "comment",
	feedback.WriteResolve: "resolve a thread", feedback.WriteRerequest: "ask for another review",
	feedback.WriteReopen: "reopen a thread", feedback.WriteRerun: "run a failed job again",
	feedback.WriteReact: "react to your order",
}

// lateAfter is how long a write may fail before a person hears of it.
const lateAfter = 10 * time.Minute

func (w *Writes) postpone(ctx context.Context, entry store.Entry, cause error) error {
	if w.backoffs[entry.Run] == nil {
		w.backoffs[entry.Run] = &backoff{}
	}
	w.backoffs[entry.Run].failed(w.Now())
	state, err := w.Store.State(ctx, entry.Run)
	if err != nil {
		return err
	}
	w.Log.Warn("could not "+doing[entry.Write.Kind]+", and will try again", "run", state.Run.ID(), "error", cause)
	if w.Now().Sub(entry.CreatedAt) > lateAfter {
		alert := w.alert(state.Run, "still trying to "+doing[entry.Write.Kind]+": "+cause.Error())
		if _, err := w.Store.RaiseAlert(ctx, lateCause(entry), alert); err != nil {
			return err
		}
	}
	return w.Store.Postpone(ctx, time.Time{}, cause.Error(), entry.ID)
}

func (w *Writes) alert(run feedback.Run, message string) feedback.Alert {
	return feedback.Alert{Time: w.Now(), Run: run.ID(), Title: run.PR.Title, URL: run.PR.URL, Intent: string(intents.EscalateBlocked), Message: message}
}
