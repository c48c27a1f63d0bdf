package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/store"
)

// Need is one thing that waits for the user.
type Need struct {
	// Kind is one of the constants below, or an intent.
	Kind  string `json:"kind"`
	Run   string `json:"run,omitempty"`
	Title string `json:"title,omitempty"`
	What  string `json:"what"`
	// Until is when it ends, if it ends by itself.
	Until time.Time `json:"until,omitzero"`
	// Next is the command to type or, where the next step is on GitHub, the pull request's address.
	Next string `json:"next"`
	// PausesAll tells the pause of all dispatch from that of one agent.
	PausesAll bool `json:"-"`
	// Question is set for a NeedAnswer.
	Question *questions.Question `json:"-"`

	orderable bool
}

// The kinds of need that are no intent.
const (
	NeedAnswer  = "question"
	NeedRepair  = "problem"
	NeedResume  = "pause"
	NeedPublish = "publish"
	NeedVerdict = "held"
	// NeedPosting is about replies that assist mode holds back.
	NeedPosting = "replies"
)

var byUrgency = []string{
	NeedAnswer, NeedRepair, NeedResume, string(intents.EscalateBlocked), NeedPublish, NeedPosting, NeedVerdict, string(intents.EscalateGuidance),
	string(intents.ReviewFeedbackReady), string(intents.MergeConflict), string(intents.CIFailed), string(intents.ReadyToMerge),
}

// Urgency is higher for what should be dealt with sooner, and always above zero.
func (n Need) Urgency() int { return len(byUrgency) - slices.Index(byUrgency, n.Kind) }

// Dispatchable reports whether sending the run's new items to the agent would meet the need.
func (n Need) Dispatchable() bool {
	intent := intents.Intent(n.Kind)
	return n.orderable || intent == intents.ReviewFeedbackReady || intent == intents.CIFailed || intent == intents.MergeConflict
}

func sortNeeds(needs []Need) []Need {
	slices.SortStableFunc(needs, func(a, b Need) int { return cmp.Compare(b.Urgency(), a.Urgency()) })
	return needs
}

// needsOf returns what a run needs now. The last decision may be a tick old, so what has happened since overrules it.
func needsOf(run store.Summary, asked []questions.Question, withPolicy func(string) string) []Need {
	needs, id := []Need{}, run.Run.ID()
	add := func(need Need) {
		need.Run, need.Title = id, run.Run.PR.Title
		needs = append(needs, need)
	}
	for _, question := range asked {
		add(needOfQuestion(question))
	}
	dispatch, held := run.Unsettled(), run.Counts[feedback.Held]
	if dispatch != nil && dispatch.AwaitsPerson() {
		add(Need{Kind: NeedPublish, What: dispatch.WhyWaiting(), Next: withPolicy("reviewloop diff " + id)})
	}
	if !run.Run.Watched() {
		return needs
	}
	for _, decided := range run.Decision.Needs {
		need := Need{Kind: decided.Intent, What: decided.What, Next: withPolicy(cmp.Or(decided.Next, "reviewloop explain "+id)), orderable: decided.Orderable}
		switch intents.Intent(need.Kind) { //nolint:exhaustive // The others need nothing more.
		case intents.EscalateBlocked:
			need.Until = run.Decision.Until
		case intents.ReadyToMerge:
			need.Next = run.Run.PR.URL
		}
		if dispatch == nil || !need.Dispatchable() && need.Kind != string(intents.ReadyToMerge) {
			add(need)
		}
	}
	if held > 0 {
		add(Need{Kind: NeedVerdict, What: feedback.Count(held, "item") + " held for you to approve or ignore", Next: withPolicy("reviewloop review list --status held " + id)})
	}
	return sortNeeds(needs)
}

func needOfQuestion(q questions.Question) Need {
	const quoteWidth = 100
	what := "an agent waits for " + q.Kind.Wanted() + ": “" + safetext.Line(q.Text, quoteWidth) + "”"
	return Need{Kind: NeedAnswer, Run: q.Run, What: what, Until: q.Deadline, Next: "reviewloop answer --id " + q.ID, Question: &q}
}

// allNeeds joins the runs' needs with those of the home as a whole, the most urgent first.
func allNeeds(status Status, problems []problem, strayQuestions []questions.Question, withPolicy func(string) string) []Need {
	needs := []Need{}
	for _, question := range strayQuestions {
		needs = append(needs, needOfQuestion(question))
	}
	if pause := status.Pause; pause != nil {
		needs = append(needs, Need{Kind: NeedResume, What: "all dispatch is paused: " + pause.Reason, Until: pause.Until, PausesAll: true, Next: withPolicy("reviewloop resume")})
	}
	for _, problem := range problems {
		switch {
		case problem.run != "":
			needs = append(needs, Need{Kind: NeedPosting, Run: problem.run, Title: problem.title, What: problem.message, Next: withPolicy("reviewloop publish " + problem.run + " --replies")})
		case problem.agent == "":
			needs = append(needs, Need{Kind: NeedRepair, What: problem.message, Next: withPolicy("reviewloop doctor")})
		case len(status.Agents) > 1 || status.Pause == nil: // Otherwise the pause of all says the same.
			needs = append(needs, Need{Kind: NeedResume, What: problem.message, Until: problem.until, Next: withPolicy("reviewloop resume")})
		}
	}
	for _, run := range status.Runs {
		needs = append(needs, run.Needs...)
	}
	return sortNeeds(needs)
}
