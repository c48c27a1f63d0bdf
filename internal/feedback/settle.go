package feedback

import (
	"cmp"
	"fmt"
	"time"
)

// Ending is what settling found out about a dispatch.
type Ending struct {
	Outcome Outcome
	Reason  string
	// Proof is the dispatch's commit, once the remote has been seen to hold it.
	Proof string
}

// Retry says how often and how soon a failed item is tried again.
type Retry struct {
	MaxAttempts int
	// Backoff is the wait after the first failure. It doubles with each further one.
	Backoff time.Duration
}

// Settle ends the unsettled dispatch and returns the items that it settled.
// Items that were edited meanwhile have left it, and are not touched.
func (s *State) Settle(ending Ending, retry Retry, now time.Time) []*Item {
	dispatch := s.Unsettled()
	if dispatch == nil {
		return nil
	}
	if ending.Outcome == Discarded {
		s.noteDiscard(dispatch, now)
	}
	dispatch.Stage, dispatch.Outcome, dispatch.Reason, dispatch.SettledAt = Settled, ending.Outcome, ending.Reason, now
	dispatch.Stuck, dispatch.StuckSince = Obstacle{}, time.Time{}

	if dispatch.Undoes != "" && ending.Proof != "" {
		s.carryProofs(dispatch)
		return s.settleUndo(dispatch, now)
	}
	var settled []*Item
	for _, batchItem := range dispatch.Batch {
		item := s.Item(batchItem.Item)
		if item == nil || item.Status != Queued || item.Revision != batchItem.Revision {
			continue
		}
		settled = append(settled, item)
		switch ending.Outcome {
		case Completed:
			s.settleClaim(item, dispatch, ending.Proof, retry, now)
		case Failed:
			s.fail(item, ending.Reason, retry, now)
		case Stopped, Discarded, Stranded:
			s.hold(item, ending.Reason, now)
		case Closed:
			s.move(item, Ignored, ending.Reason, now)
		case Limited, Abandoned, Revised, Withdrawn:
			s.move(item, New, ending.Reason, now)
		}
	}
	return settled
}

// TakeOut puts an item of the unsettled dispatch back, for screening to judge.
func (s *State) TakeOut(item *Item, now time.Time) { s.move(item, Held, unscreened, now) }

// Withdraw lets a reviewer's withdrawal outrank the user's earlier approval, which would send the item again.
func (i *Item) Withdraw() { i.voidApproval() }

func (s *State) settleClaim(item *Item, dispatch *Dispatch, proof string, retry Retry, now time.Time) {
	claim, claimed := dispatch.Claim(item.ID)
	unreported := dispatch.Result == nil || dispatch.Result.Report == nil
	if dispatch.Result != nil && dispatch.Result.OnlyMerged && item.Source != Conflict {
		proof = ""
	}
	switch {
	case (unreported || claim.Outcome == ClaimFixed) && proof != "":
		item.Commit = proof
		s.move(item, Addressed, "fixed in "+ShortCommit(proof), now)
	case unreported:
		s.fail(item, "the agent changed nothing and wrote no report", retry, now)
	case !claimed:
		s.fail(item, "the agent left it out of its report", retry, now)
	case claim.Outcome == ClaimAnswered && !item.Repair(): // No answer turns a check green.
		s.move(item, Answered, withWords("the agent answered", claim.Reply), now)
	case claim.Outcome == ClaimDeclined || claim.Outcome == ClaimAnswered:
		s.move(item, Declined, withWords("the agent declined", claim.Reply), now)
	case claim.Outcome == ClaimNeedsHuman:
		s.hold(item, withWords("the agent asks for a person", claim.Reply), now)
	default:
		s.fail(item, "the agent said that it was fixed, but changed nothing", retry, now)
	}
}

// maxDoublings keeps the backoff from overflowing.
const maxDoublings = 10

func (s *State) fail(item *Item, why string, retry Retry, now time.Time) {
	item.Attempts++
	reason := fmt.Sprintf("attempt %d of %d failed: %s", item.Attempts, max(retry.MaxAttempts, item.Attempts), why)
	if item.Attempts >= retry.MaxAttempts {
		s.hold(item, reason, now)
		return
	}
	item.RetryAt = now.Add(retry.Backoff << min(item.Attempts-1, maxDoublings))
	s.move(item, New, reason, now)
}

func (s *State) hold(item *Item, reason string, now time.Time) {
	// Whatever was alerted before the dispatch, this hold is news.
	item.Hold, item.Announced = cmp.Or(reason, "left to you"), nil
	s.move(item, Held, item.Hold, now)
}

func withWords(what, words string) string {
	if words == "" {
		return what
	}
	return what + ": " + words
}

// ShortCommit abbreviates a commit id as GitHub does.
func ShortCommit(commit string) string { return commit[:min(len(commit), 7)] }

// Count is a number with its noun: "1 item", "2 items".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case noun[len(noun)-1] == 'h':
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
