package page

import (
	"net/http"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// restorable returns the dispatch whose discarding can be undone now, or "".
func restorable(state *feedback.State) string {
	if work, err := state.WorkToRestore(""); err == nil {
		return work.ID
	}
	return ""
}

// diffView is one dispatch's changes. It is a page of its own, so that the run's page runs git for no earlier dispatch.
type diffView struct {
	Run, Title string
	Work       *feedback.Dispatch
	Diff       string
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
	return diffView{state.Run.ID(), state.Run.PR.Title, work.Dispatch, work.Diff, restorable(state) == work.Dispatch.ID}, nil
}
