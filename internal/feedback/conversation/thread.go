// Package conversation reads a review as a person would: who said what and in which order,
// what reviewloop did, and what has become of it. It says what is open, and who is to act. It does no I/O.
package conversation

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Turn says who is to act on a comment.
type Turn int

// The turns.
const (
	Agent  Turn = iota // it is open, and may be sent if trust and the policy allow
	User               // it is open, and only a person can say what is to happen
	Nobody             // it is over, or never asked for anything
)

// Word is what the conversation makes of one comment.
type Word struct {
	Turn   Turn
	Cause  feedback.Cause
	Reason string
	feedback.Role
	// Context marks a comment of the user's that only own_comments keeps from being work.
	Context bool
	// Answered marks a comment that a dispatch left to a person, who has now spoken.
	Answered bool
}

var firm = feedback.Role{Firm: true}

func over(reason string) Word { return Word{Turn: Nobody, Reason: reason} }

// thread is the comments of one thread, oldest first. All that have no thread are read as one that is loose:
// a comment there may be about anything, so it closes no other.
type thread struct {
	*Review
	posts []*feedback.Item
	ours  []feedback.Reply
	// closers holds the places of the comments that end what came before.
	closers []int
	loose   bool
}

// read is the one place that decides what a thread's comments have come to. The first case that applies decides.
func (t thread) read(at int) Word {
	word := t.readWords(at)
	if word.Turn == Agent && t.posts[at].Dismissed { // A push can dismiss an approval whose remarks still stand.
		return Word{Turn: User, Reason: reasonDismissed, Role: word.Role}
	}
	return word
}

func (t thread) readWords(at int) Word {
	post := t.posts[at]
	if !post.Deleted && post.Hold != "" && !post.Repair() && slices.Contains(disputes, post.Cause) {
		if post.Cause != feedback.CauseReopened || !t.saidAfter(at, post.SeenAt, t.asksAgain) {
			return Word{Turn: User, Cause: post.Cause, Reason: post.Hold} // Whether or not the thread is still resolved.
		}
		if t.takenBack(at) == "" {
			return Word{Cause: post.Cause, Role: firm, Answered: true}
		}
	}
	if reason := t.takenBack(at); reason != "" {
		return over(reason)
	}
	asked, recorded := t.askedAbout(post), t.state.Roles[post.ID]
	switch {
	case recorded != feedback.Role{}:
		return Word{Role: recorded}
	case asked != nil && t.saidAfter(at, asked.StartedAt, t.isAnswer):
		return Word{Role: firm, Answered: true}
	case t.answersTheAgent(at), t.isGoAhead(at), post.Stance == feedback.Repeats && t.disputesAFix(post):
		return Word{Role: firm}
	case post.Stance == feedback.OwnFix:
		return over("you name your own fix")
	case post.Notice != "":
		return over(post.Notice)
	case t.followsUs(at):
		return Word{Role: feedback.Role{Firm: post.Stance == feedback.Objects, FollowsUs: true}}
	case t.OwnIsContext && t.isUsers(post):
		return Word{Turn: Nobody, Reason: "your own comment is context, by own_comments", Context: true}
	}
	return Word{}
}

const reasonDismissed = "its review was dismissed"

var disputes = []feedback.Cause{feedback.CauseLost, feedback.CauseUndone, feedback.CauseReopened}

// takenBack says why a comment no longer stands, or is "".
func (t thread) takenBack(at int) string {
	switch post := t.posts[at]; {
	case post.Deleted:
		return "the comment was deleted"
	case post.Resolved && !post.Reopens:
		return "the thread is resolved"
	case post.Minimized:
		return "the comment is minimized"
	case post.Dismissed && post.Source != feedback.Inline:
		return reasonDismissed
	}
	return t.closedAfter(at, time.Time{})
}

// lastComment matches a withdrawal that spares what its author had said before.
var lastComment = regexp.MustCompile(`(?i)\bmy (?:last|previous) comment\b`)

// closedAfter says how a later comment, first seen after since, has ended the matter, if one has.
func (t thread) closedAfter(at int, since time.Time) string {
	if t.loose {
		return ""
	}
	for _, later := range t.closers {
		switch post := t.posts[at]; {
		case later <= at || !t.posts[later].SeenAt.After(since):
		case t.posts[later].Stance == feedback.OwnFix:
			return "you fixed it yourself"
		case !sameAuthor(t.posts[later], post) || post.Notice != "":
		case t.posts[later].Stance == feedback.Confirms:
			return post.Author.String() + " finds it fixed"
		case lastComment.MatchString(t.posts[later].Body) && slices.ContainsFunc(t.posts[at+1:later], func(p *feedback.Item) bool { return sameAuthor(p, post) }):
		default:
			return post.Author.String() + " has withdrawn it"
		}
	}
	return ""
}

func (t thread) saidAfter(at int, since time.Time, counts func(*feedback.Item) bool) bool {
	return slices.ContainsFunc(t.posts[at+1:], func(later *feedback.Item) bool { return later.SeenAt.After(since) && counts(later) })
}

// askedAbout returns the dispatch whose agent asked for a person about a comment that still waits for one, or nil.
func (t thread) askedAbout(post *feedback.Item) *feedback.Dispatch {
	if post.Hold == "" {
		return nil
	}
	dispatch := t.state.DispatchOf(post)
	if dispatch == nil || dispatch.Outcome != feedback.Completed {
		return nil
	}
	if claim, _ := dispatch.Claim(post.ID); claim.Outcome != feedback.ClaimNeedsHuman {
		return nil
	}
	return dispatch
}

func (t thread) answersTheAgent(at int) bool {
	post := t.posts[at]
	return t.isAnswer(post) && slices.ContainsFunc(t.posts[:at], func(earlier *feedback.Item) bool {
		asked := t.askedAbout(earlier)
		return asked != nil && post.SeenAt.After(asked.StartedAt)
	})
}

// offer matches a reply of the agent's that waits for a yes.
var offer = regexp.MustCompile(`(?i)\?(?:\s|$)|\b(?:i can|i could|happy to|glad to|let me know|if you(?:'d| would)? (?:want|like|prefer)|say the word)\b`)

// isGoAhead reports whether a comment agrees to an offer of ours, and is the first word of a person on it.
func (t thread) isGoAhead(at int) bool {
	post := t.posts[at]
	if post.Stance != feedback.Agrees || post.Author.Bot {
		return false
	}
	reply, ok := t.ourLastBefore(post)
	answered := slices.ContainsFunc(t.posts[:at], func(earlier *feedback.Item) bool { return t.isPersons(earlier) && follows(earlier, reply) })
	return ok && !answered && offer.MatchString(reply.Body)
}

// followsUs reports whether a comment in a thread comes after something that a dispatch did there.
func (t thread) followsUs(at int) bool {
	if t.loose {
		return false
	}
	_, replied := t.ourLastBefore(t.posts[at])
	return replied || slices.ContainsFunc(t.posts[:at], (*feedback.Item).Settled)
}

func (t thread) ourLastBefore(post *feedback.Item) (last feedback.Reply, ok bool) {
	for _, reply := range t.ours {
		if follows(post, reply) {
			last, ok = reply, true
		}
	}
	return last, ok
}

// follows compares GitHub's own numbers, which rise, and need no clock.
func follows(post *feedback.Item, reply feedback.Reply) bool {
	if reply.SourceID == "" || post.Source != feedback.Inline && post.Source != feedback.Conversation {
		return false
	}
	return cmp.Or(cmp.Compare(len(post.SourceID), len(reply.SourceID)), cmp.Compare(post.SourceID, reply.SourceID)) > 0
}

func sameAuthor(a, b *feedback.Item) bool {
	return a.Author.Bot == b.Author.Bot && a.Author.Login == b.Author.Login
}
