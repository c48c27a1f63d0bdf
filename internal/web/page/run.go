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
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

type run struct {
	view.RunDetail
	Orders      []order          `json:"orders"`
	Explanation view.Explanation `json:"explanation"`
	// Undoable is the dispatch whose fix can be undone now, if there is one.
	Undoable string `json:"undoable"`
	// Restorable is the dispatch whose discarding can be undone now, if there is one.
	Restorable string `json:"restorable"`
}

func (p *page) run(r *http.Request) (one run, state *feedback.State, err error) {
	if state, err = p.find(r); err != nil {
		return one, nil, err
	}
	one.Restorable = restorable(state)
	if fix, err := state.FixToUndo(); err == nil {
		one.Undoable = fix.ID
	}
	var detailErr, ordersErr error
	one.Orders, ordersErr = p.currentOrders(r.Context(), state.Run.ID())
	one.RunDetail, detailErr = view.ReadDetail(r.Context(), p.core, state)
	one.Explanation, err = view.Explain(r.Context(), p.core, state.Run.Key)
	return one, state, cmp.Or(detailErr, ordersErr, err)
}

func (p *page) runJSON(r *http.Request) (any, error) {
	one, _, err := p.run(r)
	return one, err
}

type runView struct {
	run
	Controls runControls
	// Asked holds the agent's questions.
	Asked   []card
	Failed  []order
	Threads []*thread
	// Older counts the settled threads that are left out.
	Older int
	// Proposal shows the work that waits, or else NoProposal says why it cannot.
	Proposal   *proposal
	NoProposal string
	// Last is the agent's newest dispatch, and Log the end of its log.
	Last    string
	Log     string
	HasLogs bool
	// SetAside holds the dispatches that ended with work that was not pushed, and can still be seen.
	SetAside map[string]bool
}

// step points to a control on the run's page.
type step struct{ Anchor, Words string }

// NextStep is what the page has in place of the explanation's command. It is nil if nothing is for the person to do.
func (v runView) NextStep() *step {
	switch held := slices.IndexFunc(v.Items, func(item view.ItemDetail) bool { return item.Status == feedback.Held }); {
	case len(v.Asked) > 0:
		return &step{"question-" + v.Asked[0].Question.ID, "Answer the agent"}
	case v.Work != nil && v.Work.AwaitsPerson():
		return &step{"proposal", "Review the work"}
	case v.State != "open":
	case v.PausedAll, v.AgentPaused():
		return &step{"resume-all", "Press Resume all"}
	case v.Paused:
		return &step{"resume", "Press Resume"}
	case held >= 0:
		return &step{fmt.Sprint("item-", v.Items[held].ID), "Approve or ignore what is held"}
	case slices.ContainsFunc(v.Needs, v.Controls.DispatchMeets) && v.TakesOrders() && v.Controls.Waiting() == nil:
		return &step{"dispatch", "Press Dispatch"}
	}
	return nil
}

// AgentPaused reports whether only the pause of their agent holds the new items back. A message may go to another.
func (v runView) AgentPaused() bool {
	return v.Pause == nil && !v.Controls.TakesNote() && v.Refusal.Limit == decide.Paused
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
	shown := runView{run: one, Controls: runControls{one.RunOverview, one.Orders}, HasLogs: state.Run.HasFiles, SetAside: setAside(state)}
	awaits := one.Work != nil && one.Work.AwaitsPerson()
	shown.Failed = failedOrders(one.Orders, func(string) bool { return awaits })
	atWork := slices.DeleteFunc(slices.Clone(one.Items), func(item view.ItemDetail) bool { return item.Status != feedback.Queued })
	for _, need := range one.Needs {
		if need.Kind == view.NeedAnswer {
			shown.Asked = append(shown.Asked, card{Need: need, Items: atWork})
		}
	}
	shown.Threads, shown.Older = threadsOf(one.RunDetail)
	slices.Reverse(shown.Dispatches)
	if last := withLog(state, ""); last != nil {
		var log bytes.Buffer
		if err := p.core.Logs(r.Context(), last, &log, false); err != nil {
			fmt.Fprintf(&log, "\nThe log cannot be read: %s", p.words(err))
		}
		shown.Last, shown.Log = last.ID, safetext.Terminal(tail(log.String()))
	}
	if awaits {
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
