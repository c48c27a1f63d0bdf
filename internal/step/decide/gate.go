package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
)

// Limit names the check of the gate that refused a dispatch.
type Limit string

// The gate's checks.
const (
	Unwatched   Limit = "unwatched"
	Mode        Limit = "mode"
	Paused      Limit = "paused"
	Busy        Limit = "busy"
	Untrusted   Limit = "untrusted"
	Rounds      Limit = "rounds"
	Daily       Limit = "daily"
	Budget      Limit = "budget"
	Obstacle    Limit = "obstacle"
	Stuck       Limit = "stuck"
	Outage      Limit = "outage"
	NothingDue  Limit = "nothing due"
	Cap         Limit = "cap"
	Concurrency Limit = "concurrency"
)

// AwaitsPublish is the Cause of a run that is Paused by work that waits for a person.
const AwaitsPublish feedback.Cause = "publish"

// Refusal is the gate's no.
type Refusal struct {
	Limit Limit
	// Cause tells apart the refusals that share a Limit.
	Cause  feedback.Cause
	Reason string
	// Until is when it ends, if it ends by itself. Next is the command that gets past it, if any.
	Until time.Time
	Next  string
	// Control is the page's way past it, if the page has one.
	Control string
}

func (r *Refusal) Error() string {
	if r.Next == "" {
		return r.Reason
	}
	return r.Reason + "; run: " + r.Next
}

// OnPage is the refusal as the page says it.
func (r *Refusal) OnPage() string {
	if r.Control == "" {
		return r.Error()
	}
	return r.Reason + "; " + r.Control
}

// Transient reports whether an order can wait the refusal out.
func (r *Refusal) Transient() bool { return r.Limit == Busy || r.Limit == Concurrency }

// Admit is the gate for an automatic dispatch. No rule can override it.
func (r *Run) Admit(ledger *Ledger) *Refusal {
	return cmp.Or(r.unwatched(), r.assistOnly(), r.paused(ledger), r.busy(), r.exhausted(ledger), r.overBudget(ledger),
		r.obstructedNow(), r.nothingDue(), r.Choice.Refusal, r.capped(ledger), r.crowded(ledger))
}

// RefusalOfOrder is AdmitOrder, or else that no agent is free for the new items.
func (r *Run) RefusalOfOrder(ledger *Ledger) *Refusal {
	refusal := r.AdmitOrder(ledger)
	if batch := r.State.With(feedback.New); len(batch) > 0 && (refusal == nil || refusal.Transient()) {
		return cmp.Or(r.Choose(batch, ledger).Refusal, refusal)
	}
	return refusal
}

// AdmitOrder is the gate for a person's order, which is outside the mode and the limits on automatic work.
func (r *Run) AdmitOrder(ledger *Ledger) *Refusal {
	return cmp.Or(r.unwatched(), r.paused(ledger), r.untrusted(), r.overBudget(ledger), r.busy(), r.crowded(ledger))
}

func (r *Run) unwatched() *Refusal {
	switch run := r.State.Run; {
	case run.PR.Merged:
		return &Refusal{Limit: Unwatched, Cause: "closed", Reason: run.ID() + " is merged, and so closed for good"}
	case !run.PR.Open:
		return &Refusal{Limit: Unwatched, Cause: "closed", Reason: run.ID() + " is closed; reopen it on GitHub first"}
	case !run.Watched():
		return &Refusal{Limit: Unwatched, Cause: "untracked", Reason: run.ID() + " is not watched", Next: r.command("track")}
	case !r.settings.Enabled:
		return &Refusal{Limit: Unwatched, Cause: "disabled", Reason: "review feedback is switched off; set git_pr.review_feedback.enabled to true"}
	}
	return nil
}

func (r *Run) assistOnly() *Refusal {
	if r.settings.Mode != policy.Auto {
		return &Refusal{Limit: Mode, Reason: "the mode is assist", Next: r.dispatchCommand()}
	}
	return nil
}

const resumeAll = "press Resume all first"

func (r *Run) paused(ledger *Ledger) *Refusal {
	if pause := ledger.pauseOfAll; pause.Active(r.now) {
		return &Refusal{Limit: Paused, Reason: "all dispatch is paused: " + pause.Reason, Until: pause.Until, Next: "reviewloop resume", Control: resumeAll}
	}
	if pause := r.State.Run.Pause; pause.Active(r.now) {
		return &Refusal{Limit: Paused, Reason: "this run is paused: " + pause.Reason, Until: pause.Until, Next: r.command("resume"), Control: "press Resume first"}
	}
	return nil
}

func (r *Run) busy() *Refusal {
	switch dispatch := r.State.Unsettled(); {
	case dispatch == nil:
		return nil
	case dispatch.Stage == feedback.Awaiting:
		return &Refusal{Limit: Paused, Cause: AwaitsPublish, Reason: dispatch.Doing(), Next: r.command("diff"), Control: "that comes first"}
	case dispatch.Job == "":
		return &Refusal{Limit: Busy, Reason: dispatch.Doing()}
	default:
		return &Refusal{Limit: Busy, Reason: dispatch.Doing(), Next: r.command("logs -f"), Control: "its log is on the run's page"}
	}
}

// exhausted returns what stops automatic work on this run until a person steps in, or a day has passed.
func (r *Run) exhausted(ledger *Ledger) *Refusal {
	if refusal := r.untrusted(); refusal != nil {
		return refusal
	}
	if rounds := r.State.Rounds(); rounds >= r.settings.MaxRounds && rounds > 0 {
		reason := fmt.Sprintf("max_rounds is reached: %s in a row with no person's feedback; a comment or an approval from a person starts the count afresh", feedback.Count(rounds, "dispatch"))
		return &Refusal{Limit: Rounds, Reason: reason, Next: r.dispatchCommand()}
	}
	if today, limit := ledger.today[r.State.Run.Key], r.settings.MaxDispatchesPerDay; len(today) >= limit {
		reason := fmt.Sprintf("max_dispatches_per_day is reached: %s in 24 hours", feedback.Count(len(today), "automatic dispatch"))
		return &Refusal{Limit: Daily, Reason: reason, Until: nextSlot(today, limit, day), Next: r.dispatchCommand()}
	}
	return nil
}

func (r *Run) untrusted() *Refusal {
	if author := r.State.Run.PR.Author; !r.screen.Trusts(author) {
		return &Refusal{Limit: Untrusted, Reason: fmt.Sprintf("the pull request's author, %s, is not trusted, and a dispatch would run their code; if you trust them, add them to trusted_authors", author)}
	}
	return nil
}

func (r *Run) overBudget(ledger *Ledger) *Refusal {
	if left, limited := ledger.BudgetLeft(r.policy); limited && left == 0 {
		return &Refusal{Limit: Budget, Reason: fmt.Sprintf("the agents have used up the $%.2f of agent.daily_budget_usd in the last 24 hours; wait, or raise it", r.policy.Agent.DailyBudgetUSD)}
	}
	return nil
}

func (r *Run) obstacle() *Refusal {
	switch obstacle := r.State.Run.Obstacle; {
	case obstacle.IsOutage():
		return &Refusal{Limit: Outage, Cause: obstacle.Cause, Reason: obstacle.Reason}
	case obstacle.Reason != "":
		return &Refusal{Limit: Obstacle, Reason: obstacle.Reason}
	}
	return nil
}

func (r *Run) obstructedNow() *Refusal {
	if r.now.Before(r.State.Run.RetryAt) {
		return r.obstacle()
	}
	return nil
}

// stuckAfter is how long settling may fail before a person hears of it: most outages are shorter.
const stuckAfter = 2 * time.Minute

func (r *Run) stuck() *Refusal {
	switch dispatch := r.State.Unsettled(); {
	case dispatch == nil || dispatch.Stuck.Reason == "":
	case dispatch.Stuck.IsOutage():
		return &Refusal{Limit: Outage, Cause: dispatch.Stuck.Cause, Reason: dispatch.Stuck.Reason}
	case r.now.Sub(dispatch.StuckSince) < stuckAfter:
	case dispatch.PushWaits():
		return &Refusal{Limit: Stuck, Reason: dispatch.Doing(), Next: r.command("stop")}
	default:
		return &Refusal{Limit: Stuck, Reason: "the dispatch cannot be settled, and is tried again on every tick: " + dispatch.Stuck.Reason, Next: r.command("stop")}
	}
	return nil
}

func (r *Run) nothingDue() *Refusal {
	if len(r.Due()) > 0 {
		return nil
	}
	refusal := &Refusal{Limit: NothingDue, Reason: "no item is ready to be sent"}
	for _, item := range r.State.With(feedback.New) {
		if item.RetryAt.After(r.now) && (refusal.Until.IsZero() || item.RetryAt.Before(refusal.Until)) {
			refusal.Reason, refusal.Until = "waiting to try again after a failed attempt", item.RetryAt
		}
	}
	return refusal
}

// Due returns the items that an automatic dispatch would take now.
func (r *Run) Due() []*feedback.Item {
	var due []*feedback.Item
	for _, item := range r.State.With(feedback.New) {
		if !item.RetryAt.After(r.now) && !r.screen.AwaitsLabel(item) && r.screen.Mode(item.Source) == policy.Auto {
			due = append(due, item)
		}
	}
	return due
}

func (r *Run) capped(ledger *Ledger) *Refusal {
	shared := r.policy.GitPR.ReviewFeedback
	if limit := shared.AutoDispatchCapPerInterval; len(ledger.inWindow) >= limit {
		reason := fmt.Sprintf("the cap of %s per %s is reached", feedback.Count(limit, "dispatch"), Span(shared.DispatchInterval))
		return &Refusal{Limit: Cap, Reason: reason, Until: nextSlot(ledger.inWindow, limit, shared.DispatchInterval)}
	}
	return nil
}

func (r *Run) crowded(ledger *Ledger) *Refusal {
	if limit := r.policy.Agent.MaxConcurrent; len(ledger.working) >= limit {
		return &Refusal{Limit: Concurrency, Reason: fmt.Sprintf("agent.max_concurrent is reached: %s at work", feedback.Count(limit, "agent"))}
	}
	return nil
}

func (r *Run) command(words string) string { return "reviewloop " + words + " " + r.State.Run.ID() }

func (r *Run) dispatchCommand() string { return r.command("fix") }

// Span writes a duration in at most two units: 45s, 1m, 1h30m, 2d.
func Span(d time.Duration) string {
	if d > 0 && d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	units := []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, unit := range units[:len(units)-1] {
		if d < unit.size {
			continue
		}
		text := fmt.Sprintf("%d%s", d/unit.size, unit.name)
		if next := units[i+1]; d%unit.size >= next.size {
			text += fmt.Sprintf("%d%s", d%unit.size/next.size, next.name)
		}
		return text
	}
	return fmt.Sprintf("%ds", max(d, 0)/time.Second)
}
