package page

import (
	"bytes"
	"cmp"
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
	// Undoable is the dispatch whose fix can be undone now, if there is one.
	Undoable string `json:"undoable"`
}

func (p *page) run(r *http.Request) (one run, state *feedback.State, err error) {
	if state, err = p.find(r); err != nil {
		return one, nil, err
	}
	if fix, err := state.FixToUndo(); err == nil {
		one.Undoable = fix.ID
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
	// Work is the unsettled dispatch. If it waits, Proposal shows it, or else NoProposal says why it cannot.
	Work       *feedback.Dispatch
	Proposal   *proposal
	NoProposal string
	// Last is the agent's newest dispatch, and Log the end of its log.
	Last    string
	Log     string
	HasLogs bool
}

// FixOf returns the commit that a dispatch pushed.
func (v runView) FixOf(id string) string {
	if at := slices.IndexFunc(v.Dispatches, func(d view.DispatchDetail) bool { return d.ID == id }); at >= 0 {
		return v.Dispatches[at].Commit
	}
	return ""
}

// Undone reports whether a revert of the dispatch's fix was pushed.
func (v runView) Undone(id string) bool {
	return slices.ContainsFunc(v.Dispatches, func(d view.DispatchDetail) bool { return d.Undoes == id && d.Commit != "" })
}

func (p *page) runView(r *http.Request) (any, error) {
	one, state, err := p.run(r)
	if err != nil {
		return nil, err
	}
	shown := runView{run: one, Work: state.Unsettled(), HasLogs: state.Run.HasFiles}
	shown.Threads, shown.Older = threadsOf(one.RunDetail)
	slices.Reverse(shown.Dispatches)
	if last := withLog(state, ""); last != nil {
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
	if dispatch := withLog(state, r.URL.Query().Get("dispatch")); dispatch != nil && state.Run.HasFiles {
		return dispatch, nil
	}
	return nil, refuse(http.StatusNotFound, "%s has no such log; a run has logs from its first dispatch until it closes, and a revert has none", state.Run.ID())
}

// withLog returns the named dispatch, or with no id the newest, among those that had an agent.
func withLog(state *feedback.State, id string) *feedback.Dispatch {
	for _, dispatch := range slices.Backward(state.Dispatches) {
		if dispatch.Undoes == "" && (id == "" || id == dispatch.ID) {
			return dispatch
		}
	}
	return nil
}
