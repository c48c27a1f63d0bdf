package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) statusCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what needs you, and where each run stands",
		Long:  "Show what needs you, and then each run's feedback. It reads what is stored, and does not ask GitHub.",
		Example: `  reviewloop status
  reviewloop status --json | jq '.runs[] | select(.needs_you) | .id'`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.with(command.Context(), core.Options{}, func(c *core.Core) error {
				status, err := view.ReadStatus(command.Context(), c)
				switch {
				case err != nil:
					return err
				case asJSON:
					return a.printJSON(status)
				}
				page := statusPage{style: a.style, now: a.now(), suggest: a.suggest}
				page.needsYou(status.Needs)
				page.feedback(status)
				page.operator(status)
				page.agents(status.Agents)
				_, err = fmt.Fprint(a.stdout, page.String())
				return err
			})
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

type statusPage struct {
	strings.Builder
	style   safetext.Style
	now     time.Time
	suggest func(command string) string
}

func (p *statusPage) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// plain keeps a reason, which may quote others, on its line.
func plain(text string) string { return safetext.Line(text, 10*lineWidth) }

func (p *statusPage) needsYou(needs []view.Need) {
	if len(needs) == 0 {
		p.line("Nothing needs you.\n")
		return
	}
	p.line("%s", p.style.Bold("Needs you:"))
	for _, need := range needs {
		switch need.Kind {
		case view.NeedAnswer:
			p.line("  %s: “%s”", questionHeading(*need.Question, p.style, p.now), safetext.Line(need.Question.Text, lineWidth))
		case view.NeedRepair:
			p.line("  %s", p.style.Red(plain(need.What)))
		case view.NeedResume:
			p.line("  %s", p.style.Yellow(p.pause(need)))
		default:
			p.line("  %s  %s", p.style.Bold(need.Run), p.reason(need.What, need.Until))
		}
		p.line("    Next: %s", plain(need.Next))
	}
	p.line("")
}

func (p *statusPage) pause(need view.Need) string {
	words := decide.Refusal{Reason: plain(need.What), Until: need.Until}.Timed(p.now)
	if need.PausesAll {
		return safetext.Sentence(words)
	}
	return words
}

func (p *statusPage) lasting(until time.Time) string {
	if !until.After(p.now) {
		return ""
	}
	return " for another " + decide.Span(until.Sub(p.now).Round(time.Second))
}

func (p *statusPage) reason(reason string, until time.Time) string {
	return decide.Refusal{Limit: decide.Cap, Reason: plain(reason), Until: until}.Timed(p.now)
}

func (p *statusPage) feedback(status view.Status) {
	p.line("%s", p.style.Bold("Review Feedback:"))
	total, quiet := map[feedback.Status]int{}, 0
	for _, run := range status.Runs {
		items := 0
		for name, count := range run.Feedback {
			total[name], items = total[name]+count, items+count
		}
		if items == 0 && !run.Paused {
			quiet++
			continue
		}
		p.run(run, status)
	}
	switch {
	case len(status.Runs) == 0:
		p.line("  No pull request is watched yet.\n    Next: %s", p.suggest("reviewloop review sync"))
	case quiet > 0:
		p.line("  %s with no feedback", feedback.Count(quiet, "run"))
	}
	if len(status.Runs)-quiet > 1 {
		p.line("  In all: %s", counts(total))
	}
	p.line("")
}

func (p *statusPage) run(run view.RunStatus, status view.Status) {
	facts := []string{counts(run.Feedback)}
	if run.Ticket != "" {
		facts = append(facts, plain(run.Ticket))
	}
	if run.Paused {
		facts = append(facts, "paused")
	}
	named := len(status.Agents) > 1 || run.Agent != policy.DefaultAgent
	if named && run.Agent != "" {
		facts = append(facts, "agent "+run.Agent)
	}
	if run.CostUSD > 0 {
		facts = append(facts, feedback.Spending(run.CostUSD, run.UnknownCosts > 0)+costsByAgent(run.Costs))
	}
	if run.Tokens > 0 {
		facts = append(facts, feedback.Count(int(run.Tokens), "token"))
	}
	if run.WhyAssist != "" {
		facts = append(facts, "in assist by auto_when")
	} else if status.Mode == policy.Auto && run.LastDispatch != "" {
		facts = append(facts, feedback.Count(run.DispatchesLeft, "dispatch")+" left today")
	}
	p.line("  %s  %s", p.style.Bold(run.ID), strings.Join(facts, " · "))
	if !run.NeedsYou && run.Feedback[feedback.New]+run.Feedback[feedback.Queued] > 0 {
		p.line("    %s", p.reason(run.Reason, run.Until))
		if run.Next != "" {
			p.line("    Next: %s", run.Next)
		}
	}
	if run.LastDispatch != "" {
		p.line("    %s", p.style.Dim("Last dispatch: "+plain(run.LastDispatch)))
	}
}

// costsByAgent is empty unless there are several agents.
func costsByAgent(costs map[string]feedback.Cost) string {
	if len(costs) < 2 {
		return ""
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(costs)) {
		parts = append(parts, name+" "+feedback.Spending(costs[name].USD, costs[name].USD == 0))
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func (p *statusPage) agents(agents []view.AgentStatus) {
	if len(agents) < 2 {
		return
	}
	var parts []string
	for _, agent := range agents {
		part := agent.Name
		if agent.SpentUSD > 0 {
			part += fmt.Sprintf(" $%.2f", agent.SpentUSD)
		}
		if agent.Pause != nil {
			part += " (paused" + p.lasting(agent.Pause.Until) + ")"
		}
		parts = append(parts, part)
	}
	p.line("Agents:    %s", strings.Join(parts, " · "))
}

func (p *statusPage) operator(status view.Status) {
	running, synced := "running", "never"
	if !status.OperatorRunning {
		running = "not running; start it with: " + p.suggest("reviewloop operator")
	}
	if status.OperatorPolicy != "" {
		running += " with --policy " + plain(status.OperatorPolicy) + "; give this command the same, to see its limits"
	}
	if !status.LastSync.IsZero() {
		synced = decide.Span(p.now.Sub(status.LastSync).Round(time.Second)) + " ago"
	}
	p.line("Operator:  %s mode, %s", status.Mode, running)
	p.line("Last sync: %s", synced)
	if rest, graphQL := status.Quota.REST, status.Quota.GraphQL; rest.Limit+graphQL.Limit > 0 {
		p.line("Quota:     %d of %d REST requests and %d of %d GraphQL points left", rest.Remaining, rest.Limit, graphQL.Remaining, graphQL.Limit)
	}
	limits := status.Limits
	if status.Mode == policy.Auto {
		p.line("Cap:       %d of %d used in the last %s; %d of %d agents at work", limits.CapUsed, limits.Cap, limits.Interval, limits.Working, limits.MaxConcurrent)
	}
	switch spent := feedback.Spending(limits.SpentUSD, limits.UnknownCosts > 0); {
	case limits.BudgetUSD > 0 && limits.UnknownCosts > 0:
		p.line("Cost:      %s in the last 24 hours; the budget of $%.2f does not count %s with no reported cost", spent, limits.BudgetUSD, feedback.Count(limits.UnknownCosts, "dispatch"))
	case limits.BudgetUSD > 0:
		p.line("Cost:      $%.2f in the last 24 hours; $%.2f of $%.2f left", limits.SpentUSD, max(limits.BudgetUSD-limits.SpentUSD, 0), limits.BudgetUSD)
	case limits.SpentUSD > 0:
		p.line("Cost:      %s in the last 24 hours", spent)
	}
}
