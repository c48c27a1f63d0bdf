package conversation

import (
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Settings is what reading needs of the policy.
type Settings struct {
	Trusts func(feedback.Actor) bool
	// OwnIsContext keeps the user's comments from being work, until they answer a dispatch.
	OwnIsContext bool
}

// Review is the conversation on one pull request. It must not outlast a change to the items' texts or number.
type Review struct {
	Settings
	state   *feedback.State
	threads map[string]*thread
	places  map[*feedback.Item]int
}

// Read returns the conversation of a run.
func Read(state *feedback.State, settings Settings) *Review {
	return &Review{Settings: settings, state: state}
}

// thread sorts the items into threads on first use, since most runs are asked nothing.
func (r *Review) thread(id string) thread {
	if r.threads == nil {
		r.threads, r.places = map[string]*thread{}, make(map[*feedback.Item]int, len(r.state.Items))
		for _, item := range r.state.Items {
			t := r.threads[item.ThreadID]
			if t == nil {
				t = &thread{Review: r, loose: item.ThreadID == ""}
				r.threads[item.ThreadID] = t
			}
			closes := item.Stance == feedback.Withdraws || item.Stance == feedback.Confirms || item.Stance == feedback.OwnFix
			if closes && !item.Deleted && !item.Minimized && item.Hold == "" && !r.prompted(item) {
				t.closers = append(t.closers, len(t.posts))
			}
			r.places[item], t.posts = len(t.posts), append(t.posts, item)
		}
		for _, reply := range r.state.Replies {
			if t := r.threads[reply.ThreadID]; t != nil {
				t.ours = append(t.ours, reply)
			}
		}
	}
	if t := r.threads[id]; t != nil {
		return *t
	}
	return thread{Review: r}
}

// Word says what has become of a comment. One that the run does not hold is read by itself.
func (r *Review) Word(item *feedback.Item) Word {
	t := r.thread(item.ThreadID)
	if at, known := r.places[item]; known {
		return t.read(at)
	}
	return thread{Review: r, posts: []*feedback.Item{item}}.read(0)
}

// Others returns the other comments that an item's thread still has, oldest first.
func (r *Review) Others(item *feedback.Item) []*feedback.Item {
	if item.ThreadID == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.thread(item.ThreadID).posts), func(other *feedback.Item) bool { return other == item || other.Deleted })
}

// Exists reports whether any comment of a thread is left.
func (r *Review) Exists(thread string) bool {
	return slices.ContainsFunc(r.thread(thread).posts, func(post *feedback.Item) bool { return !post.Deleted })
}

// IsOpen reports whether resolving a thread would hide feedback that is not dealt with.
func (r *Review) IsOpen(thread string) bool {
	return thread != "" && slices.ContainsFunc(r.thread(thread).posts, func(post *feedback.Item) bool {
		return post.Status == feedback.New || post.Status == feedback.Queued || post.Status == feedback.Held
	})
}

// isPersons reports whether a comment is what a trusted person says, and not a program under their name.
func (r *Review) isPersons(post *feedback.Item) bool {
	// A comment that is held from the start may be an agent's.
	doubtful := post.Hold != "" && post.Verdict != feedback.Approved && r.state.DispatchOf(post) == nil
	return !doubtful && r.mayBePersons(post)
}

func (r *Review) mayBePersons(post *feedback.Item) bool {
	byProgram := post.Author.Bot || post.Stance == feedback.Operator || post.Stance == feedback.Order || post.Repair()
	return !byProgram && !post.Deleted && !post.Minimized && r.Trusts(post.Author) && !r.prompted(post)
}

// prompted reports whether somebody who is not trusted had a hand in a comment, by editing it or by asking its bot.
func (r *Review) prompted(post *feedback.Item) bool {
	return slices.ContainsFunc(post.Answers, func(hand feedback.Actor) bool { return !r.Trusts(hand) })
}

func (r *Review) isUsers(post *feedback.Item) bool {
	return r.state.Run.IsViewer(post.Author) && post.Source != feedback.Typed && r.isPersons(post)
}

func (r *Review) asksAgain(post *feedback.Item) bool {
	return post.Notice == "" && unspent(post) && r.isPersons(post)
}

// isAnswer reports whether a comment can be the user's answer to a question of the agent's. Thanks cannot.
func (r *Review) isAnswer(post *feedback.Item) bool {
	says := post.Notice == "" && post.Stance != feedback.OwnFix || post.Stance == feedback.Agrees || post.Stance == feedback.Withdraws
	return says && unspent(post) && r.isUsers(post)
}

// unspent reports whether neither a dispatch nor the user has dealt with a comment.
func unspent(post *feedback.Item) bool { return !post.Settled() && post.Verdict != feedback.Dismissed }

func (r *Review) stands(item *feedback.Item) bool {
	t := r.thread(item.ThreadID)
	return t.takenBack(r.places[item]) == ""
}
