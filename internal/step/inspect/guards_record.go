package inspect

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/rules"
)

// The bounds of a GuardRecord, in bytes: of each list in its facts, of an item's text, and of a value that is written out.
const (
	maxRecordedList  = 16 << 10
	maxRecordedBody  = 200
	maxRecordedValue = 1000
)

// GuardRecord is what the guards saw and said, for `explain` and `rules replay`. The JSON names are a storage format.
type GuardRecord struct {
	At    time.Time        `json:"at"`
	Facts rules.GuardFacts `json:"facts"`
	// Cut names the facts of which only the start is kept, as rules.Reads does.
	Cut []string `json:"cut,omitempty"`
	// Values holds the facts that the guards read, written out before any was cut.
	Values map[string]string `json:"values"`
	Trace  rules.GuardTrace  `json:"trace"`
}

// GuardsOf returns the record of a dispatch's last inspection, or nil if no guard has seen its work.
func GuardsOf(dispatch *feedback.Dispatch) (record *GuardRecord, err error) {
	if dispatch.Inspection == nil || dispatch.Inspection.Guards == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(dispatch.Inspection.Guards), &record); err != nil {
		return nil, fmt.Errorf("cannot read what the guards said of dispatch %s: %w", dispatch.ID, err)
	}
	return record, nil
}

func recordGuards(facts rules.GuardFacts, trace rules.GuardTrace, now time.Time) string {
	r := &GuardRecord{At: now, Facts: facts, Values: map[string]string{}, Trace: trace}
	for _, step := range trace {
		if step.Ran() {
			for _, name := range rules.Reads(step.When) {
				r.Values[name] = safetext.Line(facts.Value(name, now), maxRecordedValue)
			}
		}
	}
	r.cutFacts()
	data, _ := json.Marshal(r) // It holds nothing that JSON cannot.
	return string(data)
}

func (r *GuardRecord) cutFacts() {
	items := slices.Clone(r.Facts.Feedback.Items)
	for i := range items {
		if len(items[i].Body) > maxRecordedBody {
			items[i].Body, r.Cut = safetext.Head(items[i].Body, maxRecordedBody), []string{"feedback.items[].body"}
		}
	}
	pr, diff := &r.Facts.PR, &r.Facts.Diff
	r.Facts.Feedback.Items, diff.Renames = cut(r, "feedback.items", items), cut(r, "diff.renames", diff.Renames)
	for name, list := range map[string]*[]string{
		"pr.labels": &pr.Labels, "pr.failing_checks": &pr.FailingChecks, "diff.paths": &diff.Paths, "diff.binary_paths": &diff.BinaryPaths,
		"diff.new_paths": &diff.NewPaths, "diff.removed_paths": &diff.RemovedPaths, "diff.unrelated_paths": &diff.UnrelatedPaths,
	} {
		*list = cut(r, name, *list)
	}
	slices.Sort(r.Cut)
}

// cut returns as much of a list as a record keeps.
func cut[T any](r *GuardRecord, name string, list []T) []T {
	size := 0
	for i, entry := range list {
		data, _ := json.Marshal(entry)
		if size += len(data) + len(","); size > maxRecordedList {
			r.Cut = append(r.Cut, name)
			return list[:i]
		}
	}
	return list
}
