package page

import (
	"net/http"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// restorable returns the dispatch whose discarding can be undone now, or "".
func restorable(state *feedback.State) string {
	if work, err := state.WorkToRestore(""); err == nil {
		return work.ID
	}
	return ""
}

func setAside(state *feedback.State) map[string]bool {
	ids := map[string]bool{}
	for _, work := range state.Dispatches {
		ids[work.ID] = state.Run.PR.Open && endedUnpublished(work) && (work.Commit != "" || len(unsaid(work)) > 0)
	}
	return ids
}

func endedUnpublished(work *feedback.Dispatch) bool {
	return work.Stage == feedback.Settled && work.Outcome != feedback.Completed
}

// unsaid returns the agent's replies that were set aside with its work.
func unsaid(work *feedback.Dispatch) (replies []string) {
	for _, item := range work.Batch {
		if claim, _ := work.Claim(item.Item); claim.Reply != "" && endedUnpublished(work) {
			replies = append(replies, claim.Reply)
		}
	}
	return replies
}

// diffView is one dispatch's changes. It is a page of its own, so that the run's page runs git for no earlier dispatch.
type diffView struct {
	Run, Title string
	Work       *feedback.Dispatch
	Diff       string
	Replies    []string
	Restorable bool
}

func (p *page) diffView(r *http.Request) (any, error) {
	state, err := p.find(r)
	if err != nil {
		return nil, err
	}
	work, err := p.readProposal(r.Context(), state, r.URL.Query().Get("dispatch"))
	if err != nil {
		return nil, err
	}
	replies := unsaid(work.Dispatch)
	for i, text := range replies {
		replies[i] = safetext.Redact(text, p.core.Secrets()...)
	}
	return diffView{state.Run.ID(), state.Run.PR.Title, work.Dispatch, work.Diff, replies, restorable(state) == work.Dispatch.ID}, nil
}
