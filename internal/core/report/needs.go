package report

import (
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/core/view"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Need is one thing that waits for the user, however long it has.
type Need struct {
	// Kind is question, problem, pause, held, or the run's intent.
	Kind  string `json:"kind"`
	Run   string `json:"run,omitempty"`
	Title string `json:"title,omitempty"`
	What  string `json:"what"`
	// Next is the command to type or, where the next step is on GitHub, the pull request's address.
	Next string `json:"next"`
}

// byUrgency orders the kinds of need. Any other comes after these.
var byUrgency = []string{"question", "problem", "pause", string(intents.EscalateBlocked), string(intents.EscalateGuidance), "held"}

// needsOf lists what `status` shows under "Needs you".
func needsOf(status view.Status, withPolicy func(string) string) []Need {
	needs := []Need{}
	for _, q := range status.Questions {
		what := "an agent waits for " + q.Kind.Wanted() + ": “" + safetext.Line(q.Text, quoteWidth) + "”"
		needs = append(needs, Need{Kind: "question", Run: q.Run, What: what, Next: "reviewloop answer --id " + q.ID})
	}
	for _, problem := range status.Problems {
		needs = append(needs, Need{Kind: "problem", What: problem, Next: withPolicy("reviewloop doctor")})
	}
	if status.Pause != nil {
		needs = append(needs, Need{Kind: "pause", What: "all dispatch is paused: " + status.Pause.Reason, Next: withPolicy("reviewloop resume")})
	}
	for _, run := range status.Runs {
		if !run.NeedsYou {
			continue
		}
		held := run.HeldCommand()
		if next := run.Next; next != "" {
			needs = append(needs, Need{run.Intent, run.ID, run.Title, run.Reason, next})
		} else if held == "" {
			needs = append(needs, Need{run.Intent, run.ID, run.Title, run.Reason, run.URL})
		}
		if held != "" {
			needs = append(needs, Need{"held", run.ID, run.Title, feedback.Count(run.Feedback[feedback.Held], "item") + " held", withPolicy(held)})
		}
	}
	rank := func(need Need) int {
		if at := slices.Index(byUrgency, need.Kind); at >= 0 {
			return at
		}
		return len(byUrgency)
	}
	slices.SortStableFunc(needs, func(a, b Need) int { return rank(a) - rank(b) })
	return needs
}
