package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

func taskName(run feedback.Run) string { return run.PR.Repo + ":" + run.PR.Branch }

// findTask returns the run that owner/repo:branch, repo:branch, a run id or a URL names.
func (n *Notices) findTask(ctx context.Context, name string) (*feedback.State, error) {
	if _, err := feedback.ParseRef(name); err == nil {
		return n.core.FindRun(ctx, name)
	}
	runs, err := n.core.Store.Runs(ctx)
	if err != nil {
		return nil, err
	}
	run, err := pickTask(runs, strings.TrimSpace(name))
	if err != nil {
		return nil, err
	}
	return n.core.Store.State(ctx, run.Key)
}

// pickTask prefers watched runs, since a branch outlives its closed pull requests.
func pickTask(runs []feedback.Run, name string) (feedback.Run, error) {
	repo, branch, _ := strings.Cut(name, ":")
	var watched, others []feedback.Run
	for _, run := range runs {
		_, short, _ := strings.Cut(run.PR.Repo, "/")
		switch {
		case run.PR.Branch != branch || !strings.EqualFold(repo, run.PR.Repo) && !strings.EqualFold(repo, short):
		case run.Watched():
			watched = append(watched, run)
		default:
			others = append(others, run)
		}
	}
	switch {
	case len(watched) == 1:
		return watched[0], nil
	case len(watched) > 1:
		var ids []string
		for _, run := range watched {
			ids = append(ids, run.ID())
		}
		return feedback.Run{}, core.Unfit{Err: fmt.Errorf("%q fits several runs; name one of %s", name, strings.Join(ids, ", "))}
	case len(others) > 0:
		return others[len(others)-1], nil
	}
	return feedback.Run{}, core.Unknown{Err: fmt.Errorf("there is no task %.200q; name one as owner/repo:branch or owner/repo#12, or add it with `reviewloop track`", name)}
}

// Task describes a pull request to the extension. For an unknown one, the pointers are nil.
type Task struct {
	Name     *string `json:"name"`
	Run      *string `json:"run"`
	TaskType *string `json:"task_type"`
	IsDraft  *bool   `json:"is_draft"`
	Ticket   *string `json:"ticket"`
	// State is unwatched, blocked, working, looking, waiting, held or idle, and Message says it in words.
	State    *string                 `json:"state"`
	Message  *string                 `json:"message"`
	Feedback map[feedback.Status]int `json:"feedback"`
}

// Describe says what the store knows of the pull request at a URL. It does not ask GitHub.
func (n *Notices) Describe(ctx context.Context, url string) (Task, error) {
	state, err := n.core.FindRun(ctx, url)
	if errors.As(err, &core.Unknown{}) || errors.As(err, &core.BadInput{}) {
		return Task{}, nil
	}
	if err != nil {
		return Task{}, err
	}
	refusal, err := n.core.RefusalOfOrder(ctx, state)
	if err != nil {
		return Task{}, err
	}
	run, notice := state.Run, n.of(state.Run.Key).report()
	readAt, err := n.core.Store.ReadAt(ctx, run.Key)
	if err != nil {
		return Task{}, err
	}
	if readAt.After(notice.failedAt) {
		notice.failure = "" // A later sync got through, so the items tell the story now.
	}
	word, message := n.summarize(state, refusal, notice)
	task := Task{
		Name: new(taskName(run)), Run: new(run.ID()), TaskType: nilIfEmpty(run.TaskType), IsDraft: &run.PR.Draft, Ticket: nilIfEmpty(run.Ticket()),
		State: &word, Message: &message, Feedback: map[feedback.Status]int{},
	}
	for _, status := range feedback.Statuses {
		task.Feedback[status] = len(state.With(status))
	}
	return task, nil
}

func nilIfEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// summarize picks the one thing that the user most needs to know about a task.
func (n *Notices) summarize(state *feedback.State, refusal *decide.Refusal, notice noticeProgress) (word, message string) {
	waiting, held := state.With(feedback.New), len(state.With(feedback.Held))
	items := feedback.Count(len(waiting), "item")
	switch {
	case refusal != nil && refusal.Limit == decide.Unwatched:
		return "unwatched", refusal.Error()
	case refusal != nil && !refusal.Transient():
		return "blocked", refusal.Error()
	case state.Unsettled() != nil:
		message = "the agent is at work on " + feedback.Count(len(state.Unsettled().Batch), "item")
		if len(waiting) > 0 {
			message += fmt.Sprintf(", with %d more waiting", len(waiting))
		}
		return "working", message
	case notice.sending && len(waiting) > 0 && refusal != nil:
		return "working", "waiting for a free agent: " + refusal.Reason
	case notice.sending && len(waiting) > 0:
		return "working", "sending " + items + " to the agent"
	case notice.failure != "" || len(waiting) > 0 && state.Run.Obstacle.Reason != "":
		return "blocked", "not sent: " + cmp.Or(notice.failure, state.Run.Obstacle.Reason)
	case slices.ContainsFunc(waiting, func(item *feedback.Item) bool { return item.Attempts > 0 }):
		return "waiting", items + " waiting after a failed attempt; see: reviewloop logs " + state.Run.ID()
	case len(waiting) > 0:
		return "waiting", items + " waiting to be sent"
	case notice.looking:
		return "looking", "looking for new comments"
	case held > 0:
		return "held", feedback.Count(held, "item") + " held for you; run: " + n.core.WithPolicy("reviewloop review triage")
	}
	return "idle", "nothing is waiting"
}
