package replay_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var me = feedback.Actor{Login: "me", CanWrite: true}

// says adds a comment to the first run's one thread.
func (p *past) says(author feedback.Actor, body string) *feedback.Content {
	p.comment(1, author, body)
	count := len(p.comments[1])
	said := &p.comments[1][count-1]
	said.ThreadID, said.ThreadRoot, said.SourceID = "T", "10", strconv.Itoa(10*count)
	return said
}

// offers has the agent deal with a first comment, and ask whether to do more.
func (p *past) offers() {
	p.says(reviewer, "a")
	p.wait(10 * time.Second)
	p.states[0].Items[0].Label = feedback.Label{Intent: "unknown"}
	p.wait(10 * time.Minute)
	p.states[0].Replies = []feedback.Reply{{Write: feedback.Write{Kind: feedback.WriteReply, ThreadID: "T", Body: "Shall I add a mutex?"}, SourceID: "11"}}
}

func TestAReplayReadsThreadsAsScreeningDid(t *testing.T) {
	context := auto("own_comments: context")
	for name, row := range map[string]struct {
		policy     string
		happens    func(*past)
		dispatches int
	}{
		"a go-ahead that the model calls noop": {auto("") + "operator: {llm: {mode: auto, model: m}}", func(p *past) {
			p.offers()
			p.says(reviewer, "Sounds good").Stance = feedback.Agrees
			p.wait(10 * time.Second)
			p.states[0].Items[1].Label = feedback.Label{Intent: "noop", Confidence: 1}
		}, 2},
		"the user's answer, where their comments are context": {context, func(p *past) { p.offers(); p.says(me, "Use a channel.") }, 2},
		"the user's own note":             {context, func(p *past) { p.says(me, "This is on purpose.") }, 0},
		"a comment of a dismissed review": {auto(""), func(p *past) { p.says(reviewer, "a").Dismissed = true }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPast(t, row.policy, 1)
			row.happens(p)
			p.wait(10 * time.Minute)
			expect(t, p.replay(row.policy), row.dispatches, row.dispatches)
		})
	}
}

func TestWhatWasContextComesBackAsWork(t *testing.T) {
	p := newPast(t, auto("own_comments: context"), 1)
	p.says(me, "This is on purpose.")
	p.wait(10 * time.Minute)
	expect(t, p.replay(auto("own_comments: work")), 0, 1, "ignored dispatched [1]")
}
