// Package view gathers what is shown of a home, for the commands, the page and the API alike. It gives no orders.
package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/classify/linear"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

// Status is the state of a home. The JSON names are those of `status --json`.
type Status struct {
	Mode            string `json:"mode"`
	OperatorRunning bool   `json:"operator_running"`
	// OperatorPolicy is set when the operator has another policy file than the command. Mode is then the operator's.
	OperatorPolicy string       `json:"operator_policy,omitempty"`
	LastSync       time.Time    `json:"last_sync,omitzero"`
	Quota          github.Quota `json:"quota"`
	Limits         Limits       `json:"limits"`
	// Pause is the pause of all dispatch, if there is one.
	Pause *feedback.Pause `json:"pause,omitempty"`
	// Agents holds the policy's agents, the default one first.
	Agents []AgentStatus `json:"agents"`
	// Problems holds what is wrong apart from any one run.
	Problems []string    `json:"problems"`
	Runs     []RunStatus `json:"runs"`
	// Questions holds what agents wait to hear from the user, oldest first.
	Questions []questions.Question `json:"questions"`
}

// AgentStatus is the state of one agent.
type AgentStatus struct {
	Name string `json:"name"`
	// Pause is set while it cannot work.
	Pause *feedback.Pause `json:"pause,omitempty"`
	// SpentUSD is its part of Limits.SpentUSD.
	SpentUSD float64 `json:"spent_usd"`
}

// Limits is how much is used of the limits that all runs share.
type Limits struct {
	Cap           int     `json:"cap"`
	CapUsed       int     `json:"cap_used"`
	Interval      string  `json:"dispatch_interval"`
	MaxConcurrent int     `json:"max_concurrent"`
	Working       int     `json:"working"`
	BudgetUSD     float64 `json:"daily_budget_usd"`
	SpentUSD      float64 `json:"spent_usd"`
}

// RunStatus is the state of one run.
type RunStatus struct {
	ID       string `json:"id"`
	URL      string `json:"url"`
	Title    string `json:"title"`
	Ticket   string `json:"ticket"`
	TaskType string `json:"task_type"`
	// Worktree is empty until the run has one.
	Worktree string `json:"worktree"`
	Complete bool   `json:"complete"`
	Paused   bool   `json:"paused"`

	Intent string `json:"intent"`
	Reason string `json:"reason"`
	// Until is when the gate's refusal ends by itself.
	Until    time.Time               `json:"until,omitzero"`
	Next     string                  `json:"next"`
	NeedsYou bool                    `json:"needs_you"`
	Feedback map[feedback.Status]int `json:"feedback"`

	// Holds says why the agent's work waits for you, while it does.
	Holds []feedback.Hold `json:"holds,omitempty"`
	// LastDispatch says how the last one ended, or why it has not.
	LastDispatch   string `json:"last_dispatch"`
	DispatchesLeft int    `json:"dispatches_left_today"`
	// Agent is that of the last dispatch, and Session its session. Before the first, Session is the default agent's.
	Agent   string  `json:"agent"`
	Session string  `json:"session"`
	Tokens  int64   `json:"tokens"`
	CostUSD float64 `json:"cost_usd"`
	// Costs divides Tokens and CostUSD by agent.
	Costs map[string]feedback.Cost `json:"costs,omitempty"`
}

// ReadStatus reads the state of the home from the store alone.
func ReadStatus(ctx context.Context, c *core.Core) (Status, error) {
	p, now := c.Policy(), c.Now()
	summaries, summariesErr := c.Store.Summaries(ctx)
	usage, usageErr := c.Store.Usage(ctx, decide.Horizon(p, now))
	vitals, vitalsErr := poll.Health(ctx, c.Store)
	quota, quotaErr := c.GitHub.Quota(ctx)
	problems, problemsErr := readProblems(ctx, c, usage.AgentPauses)
	if err := cmp.Or(summariesErr, usageErr, vitalsErr, quotaErr, problemsErr); err != nil {
		return Status{}, err
	}
	ledger, shared := decide.NewLedger(p, usage, now), p.GitPR.ReviewFeedback
	status := Status{
		Mode: shared.Mode, OperatorRunning: c.OperatorRunning(), LastSync: vitals.LastGood, Quota: quota, Problems: problems, Runs: []RunStatus{},
		Limits: Limits{
			Cap: shared.AutoDispatchCapPerInterval, CapUsed: ledger.InWindow(), Interval: decide.Span(shared.DispatchInterval),
			MaxConcurrent: p.Agent.MaxConcurrent, Working: ledger.Working(), BudgetUSD: p.Agent.DailyBudgetUSD, SpentUSD: ledger.Spent,
		},
	}
	if pause := decide.PauseOfAll(p, usage, now); pause.Active(now) {
		status.Pause = &pause
	}
	for _, name := range p.AgentNames() {
		agent := AgentStatus{Name: name, SpentUSD: ledger.SpentBy[name]}
		if pause := usage.AgentPauses[name]; pause.Active(now) {
			agent.Pause = &pause
		}
		status.Agents = append(status.Agents, agent)
	}
	for _, summary := range summaries {
		if summary.Run.Watched() || summary.Unsettled() != nil {
			run := runStatus(c, summary, now)
			run.LastDispatch = cmp.Or(jobNews(ctx, c, summary.Unsettled()), run.LastDispatch)
			run.DispatchesLeft = max(p.For(summary.Run.PR.Repo).ReviewFeedback.MaxDispatchesPerDay-ledger.Today(summary.Run.Key), 0)
			status.Runs = append(status.Runs, run)
		}
	}
	addQuestions(ctx, c, &status)
	if !status.OperatorRunning {
		return status, nil
	}
	file, mode, err := c.OperatorPolicy(ctx)
	status.OperatorPolicy, status.Mode = file, cmp.Or(mode, status.Mode)
	return status, err
}

func runStatus(c *core.Core, summary store.Summary, now time.Time) RunStatus {
	run, decision := summary.Run, summary.Decision
	status := RunStatus{
		ID: run.ID(), URL: run.PR.URL, Title: run.PR.Title, Ticket: run.Ticket(), TaskType: run.TaskType, Worktree: run.Worktree,
		Complete: summary.Unsettled() == nil, Paused: run.Pause.Active(now),
		Agent: summary.LastAgent(), Session: run.Sessions[cmp.Or(summary.LastAgent(), policy.DefaultAgent)].ID,
		Intent: cmp.Or(decision.Intent, string(intents.Noop)), Reason: cmp.Or(decision.Reason, "not decided yet"), Until: decision.Until, Next: c.WithPolicy(decision.Next),
		Feedback: make(map[feedback.Status]int, len(feedback.Statuses)),
	}
	for _, name := range feedback.Statuses {
		status.Feedback[name] = summary.Counts[name]
	}
	if d := summary.Unsettled(); d != nil && d.Stage == feedback.Awaiting {
		status.Holds = d.Holds
	}
	automatic := decision.Gate != ""
	status.NeedsYou = status.Intent != string(intents.Noop) && !automatic || summary.Counts[feedback.Held] > 0
	if run.Worktree == "" && run.HasFiles {
		if tree := c.Dispatcher.LocalTree(run, ""); tree.Exists() { // Workers' jobs need none.
			status.Worktree = tree.Dir()
		}
	}
	for _, dispatch := range summary.Dispatches {
		status.LastDispatch = cmp.Or(dispatch.Reason, dispatch.Stuck.Reason)
		status.Costs = feedback.AddCost(status.Costs, dispatch)
		if dispatch.Result != nil {
			status.Tokens += dispatch.Result.Tokens
			status.CostUSD += dispatch.Result.CostUSD
		}
	}
	return status
}

// jobNews says what the store does not about a job: which worker has it, or that it has ended while no operator ran or the disk was full.
func jobNews(ctx context.Context, c *core.Core, d *feedback.Dispatch) string {
	if d == nil || d.Job == "" {
		return ""
	}
	result, whereabouts := c.Runner.StoredStatus(ctx, d.Job)
	if result == nil {
		return cmp.Or(d.Stuck.Reason, whereabouts)
	}
	return "has ended (" + cmp.Or(result.Failure, "without a failure") + ") and is not settled yet; `reviewloop review sync` settles it, or says why it cannot"
}

// modelMended reports whether a model's failure is known to be over before the next comment shows it.
func modelMended(c *core.Core) bool {
	llm := c.Policy().Operator.LLM
	if llm.Mode == policy.Off || !llm.BuiltIn() {
		return llm.Mode == policy.Off
	}
	_, _, err := linear.Load(c.Home.Weights())
	return err == nil
}

func readProblems(ctx context.Context, c *core.Core, pauses map[string]feedback.Pause) ([]string, error) {
	problems := []string{}
	actives, err := c.Store.ActiveAlerts(ctx, "")
	for _, active := range actives {
		obsolete := active.Cause == classify.FailureCause && modelMended(c)
		if agent, limited := strings.CutPrefix(active.Cause, dispatch.LimitCause); limited {
			names := c.Policy().AgentNames()
			obsolete = !slices.Contains(names, agent)
			// The alert said who carried on then, and outlasts the pause of an agent that gets no more work.
			if pause := pauses[agent]; len(names) > 1 {
				obsolete, active.Message = obsolete || !pause.Active(c.Now()), "the agent "+agent+" is paused: "+pause.Reason
			}
		}
		if !obsolete && !strings.HasPrefix(active.Cause, store.NoticePrefix) {
			problems = append(problems, active.Message)
		}
	}
	for _, lane := range []store.Lane{store.Slack, store.Command, store.GitHub} {
		entries, waitingErr := c.Store.Waiting(ctx, lane)
		err = cmp.Or(err, waitingErr)
		if at := slices.IndexFunc(entries, func(e store.Entry) bool { return e.Error != "" }); at >= 0 {
			problems = append(problems, fmt.Sprintf("%s to %s not yet delivered: %s", feedback.Count(len(entries), "message"), lane, entries[at].Error))
		}
	}
	return problems, err
}

// List returns items by id: those of one run, or with a nil run those of every
// run but the ones that are no longer wanted. An empty status stands for all.
func List(ctx context.Context, c *core.Core, run *feedback.Run, status feedback.Status) ([]feedback.Listed, error) {
	runs, err := c.Store.Runs(ctx)
	if err != nil {
		return nil, err
	}
	var keys []int64
	for _, other := range runs {
		wanted := other.Tracking == feedback.Discovered || other.Tracking == feedback.Tracked
		if run == nil && wanted || run != nil && run.Key == other.Key {
			keys = append(keys, other.Key)
		}
	}
	states, err := c.Store.Items(ctx, keys)
	listed := []feedback.Listed{}
	for _, state := range states {
		for _, item := range state.Items {
			if status == "" || item.Status == status {
				listed = append(listed, item.Listed(state.Run.ID()))
			}
		}
	}
	slices.SortFunc(listed, func(a, b feedback.Listed) int { return cmp.Compare(a.ID, b.ID) })
	return listed, err
}
