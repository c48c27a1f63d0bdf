package eval

import (
	"cmp"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// The answers that are no intent.
const (
	screened = "screened"
	failed   = "failed"
)

// Scores is how a model did.
type Scores struct {
	Provider      string  `json:"provider"`
	Model         string  `json:"model"`
	MinConfidence float64 `json:"min_confidence"`
	// Scored is less than Selected when the trial was cut short.
	Selected int `json:"selected"`
	Scored   int `json:"scored"`
	// Requests counts the comments that need someone, and Noise those that do not.
	Requests int `json:"real_requests"`
	Noise    int `json:"noise"`
	// Lost, Dropped and Vetoed are the effect of the policy's own min_confidence.
	Lost    Rate   `json:"lost"`
	Dropped Rate   `json:"dropped"`
	Vetoed  Vetoes `json:"vetoed"`

	Classes    []ClassScore `json:"classes"`
	Baseline   Effect       `json:"baseline"`
	Thresholds []Threshold  `json:"thresholds"`
	// Failures counts the comments without a label, by cause.
	Failures map[string]int `json:"failures"`
	Cost     Cost           `json:"cost"`
	Results  []Result       `json:"results"`
}

// Vetoes counts the comments that the model would have dropped, had they not plainly asked for something.
type Vetoes struct {
	Requests int `json:"real_requests"`
	Noise    int `json:"noise"`
}

func (v *Vetoes) count(c Case) {
	if c.IsNoise() {
		v.Noise++
	} else {
		v.Requests++
	}
}

// ClassScore is what became of the comments of one class.
type ClassScore struct {
	Class string `json:"class"`
	Count int    `json:"count"`
	// Recall is the share that ends in the right place under the policy, and BaselineRecall with no model.
	Recall         float64 `json:"recall"`
	BaselineRecall float64 `json:"baseline_recall"`
	// Answers counts by intent, whatever the confidence, and by "screened" and "failed".
	Answers map[string]int `json:"answers"`
}

// Effect is what a setting does to the comments.
type Effect struct {
	Lost    int `json:"requests_lost"`
	Dropped int `json:"noise_dropped"`
	Held    int `json:"held"`
}

// Threshold is the effect of one min_confidence.
type Threshold struct {
	MinConfidence float64 `json:"min_confidence"`
	Effect
}

// Cost sums up the requests that the server answered.
type Cost struct {
	Requests     int   `json:"requests"`
	MedianMillis int64 `json:"median_ms"`
	P95Millis    int64 `json:"p95_ms"`
	MaxMillis    int64 `json:"max_ms"`
	PromptTokens int   `json:"prompt_tokens"`
	AnswerTokens int   `json:"answer_tokens"`
}

// Result is what became of one case. It leaves out the comment's text.
type Result struct {
	ID       int64  `json:"id"`
	Class    string `json:"class"`
	Screened bool   `json:"screened,omitempty"`
	feedback.Label
	Status feedback.Status `json:"status"`
	Vetoed bool            `json:"vetoed,omitempty"`

	of Case
}

func resultOf(c Case, label feedback.Label) Result {
	return Result{ID: c.ID, Class: c.Class, Screened: c.Screened, Label: label, of: c}
}

func (r Result) answer() string {
	if r.Screened {
		return screened
	}
	return cmp.Or(r.Intent, failed)
}

func (r Result) lost() bool { return r.Status == feedback.Ignored && !r.of.IsNoise() }

// Score says what the labels would do to the cases in auto mode. label is not asked about a screened case.
func Score(llm policy.LLM, cases []Case, label func(Case) feedback.Label) *Scores {
	results := make([]Result, len(cases))
	for i, c := range cases {
		if results[i] = resultOf(c, feedback.Label{}); !c.Screened {
			results[i].Label = label(c)
		}
	}
	return summarise(llm, results, nil, len(cases))
}

func summarise(llm policy.LLM, results []Result, costs []intents.Usage, selected int) *Scores {
	slices.SortFunc(results, func(a, b Result) int { return cmp.Compare(a.ID, b.ID) })
	llm.Mode = policy.Off
	baseline := route(llm, results)
	llm.Mode = policy.Auto
	s := &Scores{
		Provider: llm.Provider, Model: llm.Model, MinConfidence: llm.MinConfidence, Selected: selected, Scored: len(results),
		Baseline: effectOf(baseline), Failures: map[string]int{}, Cost: costOf(costs), Results: route(llm, results),
	}
	if llm.BuiltIn() {
		s.Model = llm.Provider
	}
	for i, r := range s.Results {
		if r.of.IsNoise() {
			s.Noise++
		}
		if r.Status == feedback.New && screen.Route(llm, r.Label, "").Status == feedback.Ignored { // Only its text saved it.
			s.Results[i].Vetoed = true
			s.Vetoed.count(r.of)
		}
		if r.Failure != "" {
			s.Failures[r.Failure]++
		}
	}
	s.Requests = s.Scored - s.Noise
	own := effectOf(s.Results)
	s.Lost, s.Dropped = rateOf(own.Lost, s.Requests), rateOf(own.Dropped, s.Noise)
	for _, c := range classes() {
		if score := scoreClass(c, s.Results, baseline); score.Count > 0 {
			s.Classes = append(s.Classes, score)
		}
	}
	thresholds := []float64{0, 0.5, 0.7, 0.8, 0.9, 0.95, 1, llm.MinConfidence}
	slices.Sort(thresholds)
	for _, threshold := range slices.Compact(thresholds) {
		llm.MinConfidence = threshold
		s.Thresholds = append(s.Thresholds, Threshold{threshold, effectOf(route(llm, results))})
	}
	return s
}

// route has the operator's own screen give each result its status.
func route(llm policy.LLM, results []Result) []Result {
	p := *policy.Default()
	p.Operator.LLM = llm
	p.GitPR.ReviewFeedback.IncludeConversationComments = true
	judge := screen.For(&p, &feedback.State{Run: feedback.Run{PR: feedback.PullRequest{Open: true}}}, time.Time{}).Judge
	routed := slices.Clone(results)
	for i, r := range results {
		routed[i].Status = judge(r.of.item(r.Label)).Status
	}
	return routed
}

func effectOf(results []Result) (effect Effect) {
	for _, r := range results {
		switch {
		case r.lost():
			effect.Lost++
		case r.Status == feedback.Ignored:
			effect.Dropped++
		case r.Status == feedback.Held:
			effect.Held++
		}
	}
	return effect
}

func scoreClass(c class, results, baseline []Result) ClassScore {
	right := map[intents.Intent]feedback.Status{
		intents.ReviewFeedbackReady: feedback.New, intents.Noop: feedback.Ignored, intents.EscalateGuidance: feedback.Held,
	}[c.want]
	score := ClassScore{Class: c.name, Answers: map[string]int{}}
	for i, r := range results {
		if r.Class != c.name {
			continue
		}
		score.Count++
		score.Answers[r.answer()]++
		if r.Status == right {
			score.Recall++
		}
		if baseline[i].Status == right {
			score.BaselineRecall++
		}
	}
	score.Recall /= float64(max(1, score.Count))
	score.BaselineRecall /= float64(max(1, score.Count))
	return score
}

func costOf(costs []intents.Usage) Cost {
	cost := Cost{Requests: len(costs)}
	if len(costs) == 0 {
		return cost
	}
	for _, one := range costs {
		cost.PromptTokens += one.PromptTokens
		cost.AnswerTokens += one.AnswerTokens
	}
	slices.SortFunc(costs, func(a, b intents.Usage) int { return cmp.Compare(a.Elapsed, b.Elapsed) })
	percentile := func(p int) int64 { return costs[(len(costs)*p+99)/100-1].Elapsed.Milliseconds() }
	cost.MedianMillis, cost.P95Millis, cost.MaxMillis = percentile(50), percentile(95), percentile(100)
	return cost
}
