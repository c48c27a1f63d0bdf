package poll

import (
	"errors"
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const (
	// A failure is retried on every sync until it has lasted both so long and so many tries.
	eagerFor   = time.Minute
	eagerTries = 4
	// longestRest bounds how late a recovery is noticed.
	longestRest = 5 * time.Minute
	// starvedAfter is how long limits may keep feedback unread before that is a failure.
	starvedAfter = 10 * time.Minute
)

// retryState is a repository's or a pull request's failures in a row. GitHub charges
// for refusals too, so they are tried less and less often. The JSON names are a storage format.
type retryState struct {
	Since   time.Time `json:"since"`
	TriedAt time.Time `json:"tried_at"`
	Tries   int       `json:"tries"`
	Cause   string    `json:"cause"`
	Message string    `json:"message"`
}

// after returns the retryState with one more failure. Either may be nil.
func (t *retryState) after(failure *feedback.SyncFailure, now time.Time) *retryState {
	if failure == nil {
		return t
	}
	next := &retryState{Since: now, TriedAt: now, Tries: 1, Cause: failure.Cause, Message: failure.Err.Error()}
	if t != nil {
		next.Since, next.Tries = t.Since, t.Tries+1
	}
	return next
}

// resting reports whether the next try is still to come. The rest is half as long as the failures have lasted.
func (t *retryState) resting(now time.Time) bool {
	if t == nil || t.Tries < eagerTries {
		return false
	}
	lasted := t.TriedAt.Sub(t.Since)
	return lasted >= eagerFor && now.Sub(t.TriedAt).Abs() < min(lasted/2, longestRest)
}

// rests reports whether work that keeps failing is left out of this sync, which then fails as the last try did.
func (p *pass) rests(r *repo, t *retryState) bool {
	if p.scope.Everything || !t.resting(p.began) {
		return false
	}
	r.unchecked = true
	p.record(feedback.SyncFailure{Cause: t.Cause, Err: errors.New(t.Message)})
	return true
}

// starve notes that a limit keeps this sync from feedback that may be waiting.
func (p *pass) starve(reason string) {
	p.starved = reason
	p.postpone(reason)
}

// judgeStarvation turns a long wait for limits into a failure: to the user it is failure like any other.
func (p *pass) judgeStarvation() {
	switch since := p.ledger.StarvedSince; {
	case p.starved == "":
		p.ledger.StarvedSince = time.Time{}
	case since.IsZero() || since.After(p.began):
		p.ledger.StarvedSince = p.began
	case p.began.Sub(since) >= starvedAfter:
		p.record(feedback.SyncFailure{Cause: CauseQuota, Err: fmt.Errorf("rate limits have held reading up for %.0f minutes or more (%s); "+
			"if this recurs, see what else spends your quota, or watch fewer repositories", starvedAfter.Minutes(), p.starved)})
	}
}
