package replay

import (
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/inspect"
	"github.com/reviewloop/reviewloop/rules"
)

// Fixes is what the policy's guards would have said of the fixes that agents made in fact.
type Fixes struct {
	Inspected int `json:"inspected"`
	// Held counts those that a guard holds.
	Held Pair `json:"held"`
	// Guarded lists those that a guard held or would hold, oldest first.
	Guarded []Fix `json:"guarded"`
	// Uncertain counts those that Held and Guarded leave out, since a guard reads more than was stored.
	Uncertain int `json:"uncertain"`
}

// Fix is one dispatch's work.
type Fix struct {
	Run      string    `json:"run"`
	Dispatch string    `json:"dispatch"`
	At       time.Time `json:"at"`
	// Was and Would name the guards that hold it, in fact and under the new policy.
	Was   []string `json:"was"`
	Would []string `json:"would"`
	// Outcome is how the dispatch ended in fact. It is empty while the work waits.
	Outcome feedback.Outcome `json:"outcome"`
}

// Differs reports whether a fix would have gone out where it was held, or the reverse.
func (f Fix) Differs() bool { return (len(f.Was) == 0) != (len(f.Would) == 0) }

// judgeFix puts a dispatch's stored facts to the guards.
func (r *replay) judgeFix(d *feedback.Dispatch) error {
	record, err := inspect.GuardsOf(d)
	if record == nil || !r.counts(record.At) {
		return err
	}
	fixes := &r.report.Fixes
	fixes.Inspected++
	trace := r.policy.GuardsFor(record.Facts.Run.Repo).Judge(&record.Facts, record.At)
	if dependsOnAny(trace, record.Cut) {
		fixes.Uncertain++
		return nil
	}
	fix := Fix{Run: record.Facts.Run.ID, Dispatch: d.ID, At: record.At, Was: heldBy(d, record), Would: trace.Holding(), Outcome: d.Outcome}
	fixes.Held.Was += min(len(fix.Was), 1)
	fixes.Held.Would += min(len(fix.Would), 1)
	if len(fix.Was)+len(fix.Would) > 0 {
		fixes.Guarded = append(fixes.Guarded, fix)
	}
	return nil
}

// heldBy goes by the dispatch's holds too, since publishing inspects the fix again, perhaps under other guards.
func heldBy(d *feedback.Dispatch, record *inspect.GuardRecord) []string {
	names := record.Trace.Holding()
	for _, hold := range d.Holds {
		if name, ok := strings.CutPrefix(string(hold.Cause), string(feedback.CauseGuard.About(""))); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// dependsOnAny reports whether more of the facts that were cut could change whether a fix is held.
// A built-in guard could then only add a hold.
func dependsOnAny(trace rules.GuardTrace, cut []string) bool {
	isCut := func(fact string) bool {
		list, _, _ := strings.Cut(fact, "[]")
		return slices.Contains(cut, fact) || slices.Contains(cut, list)
	}
	held := len(trace.Holding()) > 0
	return slices.ContainsFunc(trace, func(step rules.GuardStep) bool {
		return step.Ran() && (!step.BuiltIn || !held) && slices.ContainsFunc(rules.Reads(step.When), isCut)
	})
}
