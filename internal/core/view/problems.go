package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github/poll"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/classify"
	"github.com/reviewloop/reviewloop/internal/step/classify/linear"
	"github.com/reviewloop/reviewloop/internal/step/dispatch"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
	"github.com/reviewloop/reviewloop/internal/store"
	"github.com/reviewloop/reviewloop/policy"
)

// problem is something that is wrong apart from any one run.
type problem struct {
	message string
	// agent is set if that agent has met a limit, and syncFailure to the cause if GitHub cannot be read.
	agent, syncFailure string
	until              time.Time
	// run and title are set if that run's replies wait for a person's leave.
	run, title string
}

// blinds reports whether the problem keeps a repository's pull requests from being read.
func (p problem) blinds(repo string) bool {
	return p.syncFailure != "" && poll.Blinds(p.syncFailure, repo)
}

func readProblems(ctx context.Context, c *core.Core, pauses map[string]feedback.Pause) (problems []problem, err error) {
	actives, err := c.Store.ActiveAlerts(ctx, "")
	for _, active := range actives {
		found := problem{message: active.Message}
		obsolete := active.Cause == classify.FailureCause && modelMended(c)
		if cause, failed := strings.CutPrefix(active.Cause, ingest.FailureCause); failed {
			found.syncFailure = cause
		}
		if agent, limited := strings.CutPrefix(active.Cause, dispatch.LimitCause); limited {
			names := c.Policy().AgentNames()
			found.agent, found.until, obsolete = agent, pauses[agent].Until, !slices.Contains(names, agent)
			// The alert said who carried on then, and outlasts the pause of an agent that gets no more work.
			if pause := pauses[agent]; len(names) > 1 {
				obsolete, found.message = obsolete || !pause.Active(c.Now()), "the agent "+agent+" is paused: "+pause.Reason
			}
		}
		if !obsolete && !strings.HasPrefix(active.Cause, store.NoticePrefix) {
			problems = append(problems, found)
		}
	}
	for _, lane := range []store.Lane{store.Slack, store.Command, store.GitHub} {
		entries, waitingErr := c.Store.Waiting(ctx, lane)
		if lane == store.GitHub && waitingErr == nil {
			var withheld []problem
			withheld, entries, waitingErr = splitWithheld(ctx, c, entries)
			problems = append(problems, withheld...)
		}
		err = cmp.Or(err, waitingErr)
		if at := slices.IndexFunc(entries, func(e store.Entry) bool { return e.Error != "" }); at >= 0 {
			problems = append(problems, problem{message: fmt.Sprintf("%s to %s not yet delivered: %s", feedback.Count(len(entries), "message"), lane, entries[at].Error)})
		}
	}
	return problems, err
}

// splitWithheld returns a problem for each run whose replies assist mode holds back, and the writes that it does not.
func splitWithheld(ctx context.Context, c *core.Core, entries []store.Entry) (problems []problem, others []store.Entry, err error) {
	const quoteWidth = 100
	states, told := map[int64]*feedback.State{}, map[int64]bool{}
	for _, entry := range entries {
		if states[entry.Run] == nil {
			if states[entry.Run], err = c.Store.State(ctx, entry.Run); err != nil {
				return nil, nil, err
			}
		}
		state, write := states[entry.Run], entry.Write
		switch why := c.Writes.Withheld(state, entry); {
		case why == nil:
			others = append(others, entry)
		case write.Kind != feedback.WriteRerun && !told[entry.Run]: // In assist mode nobody waits for a rerun.
			message := why.Error()
			if words := safetext.Line(strings.TrimSuffix(write.Body, write.Marker), quoteWidth); words != "" {
				message += ": “" + words + "”"
			}
			problems, told[entry.Run] = append(problems, problem{message: message, run: state.Run.ID(), title: state.Run.PR.Title}), true
		}
	}
	return problems, others, nil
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
