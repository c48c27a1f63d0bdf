package view

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/store"
)

// RunDetail is all that is stored about a run. The JSON names are those of GET /api/runs/….
// Its texts are other people's, and unescaped.
type RunDetail struct {
	RunOverview
	Branch string `json:"branch"`
	Base   string `json:"base"`
	// State is open, closed, merged, or unwatched for an open one that is not watched.
	State string `json:"state"`
	// Pause is what keeps this run from being dispatched, and PausedAll is set if it keeps all.
	Pause     *feedback.Pause `json:"pause,omitempty"`
	PausedAll bool            `json:"paused_all"`
	// UpNext is the result of UpNext.
	UpNext string `json:"up_next"`
	// Withheld is set while assist mode holds back its replies.
	Withheld bool `json:"replies_withheld"`
	// Questions holds what its agent waits to hear.
	Questions []questions.Question `json:"questions"`
	// Items, Replies and Dispatches are oldest first.
	Items      []ItemDetail     `json:"items"`
	Replies    []ReplyDetail    `json:"replies"`
	Dispatches []DispatchDetail `json:"dispatches"`
}

// ItemDetail is an item with its path from comment to commit.
type ItemDetail struct {
	feedback.Listed
	Bot       bool      `json:"bot"`
	Place     string    `json:"place"`
	DiffHunk  string    `json:"diff_hunk"`
	Thread    string    `json:"thread"`
	Outdated  bool      `json:"outdated"`
	WrittenAt time.Time `json:"written_at"`
	// Check is the name of a failed check.
	Check   string           `json:"check,omitempty"`
	Label   *feedback.Label  `json:"label"`
	Verdict feedback.Verdict `json:"verdict"`
	// Verdicts names those that can be given now.
	Verdicts []string `json:"verdicts"`
	// Dispatch is the last one that was given this text, and Reply what its agent said, if its work counts or waits.
	Dispatch string       `json:"dispatch"`
	Reply    string       `json:"reply"`
	History  []ItemChange `json:"history,omitempty"`
}

// Why is the item's Reason without the agent's Reply, for where that is shown in full.
func (i ItemDetail) Why() string { return strings.TrimSuffix(i.Reason, ": "+i.Reply) }

// Edited reports whether its author has changed the text.
func (i ItemDetail) Edited() bool { return i.Version > 1 && i.Source != feedback.Typed }

// ItemChange is one step in an item's history.
type ItemChange struct {
	At     time.Time       `json:"at"`
	Status feedback.Status `json:"status"`
	Reason string          `json:"reason"`
}

// ReplyDetail is something that reviewloop wrote on the pull request.
type ReplyDetail struct {
	// Thread is empty for a comment in the conversation.
	Thread string    `json:"thread"`
	Body   string    `json:"body"`
	At     time.Time `json:"at"`
	Posted bool      `json:"posted"`
	// Dispatch made it, to answer the Items. Both are empty for any other post.
	Dispatch string  `json:"dispatch"`
	Items    []int64 `json:"items"`
}

// DispatchDetail is one execution of the agent.
type DispatchDetail struct {
	ID        string           `json:"id"`
	Agent     string           `json:"agent"`
	Ordered   bool             `json:"ordered"`
	Items     []int64          `json:"items"`
	Stage     feedback.Stage   `json:"stage"`
	Outcome   feedback.Outcome `json:"outcome"`
	Reason    string           `json:"reason"`
	StartedAt time.Time        `json:"started_at"`
	SettledAt time.Time        `json:"settled_at,omitzero"`
	// Undoes names the dispatch whose fix this one reverts.
	Undoes string `json:"undoes,omitempty"`
	// Commit is set once it is on the pull request.
	Commit  string  `json:"commit"`
	Tokens  int64   `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
}

// ReadDetail adds the history of a run's items, and the limits that bear on it, to its state.
func ReadDetail(ctx context.Context, c *core.Core, state *feedback.State) (RunDetail, error) {
	run := state.Run
	history, historyErr := c.Store.History(ctx, run.Key)
	r, err := newReading(ctx, c)
	if err := cmp.Or(historyErr, err); err != nil {
		return RunDetail{}, err
	}
	asked, _ := splitQuestions(r.questions, run.ID())
	detail := RunDetail{
		Branch: run.PR.Branch, Base: run.PR.Base, State: runState(run), UpNext: UpNext(c, state), Questions: append([]questions.Question{}, asked...),
		Withheld: slices.ContainsFunc(r.problems, func(p problem) bool { return p.run == run.ID() }),
		Items:    []ItemDetail{}, Replies: []ReplyDetail{}, Dispatches: []DispatchDetail{},
	}
	for i, pause := range []feedback.Pause{run.Pause, decide.PauseOfAll(r.policy, r.usage, r.now)} {
		if pause.Active(r.now) {
			detail.Pause, detail.PausedAll = &pause, i > 0
		}
	}
	counts := map[feedback.Status]int{}
	for _, item := range state.Items {
		counts[item.Status]++
		shown := itemDetail(state, item)
		for _, change := range history[item.ID] {
			shown.History = append(shown.History, ItemChange{change.At, change.Status, change.Reason})
		}
		detail.Items = append(detail.Items, shown)
	}
	answered := subjectsByMarker(state)
	for _, reply := range state.Replies {
		body, about := strings.TrimSpace(strings.TrimSuffix(reply.Body, reply.Marker)), answered[reply.Marker]
		detail.Replies = append(detail.Replies, ReplyDetail{reply.ThreadID, body, reply.CreatedAt, reply.SourceID != "", about.Dispatch, append([]int64{}, about.Items...)})
	}
	for _, dispatch := range state.Dispatches {
		detail.Dispatches = append(detail.Dispatches, dispatchDetail(dispatch))
	}
	detail.RunOverview = r.runOverview(r.runStatus(ctx, store.Summary{State: state, Counts: counts}), state)
	detail.Refusal = r.refusalOfOrder(run, decide.For(r.policy, state, r.now).RefusalOfOrder(r.ledger))
	return detail, nil
}

// UpNext says what will follow the dispatch that is at work, or that has just ended. It is empty if nothing is known to.
func UpNext(c *core.Core, state *feedback.State) string {
	if slices.ContainsFunc(state.With(feedback.New), func(item *feedback.Item) bool { return item.Source == feedback.Typed }) {
		return "your message is next"
	}
	if due := decide.For(c.Policy(), state, c.Now()).Due(); len(due) > 0 {
		return "the agent gets " + feedback.Count(len(due), "new item") + " next"
	}
	return ""
}

// subjectsByMarker returns the dispatch and the items of each reply that may have been made. A revert's items are those of its fix.
func subjectsByMarker(state *feedback.State) map[string]ReplyDetail {
	subjects := map[string]ReplyDetail{}
	for _, dispatch := range state.Dispatches {
		batch := dispatch.Batch
		if dispatch.Undoes != "" {
			batch = state.Dispatch(dispatch.Undoes).Batch
		}
		for _, sent := range batch {
			claim, _ := dispatch.Claim(sent.Item)
			if item := state.Item(sent.Item); item != nil && item.Public() && claim.Outcome != feedback.ClaimNeedsHuman {
				marker := feedback.ReplyMarker(dispatch.ID, item.ThreadID)
				subjects[marker] = ReplyDetail{Dispatch: dispatch.ID, Items: append(subjects[marker].Items, item.ID)}
			}
		}
	}
	return subjects
}

func runState(run feedback.Run) string {
	switch {
	case run.PR.Merged:
		return "merged"
	case !run.PR.Open:
		return "closed"
	case !run.Watched():
		return "unwatched"
	}
	return "open"
}

func itemDetail(state *feedback.State, item *feedback.Item) ItemDetail {
	detail := ItemDetail{
		Listed: item.Listed(state.Run.ID()), Bot: item.Author.Bot, Place: item.Place(), DiffHunk: item.DiffHunk,
		Thread: item.ThreadID, Outdated: item.Outdated, WrittenAt: item.WrittenAt, Verdict: item.Verdict, Verdicts: verdictsOn(state, item),
	}
	if item.Source == feedback.FailedCheck {
		_, detail.Check = item.RepairOf()
	}
	if item.Label.Recorded() {
		detail.Label = new(item.Label)
	}
	if dispatch := state.DispatchOf(item); dispatch != nil {
		detail.Dispatch = dispatch.ID
		if claim, _ := dispatch.Claim(item.ID); dispatch.Outcome == feedback.Completed || dispatch.Outcome == "" {
			detail.Reply = claim.Reply
		}
	}
	return detail
}

func dispatchDetail(d *feedback.Dispatch) DispatchDetail {
	detail := DispatchDetail{
		ID: d.ID, Agent: d.Agent, Undoes: d.Undoes, Ordered: d.Ordered, Stage: d.Stage, Outcome: d.Outcome, Reason: cmp.Or(d.Reason, d.Stuck.Reason),
		StartedAt: d.StartedAt, SettledAt: d.SettledAt,
	}
	for _, batchItem := range d.Batch {
		detail.Items = append(detail.Items, batchItem.Item)
	}
	if d.Result != nil {
		detail.Tokens, detail.CostUSD = d.Result.Tokens, d.Result.CostUSD
		if d.Pushed() {
			detail.Commit = d.Commit
		}
	}
	return detail
}
