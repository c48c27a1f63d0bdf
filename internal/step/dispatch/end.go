package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// end settles the dispatch: statuses, replies and alerts are stored together or not at all.
func (s *settling) end(ctx context.Context, ending feedback.Ending) error {
	kept := s.keepUnpushed(ctx, ending)
	if ending.Proof != "" {
		if err := s.localTree().DropBackup(ctx, s.dispatch.ID, s.dispatch.Result.Commit); err != nil && ctx.Err() == nil {
			s.Log.Warn("could not delete the backup of a pushed commit", "run", s.state.Run.ID(), "error", err)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p, secrets := s.Policy(), s.Secrets()
	settings := p.For(s.state.Run.PR.Repo).ReviewFeedback
	retry := feedback.Retry{MaxAttempts: settings.MaxAttempts, Backoff: settings.DispatchInterval}
	event := feedback.Event{Kind: feedback.EventSettle, Run: s.state.Run.ID(), Intent: s.dispatch.Intent}
	err := s.change(ctx, func(state *feedback.State, dispatch *feedback.Dispatch) {
		event.Time = s.Now()
		settled := state.Settle(ending, retry, event.Time)
		dispatch.Reason = summarize(dispatch, ending, settled) + kept
		event.Message, event.Answers = dispatch.Reason, answersToTyped(dispatch, settled)
		screen.Apply(p, state, event.Time)
		if ending.Outcome == feedback.Completed && state.Run.PR.Open && dispatch.Undoes == "" {
			state.Post(event.Time, Replies(p, state, settled, secrets, event.Time)...)
		}
		for i := range state.Effects.Writes { // Every post is made here: by Replies, or by settling an undo.
			state.Effects.Writes[i].Sign(settings.ReplyFooter)
		}
		if announceRefusals(state, settled, event.Time); ending.Proof != "" {
			announceLeaks(state, s.holds, event.Time)
		}
	})
	if err != nil {
		return err
	}
	s.reportOnce(s.dispatch.ID, event)
	return nil
}

// ReportEnd reports how a dispatch ended, for one that another process has settled.
func (d *Dispatcher) ReportEnd(state *feedback.State, dispatch *feedback.Dispatch) {
	if dispatch == nil || dispatch.Stage != feedback.Settled || d.DryRun {
		return
	}
	var items []*feedback.Item
	for _, sent := range dispatch.Batch {
		if item := state.Item(sent.Item); item != nil {
			items = append(items, item)
		}
	}
	d.reportOnce(dispatch.ID, feedback.Event{
		Time: dispatch.SettledAt, Kind: feedback.EventSettle, Run: state.Run.ID(), Intent: dispatch.Intent,
		Message: dispatch.Reason, Answers: answersToTyped(dispatch, items),
	})
}

// recentEnds holds the latest ends that this process has reported.
type recentEnds struct {
	sync.Mutex
	told []endOf
}

// endOf has the time as it is stored, since work that is discarded and restored ends again.
type endOf struct {
	dispatch string
	millis   int64
}

func (d *Dispatcher) reportOnce(id string, end feedback.Event) {
	const remembered = 1000
	d.ended.Lock()
	defer d.ended.Unlock()
	if told, this := d.ended.told, (endOf{id, end.Time.UnixMilli()}); !slices.Contains(told, this) {
		d.ended.told = append(told[max(len(told)-remembered, 0):], this)
		d.Report(end)
	}
}

func answersToTyped(dispatch *feedback.Dispatch, settled []*feedback.Item) (answers []string) {
	for _, item := range settled {
		if claim, _ := dispatch.Claim(item.ID); item.Source == feedback.Typed && item.Status != feedback.New && claim.Reply != "" && dispatch.Outcome == feedback.Completed {
			answers = append(answers, claim.Reply)
		}
	}
	return answers
}

// announceRefusals alerts for what the agent left as it was and somebody would wait for in vain:
// a person's request, a red check or a conflict.
func announceRefusals(state *feedback.State, settled []*feedback.Item, now time.Time) {
	refused := slices.DeleteFunc(slices.Clone(settled), func(item *feedback.Item) bool {
		return item.Status != feedback.Declined || !item.Personal() && !item.Repair()
	})
	if len(refused) > 0 {
		state.Announce(feedback.Alert{
			Time: now, Intent: string(intents.EscalateGuidance), Message: "the agent declined " + feedback.Count(len(refused), "item"),
			Next: "reviewloop review approve " + refused[0].Exact() + " --note TEXT",
		}, refused)
	}
}

// keepUnpushed saves work that did not reach the remote, and says where, as the end of a sentence.
func (s *settling) keepUnpushed(ctx context.Context, ending feedback.Ending) string {
	idle := ending.Outcome == feedback.Completed && s.dispatch.Commit == ""
	if ending.Proof != "" || idle || s.dispatch.Result == nil || s.dispatch.Undoes != "" {
		return ""
	}
	tree := s.tree()
	ref, err := tree.Rescue(ctx, s.dispatch.ID, s.dispatch.Base)
	switch {
	case err != nil:
		return "; the worktree is left as it is: " + s.oneLine(err.Error())
	case ref == "":
		return ""
	}
	kept := fmt.Sprintf("; the work is kept as %s in %s", ref, tree.GitDir())
	if tree.UserDir != "" && !tree.StandsAt(ctx, s.dispatch.Base) {
		kept += "; it is also still in your checkout, which may hold edits of yours and was not rolled back"
	}
	return kept
}

func summarize(dispatch *feedback.Dispatch, ending feedback.Ending, settled []*feedback.Item) string {
	switch ending.Outcome {
	case feedback.Completed:
	case feedback.Failed:
		return "failed: " + ending.Reason
	default:
		return ending.Reason
	}
	var parts []string
	switch {
	case dispatch.Undoes != "":
		parts = append(parts, "reverted the fix in "+feedback.ShortCommit(ending.Proof))
	case ending.Proof != "":
		parts = append(parts, "pushed "+feedback.ShortCommit(ending.Proof))
	}
	for _, status := range []feedback.Status{feedback.Addressed, feedback.Answered, feedback.Declined, feedback.Held, feedback.New} {
		alike := slices.DeleteFunc(slices.Clone(settled), func(item *feedback.Item) bool { return item.Status != status })
		switch count := feedback.Count(len(alike), "item"); {
		case len(alike) == 0:
		case status == feedback.New:
			parts = append(parts, count+" to be tried again ("+alike[0].Reason+")")
		default:
			parts = append(parts, count+" "+string(status))
		}
	}
	if len(settled) == 0 && dispatch.Undoes == "" {
		parts = append(parts, "its feedback changed meanwhile")
	}
	return strings.Join(parts, ", ")
}

// Replies returns what to write on GitHub about the items that the run's last dispatch settled.
func Replies(p *policy.Policy, state *feedback.State, settled []*feedback.Item, secrets []string, now time.Time) []feedback.Write {
	dispatch, settings, review := state.LastDispatch(), p.For(state.Run.PR.Repo).ReviewFeedback, screen.For(p, state, now).Review
	answers := prompt.Answers{
		DispatchID: dispatch.ID, PR: state.Run.PR, Viewer: state.Run.Viewer, Reported: dispatch.Result.Report != nil,
		Reply: settings.Reply, Resolve: settings.Resolve, Rerequest: settings.RerequestReview, Secrets: secrets,
		Changes: dispatch.Inspection, StillOpen: map[string]bool{}, Opener: map[string]feedback.Actor{},
	}
	for _, item := range settled {
		claim, _ := dispatch.Claim(item.ID)
		answers.StillOpen[item.ThreadID] = review.IsOpen(item.ThreadID)
		answers.Items = append(answers.Items, prompt.Answer{Item: *item, Text: claim.Reply})
	}
	for _, item := range state.Items {
		if item.ThreadID != "" && item.SourceID == item.ThreadRoot {
			answers.Opener[item.ThreadID] = item.Author
		}
	}
	return prompt.Replies(answers)
}
