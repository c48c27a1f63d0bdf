package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/rules"
)

func (a *app) explainCommand() *cobra.Command {
	var asJSON bool
	command := a.runCommand(&cobra.Command{
		Use:   "explain [RUN]",
		Short: "Say why a run is, or is not, being acted on",
		Long: `Show a run's last decision: the verdict, what the run waits for, each rule with the values that
it read, the gate's answer, which agent is next, what the guards said of the last fix, and how
each item was screened.
It reads what is stored, and does not ask GitHub.`,
		Example: `  reviewloop explain acme/web#12
  reviewloop explain acme/web#12 --json | jq '.waits'`,
	}, core.Options{}, func(ctx context.Context, c *core.Core, state *feedback.State) error {
		explanation, err := view.Explain(ctx, c, state.Run.Key)
		switch {
		case err != nil:
			return err
		case asJSON:
			return a.printJSON(explanation)
		}
		a.printVerdict(explanation)
		a.printMode(explanation)
		a.printRules(explanation.Rules)
		a.printf("\n%s %s\n", a.style.Bold("Gate:"), plain(explanation.Gate.Answer))
		a.printAgent(explanation)
		a.printGuards(explanation)
		a.printScreenings(explanation.Items)
		a.printStanding(explanation)
		return nil
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}

func (a *app) printVerdict(e view.Explanation) {
	a.printf("%s  %s: %s\n", a.style.Bold(e.Run), a.style.Bold(e.Intent), plain(e.Reason))
	for _, wait := range e.Waits {
		if wait.Reason != e.Reason {
			a.printf("  Waiting: %s\n", plain(wait.Reason))
		}
	}
	for _, problem := range e.Problems {
		a.printf("  %s\n", a.style.Red("Problem: "+plain(problem)))
	}
	if e.Next != "" {
		a.printf("  Next: %s\n", e.Next)
	}
	if !e.DecidedAt.IsZero() {
		a.printf("  Decided %s ago, in %s mode. A decision is stored only when it changes.\n", decide.Span(a.now().Sub(e.DecidedAt).Round(time.Second)), e.Mode)
	}
	if !e.SyncedAt.IsZero() {
		a.printf("  Its comments were last read from GitHub %s ago.\n", decide.Span(a.now().Sub(e.SyncedAt).Round(time.Second)))
	}
	for _, note := range e.Notes {
		a.printf("  %s\n", a.style.Yellow(plain(note)))
	}
}

func (a *app) printMode(e view.Explanation) {
	if condition := e.AutoWhen; condition != nil {
		a.printf("\n%s %s\n", a.style.Bold("Mode:"), e.Mode)
		a.printResult(condition.Name, false, condition.Result, e.Mode, condition.Error)
		a.printCondition(condition.Result, condition.When, condition.Values)
	}
}

func (a *app) printRules(explained []view.ExplainedRule) {
	if len(explained) > 0 {
		a.printf("\n%s\n", a.style.Bold("Rules:"))
	}
	for _, rule := range explained {
		a.printResult(rule.Name, rule.BuiltIn, rule.Result, rule.Intent, rule.Error)
		a.printCondition(rule.Result, rule.When, rule.Values)
	}
}

func (a *app) printAgent(e view.Explanation) {
	if e.Agent == "" {
		return
	}
	a.printf("\n%s %s %s\n", a.style.Bold("Agent:"), e.Agent, plain(e.AgentReason))
	for _, agent := range e.Agents {
		a.printResult(agent.Name, false, agent.Result, "takes the batch", agent.Error)
		a.printCondition(agent.Result, agent.When, agent.Values)
	}
}

func (a *app) printGuards(e view.Explanation) {
	if len(e.Guards) > 0 {
		a.printf("\n%s on the fix of dispatch %s, %s ago:\n", a.style.Bold("Guards"), e.InspectedDispatch, decide.Span(a.now().Sub(e.InspectedAt).Round(time.Second)))
	}
	for _, guard := range e.Guards {
		outcome := feedback.Hold{Reason: strings.TrimSuffix(guard.Action+": "+guard.Reason, ": "), Files: guard.Files, More: guard.More}
		a.printResult(guard.Name, guard.BuiltIn, guard.Result, outcome.String(), guard.Error)
		a.printCondition(guard.Result, guard.When, guard.Values)
	}
}

// printResult heads a rule or a guard. The outcome is what follows from a match.
func (a *app) printResult(name string, builtIn bool, result, outcome, failure string) {
	heading := fmt.Sprintf("%-9s  %s", result, plain(name))
	if builtIn {
		heading += " (built in)"
	}
	switch rules.Result(result) {
	case rules.Skipped, rules.Lifted:
		heading = a.style.Dim(heading)
	case rules.Matched:
		heading = a.style.Green(heading + " → " + plain(outcome))
	case rules.Failed:
		heading = a.style.Red(heading + ": " + plain(failure))
	case rules.Unmatched:
	}
	a.printf("  %s\n", heading)
}

func (a *app) printCondition(result, when string, values []view.FactValue) {
	if result == string(rules.Skipped) || result == string(rules.Lifted) {
		return
	}
	const indent, width = "             ", 110
	a.printf("%s%s\n", indent, a.style.Dim("when "+plain(when)))
	line := ""
	for _, value := range values {
		pair := plain(value.Fact + " = " + value.Value)
		if line != "" && len(indent+line+pair) > width {
			a.printf("%s%s\n", indent, strings.TrimSpace(line))
			line = ""
		}
		line += pair + ", "
	}
	if line != "" {
		a.printf("%s%s\n", indent, strings.TrimSuffix(line, ", "))
	}
}

func (a *app) printScreenings(items []view.ExplainedItem) {
	if len(items) == 0 {
		a.printf("\n%s none\n", a.style.Bold("Items:"))
		return
	}
	a.printf("\n%s\n", a.style.Bold("Items:"))
	for _, item := range items {
		a.printf("  %d  %s: %s\n", item.ID, a.style.Bold(string(item.Status)), plain(item.Reason))
		a.printf("     %s\n", a.style.Dim(plain(strings.TrimSpace(item.Author+" "+item.Place)+": "+item.Excerpt)))
		if label := item.Label; label != nil && label.Failure != "" {
			a.printf("     Label: none, since %s\n", plain(label.Failure))
		} else if label != nil {
			a.printf("     Label: %s (%.2f) %s\n", plain(label.Intent), label.Confidence, plain(label.Reason))
		}
	}
}

func (a *app) printStanding(e view.Explanation) {
	a.printf("\n%s", a.style.Bold("Checks:"))
	if len(e.Checks) == 0 {
		a.printf(" none seen")
	}
	for _, check := range e.Checks {
		a.printf("\n  %-7s  %s", check.State, plain(check.Name))
		if check.Note != "" {
			a.printf(" (%s)", check.Note)
		}
	}
	a.printf("\n%s %s\n", a.style.Bold("Merge:"), e.Mergeable)
}
