package eval

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

const maxListed = 10

// Text is the scores for a person, the verdict first. A result's id is that of a noun, such as "line".
func (s *Scores) Text(noun string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s on %s, at min_confidence %g:\n", safetext.Line(s.Model, 100), feedback.Count(s.Scored, "comment"), s.MinConfidence)
	fmt.Fprintf(&out, "  real requests lost: %s; with no model, %s\n", s.Lost, share(s.Baseline.Lost, s.Requests))
	fmt.Fprintf(&out, "  noise dropped:      %s; with no model, %s\n", s.Dropped, share(s.Baseline.Dropped, s.Noise))
	fmt.Fprintf(&out, "  kept by the veto:   %s, and %d of the noise\n", feedback.Count(s.Vetoed.Requests, "real request"), s.Vetoed.Noise)
	for _, write := range []func(io.Writer){s.writeClasses, s.writeThresholds} {
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table)
		write(table)
		table.Flush()
	}
	s.writeLost(&out, noun)
	for _, cause := range slices.Sorted(maps.Keys(s.Failures)) {
		fmt.Fprintf(&out, "\nNo label for %s: %s\n", feedback.Count(s.Failures[cause], "comment"), cause)
	}
	if !(policy.LLM{Provider: s.Provider}).BuiltIn() {
		s.Cost.write(&out)
	}
	return out.String()
}

func (s *Scores) writeClasses(out io.Writer) {
	answers := []string{string(intents.ReviewFeedbackReady), string(intents.Noop), string(intents.EscalateGuidance), screened, failed}
	fmt.Fprintln(out, "CLASS\tCOUNT\tRECALL\tNO MODEL\tREADY\tNOOP\tGUIDANCE\tSCREENED\tFAILED")
	for _, c := range s.Classes {
		fmt.Fprintf(out, "%s\t%d\t%.1f%%\t%.1f%%", c.Class, c.Count, 100*c.Recall, 100*c.BaselineRecall)
		for _, answer := range answers {
			fmt.Fprintf(out, "\t%d", c.Answers[answer])
		}
		fmt.Fprintln(out)
	}
}

func (s *Scores) writeThresholds(out io.Writer) {
	row := func(name string, e Effect) {
		fmt.Fprintf(out, "%s\t%s\t%s\t%d\n", name, share(e.Lost, s.Requests), share(e.Dropped, s.Noise), e.Held)
	}
	fmt.Fprintln(out, "MIN CONFIDENCE\tREQUESTS LOST\tNOISE DROPPED\tHELD")
	for _, t := range s.Thresholds {
		name := strconv.FormatFloat(t.MinConfidence, 'g', -1, 64)
		if t.MinConfidence == s.MinConfidence {
			name += " (policy)"
		}
		row(name, t.Effect)
	}
	row("no model", s.Baseline)
}

func (s *Scores) writeLost(out io.Writer, noun string) {
	lost := slices.DeleteFunc(slices.Clone(s.Results), func(r Result) bool { return !r.lost() })
	if len(lost) > 0 {
		fmt.Fprintln(out, "\nLost:")
	}
	for _, r := range lost[:min(len(lost), maxListed)] {
		why := fmt.Sprintf("noop (%.2f): %s", r.Confidence, safetext.Line(r.Reason, 80))
		if r.Screened {
			why = "screened out before the model"
		}
		fmt.Fprintf(out, "  %s %d, %s: %s\n", noun, r.ID, r.Class, why)
	}
	if len(lost) > maxListed {
		fmt.Fprintf(out, "  and %d more, which --json lists\n", len(lost)-maxListed)
	}
}

func (c Cost) write(out io.Writer) {
	if c.Requests == 0 {
		fmt.Fprintln(out, "\nNo comment needed the model.")
		return
	}
	length := func(millis int64) time.Duration { return time.Duration(millis) * time.Millisecond }
	fmt.Fprintf(out, "\n%s: median %s, 95th percentile %s, longest %s.\n", feedback.Count(c.Requests, "request"), length(c.MedianMillis), length(c.P95Millis), length(c.MaxMillis))
	if c.PromptTokens+c.AnswerTokens == 0 {
		fmt.Fprintln(out, "The server does not count tokens.")
		return
	}
	fmt.Fprintf(out, "Tokens: %d in, %d out.\n", c.PromptTokens, c.AnswerTokens)
}
