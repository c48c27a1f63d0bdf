package page

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// proposal is a dispatch's changes, and what publishing them would write on GitHub.
type proposal struct {
	Dispatch string  `json:"dispatch"`
	Diff     string  `json:"diff"`
	Writes   []write `json:"writes"`
	Replies  []reply `json:"replies"`
	Answers  []reply `json:"answers"`
	// Unposted holds the replies that are in no write, such as an answer that was emptied.
	Unposted []reply `json:"-"`
}

type write struct {
	Kind      feedback.WriteKind `json:"kind"`
	Place     string             `json:"place"`
	Body      string             `json:"body"`
	Reviewers []string           `json:"reviewers,omitempty"`
	// Replies holds those that the body is made of.
	Replies []reply `json:"-"`
}

// reply is what the agent says about an item.
type reply struct {
	Dispatch string `json:"-"`
	Run      string `json:"-"`
	Item     int64  `json:"item"`
	Author   string `json:"author"`
	Place    string `json:"place"`
	Text     string `json:"text"`
	// About is the start of the item's text.
	About string `json:"-"`
}

func (p *page) readProposal(ctx context.Context, state *feedback.State, id string) (view.Proposal, error) {
	work, err := view.ReadProposal(ctx, p.core, state.Run, id)
	if err != nil && !errors.As(err, &core.Unknown{}) {
		err = refusal{error: err, status: http.StatusConflict}
	}
	return work, err
}

// proposal is the work of the run's last dispatch.
func (p *page) proposal(ctx context.Context, state *feedback.State) (*proposal, error) {
	return p.proposalOf(ctx, state, "")
}

func (p *page) proposalOf(ctx context.Context, state *feedback.State, id string) (*proposal, error) {
	work, err := p.readProposal(ctx, state, id)
	if err != nil {
		return nil, err
	}
	shown := &proposal{Dispatch: work.Dispatch.ID, Diff: work.Diff, Writes: []write{}, Replies: []reply{}, Answers: []reply{}}
	for _, w := range work.Writes {
		one := write{Kind: w.Kind, Body: strings.TrimSpace(strings.TrimSuffix(w.Body, w.Marker)), Reviewers: w.Reviewers}
		if at := slices.IndexFunc(state.Items, func(i *feedback.Item) bool { return i.ThreadID == w.ThreadID }); at >= 0 {
			one.Place = state.Items[at].Place()
		}
		shown.Writes = append(shown.Writes, one)
	}
	replyOf := func(r view.Reply) reply {
		return reply{
			Dispatch: shown.Dispatch, Run: state.Run.ID(), Item: r.Item.ID, Author: r.Item.Author.String(), Place: r.Item.Place(),
			Text: safetext.Redact(r.Text, p.core.Secrets()...), About: r.Item.Body,
		}
	}
	for _, r := range work.Answers {
		shown.Answers = append(shown.Answers, replyOf(r))
	}
	for _, r := range work.Replies {
		one := replyOf(r)
		shown.Replies = append(shown.Replies, one)
		if at := slices.IndexFunc(work.Writes, func(w feedback.Write) bool { return w.Body != "" && w.ThreadID == r.Item.ThreadID }); at >= 0 {
			shown.Writes[at].Replies = append(shown.Writes[at].Replies, one)
		} else {
			shown.Unposted = append(shown.Unposted, one)
		}
	}
	return shown, nil
}

func (p *page) diffJSON(r *http.Request) (any, error) {
	state, err := p.find(r)
	if err != nil {
		return nil, err
	}
	return p.proposalOf(r.Context(), state, r.URL.Query().Get("dispatch"))
}

// waitPill names the gravest reason why work waits.
func waitPill(holds []feedback.Hold) pill {
	work := feedback.Dispatch{Holds: holds}
	switch {
	case work.HeldFor(feedback.CauseSecret):
		return pill{"bad", "Secret in the fix"}
	case work.HeldFor(feedback.CauseTokenShape):
		return pill{"bad", "Possible credential"}
	case work.HeldFor(feedback.CauseUnchecked):
		return pill{"warn", "Not checked"}
	case work.HeldFor(feedback.CausePushRefused):
		return pill{"bad", "Push refused"}
	case work.HeldFor(feedback.CauseGuard):
		return pill{"warn", "Held by a guard"}
	}
	return pill{"info", "Diff to publish"}
}
