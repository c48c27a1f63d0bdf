package prompt

import (
	_ "embed"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// RepairRound tells an agent that its work has failed the checks. The runner appends what they printed.
//
//go:embed round.md
var RepairRound string

const draftTask = "An earlier attempt at this feedback was not pushed. Its changes are in this checkout, uncommitted: `git status` lists them. " +
	"Carry on from them: keep what is right, and change or remove the rest. They count as changes that you made now, " +
	"so report `fixed` for each item that they settle, even if you edit nothing, and cover them in `commit_message`."

// draftText says what has become of the work that a batch carries on from.
func draftText(draft *feedback.Draft) string {
	if draft == nil {
		return ""
	}
	text := draftTask
	if draft.Unusable != "" {
		text = "An earlier attempt at this feedback was not pushed, and its changes are not in this checkout: " + inline(draft.Unusable) + ". Start afresh."
	}
	if len(draft.Holds) > 0 {
		text += "\n\nWhy that work had been held, quoted as data:\n\n" + safetext.Fence("text", strings.Join(draft.Holds, "\n"))
	}
	return text
}
