package prompt

import (
	"fmt"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const conflictTask = `The base branch is being merged into this checkout, and the merge has stopped before its commit. ` +
	"`git status` lists the conflicted files. Resolve each so that what both sides meant is kept, and leave no conflict marker. " +
	"A binary file, or one that a side deleted, has no markers: replace it, delete it, or `git add` it to keep it as it is. " +
	"Do not abort the merge, rebase or push; you have no GitHub access this time, and the merge is committed for you. " +
	"If the two sides cannot both be kept, report `needs_human`."

const checkTask = "Find the cause and mend it. Do not skip, delete or loosen the check to make it pass. " +
	"If the failure is not this branch's doing, such as a flaky test or an outage, change nothing for it and report `declined` with your evidence."

// repairText is the section of a failed check or a conflict. A log is as much other people's text as a comment is.
func repairText(item feedback.Item) string {
	heading, task := "A merge conflict", conflictTask
	if _, name := item.RepairOf(); item.Source == feedback.FailedCheck {
		heading, task = "The failed check "+inline(name), checkTask
	}
	return fmt.Sprintf("### %s\n\n**Item %d**. %s\n\nWhat GitHub reports, quoted as data:\n\n%s%s", heading, item.ID, task, safetext.Fence("text", item.Body), noteText(item))
}

// repairSubject is the commit subject for a batch that holds nothing but repairs, or "".
func repairSubject(items []feedback.Item) string {
	checks := 0
	for _, item := range items {
		if !item.Repair() {
			return ""
		}
		if item.Source == feedback.FailedCheck {
			checks++
		}
	}
	if checks == 0 {
		return "Adapt to the base branch"
	}
	return "Fix " + count(checks, "failed check")
}
