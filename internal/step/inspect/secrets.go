package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// secretHolds returns a hold for the known secrets, and then one for the token shapes.
func secretHolds(leaks []worktree.Leak, tip string, names namer) (holds []feedback.Hold) {
	var known, shaped []worktree.Leak
	for _, leak := range leaks {
		if leak.Known {
			known = append(known, leak)
		} else {
			shaped = append(shaped, leak)
		}
	}
	if len(known) > 0 {
		holds = append(holds, leakHold(feedback.CauseSecret, "it can never be published: it holds %s from this machine", known, tip, names))
	}
	if len(shaped) > 0 {
		holds = append(holds, leakHold(feedback.CauseTokenShape, "it holds what looks like %s", shaped, tip, names))
	}
	return holds
}

// leakHold puts the kinds of credential in the reason, and names each place once.
func leakHold(cause feedback.Cause, reason string, leaks []worktree.Leak, tip string, names namer) feedback.Hold {
	hold := feedback.Hold{Cause: cause}
	var kinds []string
	seen := map[string]bool{}
	for _, leak := range leaks {
		if !slices.Contains(kinds, leak.Kind) {
			kinds = append(kinds, leak.Kind)
		}
		place := placeOf(leak, names)
		if leak.Path != "" && leak.Commit != tip { // The patch may no longer show it.
			place += fmt.Sprintf(" in commit %.7s", leak.Commit)
		}
		if !seen[place] {
			seen[place] = true
			if len(hold.Files) < mostNamed {
				hold.Files = append(hold.Files, place)
			} else {
				hold.More++
			}
		}
	}
	hold.Reason = fmt.Sprintf(reason, strings.Join(kinds, " and "))
	return hold
}

func placeOf(leak worktree.Leak, names namer) string {
	switch {
	case leak.Path == "":
		return fmt.Sprintf("the message of commit %.7s", leak.Commit)
	case leak.InName:
		return "the name of " + names.shown(leak.Path)
	case leak.Line == 0:
		return names.shown(leak.Path)
	}
	return fmt.Sprintf("%s:%d", names.shown(leak.Path), leak.Line)
}
