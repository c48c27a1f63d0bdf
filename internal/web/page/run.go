package page

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

type run struct {
	view.RunDetail
	waiting
	Explanation view.Explanation `json:"explanation"`
}

func (p *page) run(r *http.Request) (one run, state *feedback.State, err error) {
	if state, err = p.find(r); err != nil {
		return one, nil, err
	}
	var detailErr, waitingErr error
	one.RunDetail, detailErr = view.ReadDetail(r.Context(), p.core, state)
	one.waiting, waitingErr = p.waiting(r.Context(), state.Run.ID())
	one.Explanation, err = view.Explain(r.Context(), p.core, state.Run.Key)
	return one, state, cmp.Or(detailErr, waitingErr, err)
}

func (p *page) runJSON(r *http.Request) (any, error) {
	one, _, err := p.run(r)
	return one, err
}

type runView struct {
	run
	Threads []*thread
	// Older counts the settled threads that are left out.
	Older int
	// Proposal is the work that waits to be published, or else NoProposal says why it cannot be shown.
	Proposal   *proposal
	NoProposal string
	// Last is the newest dispatch, and Log the end of its log.
	Last    string
	Log     string
	HasLogs bool
}

func (p *page) runView(r *http.Request) (any, error) {
	one, state, err := p.run(r)
	if err != nil {
		return nil, err
	}
	shown := runView{run: one, HasLogs: state.Run.HasFiles}
	shown.Threads, shown.Older = threadsOf(one.RunDetail)
	slices.Reverse(shown.Dispatches)
	if last := state.LastDispatch(); last != nil {
		var log bytes.Buffer
		if err := p.core.Logs(r.Context(), last, &log, false); err != nil {
			fmt.Fprintf(&log, "\nThe log cannot be read: %s", p.words(err))
		}
		shown.Last, shown.Log = last.ID, safetext.Terminal(tail(log.String()))
	}
	if one.Stage == feedback.Awaiting {
		if shown.Proposal, err = p.proposal(r.Context(), state); err != nil {
			shown.NoProposal = p.words(err)
		}
	}
	return shown, nil
}

// tail is the end of a log. Its start moves in large steps, so that lines stay put while they are read.
func tail(log string) string {
	const step = 32 << 10
	cut := (len(log)/step - 1) * step
	if cut <= 0 {
		return log
	}
	cut += strings.IndexByte(log[cut:cut+step], '\n') + 1
	return "[earlier lines are in the whole log]\n" + strings.ToValidUTF8(log[cut:], "")
}

func (p *page) serveLog(w http.ResponseWriter, r *http.Request) {
	var log bytes.Buffer
	dispatch, err := p.logged(r)
	if err == nil {
		err = p.core.Logs(r.Context(), dispatch, &log, false)
	}
	if err != nil {
		p.failJSON(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte(safetext.Terminal(log.String())))
}

func (p *page) logged(r *http.Request) (*feedback.Dispatch, error) {
	state, err := p.find(r)
	if err != nil {
		return nil, err
	}
	id := r.URL.Query().Get("dispatch")
	for _, dispatch := range slices.Backward(state.Dispatches) {
		if state.Run.HasFiles && (id == "" || id == dispatch.ID) {
			return dispatch, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "%s has no such log; a run has logs from its first dispatch until it closes", state.Run.ID())
}

// proposal is a dispatch's changes, and what publishing them would write on GitHub.
type proposal struct {
	Dispatch string  `json:"dispatch"`
	Diff     string  `json:"diff"`
	Writes   []write `json:"writes"`
}

type write struct {
	Kind      feedback.WriteKind `json:"kind"`
	Place     string             `json:"place"`
	Body      string             `json:"body"`
	Reviewers []string           `json:"reviewers,omitempty"`
}

func (p *page) proposal(ctx context.Context, state *feedback.State) (*proposal, error) {
	work, err := view.ReadProposal(ctx, p.core, state.Run)
	if err != nil {
		return nil, refusal{error: err, status: http.StatusConflict}
	}
	shown := &proposal{Dispatch: work.Dispatch.ID, Diff: work.Diff, Writes: []write{}}
	for _, w := range work.Writes {
		one := write{Kind: w.Kind, Body: strings.TrimSpace(strings.TrimSuffix(w.Body, w.Marker)), Reviewers: w.Reviewers}
		if at := slices.IndexFunc(state.Items, func(i *feedback.Item) bool { return i.ThreadID == w.ThreadID }); at >= 0 {
			one.Place = state.Items[at].Place()
		}
		shown.Writes = append(shown.Writes, one)
	}
	return shown, nil
}

func (p *page) diffJSON(r *http.Request) (any, error) {
	state, err := p.find(r)
	if err != nil {
		return nil, err
	}
	return p.proposal(r.Context(), state)
}
