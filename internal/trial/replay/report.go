package replay

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
	"github.com/reviewloop/reviewloop/policy"
)

// Report is what a policy would have done. The JSON names are those of `rules replay --json`.
type Report struct {
	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Begins is the time of the oldest decision that is kept.
	Begins    time.Time `json:"begins,omitzero"`
	Decisions int       `json:"decisions"`
	Runs      int       `json:"runs"`
	// Dispatches counts the automatic ones, without further attempts at the same items.
	Dispatches Pair `json:"dispatches"`
	// Delayed counts those that would have waited for the cap or for a free agent.
	Delayed             int     `json:"delayed"`
	LongestDelaySeconds float64 `json:"longest_delay_seconds"`
	// Items counts the revisions of items by outcome.
	Items map[Outcome]Pair `json:"items"`
	// Differences holds the batches whose outcome would differ. Held holds those
	// that would be held or blocked, whether or not they were. Both are oldest first.
	Differences []Batch `json:"differences"`
	Held        []Batch `json:"held"`
	// Uncertain counts the items that Items, Differences and Held leave out.
	Uncertain int   `json:"uncertain"`
	Fixes     Fixes `json:"fixes"`
	// Unknown says what the replay cannot know.
	Unknown []string `json:"unknown"`
}

// Pair is a count in fact and under the new policy.
type Pair struct {
	Was   int `json:"was"`
	Would int `json:"would"`
}

// Batch is items of one run that would have met the same end at the same time.
type Batch struct {
	Run    string    `json:"run"`
	At     time.Time `json:"at"`
	Was    Outcome   `json:"was"`
	Would  Outcome   `json:"would"`
	Reason string    `json:"reason"`
	Items  []int64   `json:"items"`
}

func (r *replay) conclude() Report {
	report := r.report
	report.Items, report.Differences, report.Held = map[Outcome]Pair{}, []Batch{}, []Batch{}
	for _, outcome := range Outcomes {
		report.Items[outcome] = Pair{}
	}
	for key, run := range r.runs {
		batches, left := run.batches()
		report.Uncertain += left
		for _, batch := range batches {
			report.add(batch)
		}
		delete(r.runs, key)
	}
	for _, batches := range [][]Batch{report.Differences, report.Held} {
		slices.SortFunc(batches, func(a, b Batch) int {
			return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Items[0], b.Items[0]))
		})
	}
	report.Unknown = r.unknown(report.Uncertain)
	return report
}

func (r *Report) add(batch Batch) {
	was := r.Items[batch.Was]
	was.Was += len(batch.Items)
	r.Items[batch.Was] = was
	would := r.Items[batch.Would]
	would.Would += len(batch.Items)
	r.Items[batch.Would] = would
	if batch.Was != batch.Would {
		r.Differences = append(r.Differences, batch)
	}
	if batch.Would == Held || batch.Would == Blocked {
		r.Held = append(r.Held, batch)
	}
}

// batches groups the items of the reported period, and counts those that cannot be compared.
func (r *run) batches() (batches []Batch, unsure int) {
	type likeness struct {
		at         int64
		was, would Outcome
		reason     string
	}
	alike := map[likeness][]int64{}
	for _, it := range r.items {
		was, _ := it.was.final()
		would, reason := it.would.final()
		switch {
		case it.seenIn == 0 || would == "" || !r.replay.counts(it.was.at) && !r.replay.counts(it.would.at):
		case it.unsure || was != would && would == Waiting && it.would.busy:
			unsure++
		default:
			key := likeness{cmp.Or(it.would.batch, it.would.at).UnixMilli(), was, would, reason}
			alike[key] = append(alike[key], it.Item)
		}
	}
	for key, items := range alike {
		slices.Sort(items)
		batches = append(batches, Batch{r.id, time.UnixMilli(key.at), key.was, key.would, key.reason, items})
	}
	return batches, unsure
}

// asks reports whether a repository in the history would dispatch automatically and wait to publish.
func (r *replay) asks() bool {
	for repo := range r.fingerprints {
		if settings := r.policy.For(repo).ReviewFeedback; settings.Mode == policy.Auto && settings.Publish == "ask" {
			return true
		}
	}
	return false
}

func (r *replay) unknown(unsure int) []string {
	unknown := []string{
		"What agents would have done. Each is taken to succeed, in " + decide.Span(r.work) + " unless the dispatch also took place in fact.",
		"How reviewers, bots and checks would have answered other pushes, and what you would have approved.",
		"Feedback that was never read: from repositories that were not watched, or sources that were switched off. All that was read is replayed, whatever watch says now.",
		"When an operator would have been running. Under another policy it is taken to act as soon as it may.",
	}
	for _, doubt := range []struct {
		applies bool
		text    string
	}{
		{r.policy.Agent.DailyBudgetUSD > 0, "What agents would have cost, so daily_budget_usd is not applied."},
		{len(r.policy.Agents) > 0, "Which agents would have met a limit. None is taken to, so the choice of agent changes nothing that is counted."},
		{r.asks(), "How long work would have waited for you under publish: ask. It is taken to be published at once."},
		{r.report.Fixes.Held.Would > 0, "How long a fix that a guard holds would have waited for you. It does not delay the dispatches that are counted."},
		{r.report.Fixes.Uncertain > 0, "What the guards would say of " + fmt.Sprint(r.report.Fixes.Uncertain) + " of the fixes: a condition reads a list or a text of which only the start is stored."},
		{r.unlabelled, "The labels of items that the model was never asked about. They are let through."},
		{r.readsTime, "The exact moment at which a condition on time turns true. It is tried every " + decide.Span(pollEvery) + "."},
		{r.overflowed, fmt.Sprintf("Items past the %d that a decision keeps.", decide.MaxRecordedItems)},
		{unsure > 0, "The outcome of " + feedback.Count(unsure, "item") + fmt.Sprintf(": an edit has replaced a text that a condition reads, so dispatches are counted by its first %d bytes; or an agent would still be at work.", decide.MaxRecordedBody)},
	} {
		if doubt.applies {
			unknown = append(unknown, doubt.text)
		}
	}
	return unknown
}
