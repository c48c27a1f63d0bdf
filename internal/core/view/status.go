// Package view gathers what is shown of a home, for the commands, the page and the API alike. It gives no orders.
package view

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/step/decide"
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
	// Needs holds all that waits for the user, the most urgent first.
	Needs []Need `json:"-"`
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
	// UnknownCosts counts the dispatches that SpentUSD lacks, since their agent reported no cost.
	UnknownCosts int `json:"unknown_costs"`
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

	// WhyAssist is set if auto_when keeps the run in assist mode.
	WhyAssist string `json:"why_assist,omitempty"`

	Intent string `json:"intent"`
	Reason string `json:"reason"`
	// Until is when the gate's refusal ends by itself.
	Until    time.Time `json:"until,omitzero"`
	Next     string    `json:"next"`
	NeedsYou bool      `json:"needs_you"`
	// Needs holds all that it needs of the user, the most urgent first.
	Needs    []Need                  `json:"needs"`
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
	// UnknownCosts counts the dispatches that CostUSD lacks.
	UnknownCosts int `json:"unknown_costs"`
	// Costs divides Tokens and CostUSD by agent.
	Costs map[string]feedback.Cost `json:"costs,omitempty"`
}

// reading is what all runs are shown against.
type reading struct {
	*core.Core
	policy    *policy.Policy
	now       time.Time
	usage     feedback.Usage
	ledger    *decide.Ledger
	lastSync  time.Time
	problems  []problem
	questions []questions.Question
	// agentChecks spares each run a search for the same program.
	agentChecks map[agentPlace]error
}

func newReading(ctx context.Context, c *core.Core) (*reading, error) {
	r := &reading{Core: c, policy: c.Policy(), now: c.Now(), agentChecks: map[agentPlace]error{}}
	usage, usageErr := c.Store.Usage(ctx, decide.Horizon(r.policy, r.now))
	vitals, vitalsErr := poll.Health(ctx, c.Store)
	problems, problemsErr := readProblems(ctx, c, usage.AgentPauses)
	r.usage, r.ledger, r.lastSync = usage, decide.NewLedger(r.policy, usage, r.now), vitals.LastGood
	r.questions, r.problems = readQuestions(ctx, c)
	r.problems = append(problems, r.problems...)
	return r, cmp.Or(usageErr, vitalsErr, problemsErr)
}

// ReadStatus reads the state of the home from the store alone.
func ReadStatus(ctx context.Context, c *core.Core) (Status, error) {
	r, err := newReading(ctx, c)
	if err != nil {
		return Status{}, err
	}
	status, _, err := r.status(ctx)
	return status, err
}

// status also returns the summary of each of its runs.
func (r *reading) status(ctx context.Context) (Status, []store.Summary, error) {
	summaries, summariesErr := r.Store.Summaries(ctx)
	quota, quotaErr := r.GitHub.Quota(ctx)
	if err := cmp.Or(summariesErr, quotaErr); err != nil {
		return Status{}, nil, err
	}
	p, ledger, shared := r.policy, r.ledger, r.policy.GitPR.ReviewFeedback
	status := Status{
		Mode: shared.Mode, OperatorRunning: r.OperatorRunning(), LastSync: r.lastSync, Quota: quota, Problems: []string{}, Questions: r.questions,
		Limits: Limits{
			Cap: shared.AutoDispatchCapPerInterval, CapUsed: ledger.InWindow(), Interval: decide.Span(shared.DispatchInterval),
			MaxConcurrent: p.Agent.MaxConcurrent, Working: ledger.Working(),
			BudgetUSD: p.Agent.DailyBudgetUSD, SpentUSD: ledger.Spent, UnknownCosts: ledger.UnknownCosts,
		},
	}
	for _, problem := range r.problems {
		status.Problems = append(status.Problems, strings.TrimPrefix(problem.run+": "+problem.message, ": "))
	}
	if pause := decide.PauseOfAll(p, r.usage, r.now); pause.Active(r.now) {
		status.Pause = &pause
	}
	for _, name := range p.AgentNames() {
		agent := AgentStatus{Name: name, SpentUSD: ledger.SpentBy[name]}
		if pause := r.usage.AgentPauses[name]; pause.Active(r.now) {
			agent.Pause = &pause
		}
		status.Agents = append(status.Agents, agent)
	}
	summaries = slices.DeleteFunc(summaries, func(s store.Summary) bool { return !s.Run.Watched() && s.Unsettled() == nil })
	status.Runs = make([]RunStatus, len(summaries))
	stray := r.questions
	for i, summary := range summaries {
		status.Runs[i] = r.runStatus(ctx, summary)
		_, stray = splitQuestions(stray, status.Runs[i].ID)
	}
	status.Needs = allNeeds(status, r.problems, stray, r.WithPolicy)
	if !status.OperatorRunning {
		return status, summaries, nil
	}
	file, mode, err := r.OperatorPolicy(ctx)
	status.OperatorPolicy, status.Mode = file, cmp.Or(mode, status.Mode)
	return status, summaries, err
}

func (r *reading) runStatus(ctx context.Context, summary store.Summary) RunStatus {
	run, decision, work := summary.Run, summary.Decision, summary.Unsettled()
	status := RunStatus{
		ID: run.ID(), URL: run.PR.URL, Title: run.PR.Title, Ticket: run.Ticket(), TaskType: run.TaskType, Worktree: run.Worktree,
		Complete: work == nil, Paused: run.Pause.Active(r.now),
		Agent: summary.LastAgent(), Session: run.Sessions[cmp.Or(summary.LastAgent(), policy.DefaultAgent)].ID,
		Intent: cmp.Or(decision.Intent, string(intents.Noop)), Reason: cmp.Or(decision.Reason, "not decided yet"), Until: decision.Until, Next: r.WithPolicy(decision.Next),
		Feedback:       make(map[feedback.Status]int, len(feedback.Statuses)),
		DispatchesLeft: max(r.policy.For(run.PR.Repo).ReviewFeedback.MaxDispatchesPerDay-r.ledger.Today(run.Key), 0),
	}
	for _, name := range feedback.Statuses {
		status.Feedback[name] = summary.Counts[name]
	}
	if work != nil && work.Stage == feedback.Awaiting {
		status.Holds = work.Holds
	}
	if work != nil && work.PushWaits() { // That can begin and end between two decisions.
		status.Reason = work.Doing()
	}
	if r.policy.AutoWhen(run.PR.Repo) != nil {
		status.WhyAssist = decide.For(r.policy, summary.State, r.now).AutoWhen().WhyAssist()
	}
	asked, _ := splitQuestions(r.questions, status.ID)
	status.Needs = needsOf(summary, asked, r.WithPolicy)
	status.NeedsYou = len(status.Needs) > 0
	if run.Worktree == "" && run.HasFiles {
		if tree := r.Dispatcher.LocalTree(run, ""); tree.Exists() { // Workers' jobs need none.
			status.Worktree = tree.Dir()
		}
	}
	for _, dispatch := range summary.Dispatches {
		status.LastDispatch = cmp.Or(dispatch.Reason, dispatch.Stuck.Reason)
		status.Costs = feedback.AddCost(status.Costs, dispatch)
		if result := dispatch.Result; result != nil {
			status.Tokens, status.CostUSD = status.Tokens+result.Tokens, status.CostUSD+result.CostUSD
			if result.CostUSD == 0 && dispatch.Undoes == "" && dispatch.Counts() {
				status.UnknownCosts++
			}
		}
	}
	status.LastDispatch = cmp.Or(jobNews(ctx, r.Core, work), status.LastDispatch)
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
