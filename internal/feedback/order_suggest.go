package feedback

import (
	"slices"
	"strings"
)

// orderFor returns the order on GitHub that does what a suggested command does, if there is one,
// and the comment to answer with it if it belongs in a thread.
func (s *State) orderFor(command string, items []*Item) (order, url string) {
	is := func(words string) bool { return command == "reviewloop "+words+" "+s.Run.ID() }
	switch d := s.Unsettled(); {
	case is("fix"):
		return VerbFix.Line(), ""
	case is("resume"):
		return VerbResume.Line(), ""
	case is("stop"):
		return VerbStop.Line(), ""
	case (is("diff") || is("publish")) && d != nil && !d.NeedsTerminal():
		return VerbPublish.Line(), ""
	case len(items) > 0 && items[0].ThreadID != "" && strings.HasPrefix(command+" ", "reviewloop review approve "+items[0].Exact()+" "):
		return VerbFix.Line(), items[0].URL
	}
	return "", ""
}

// NeedsTerminal reports whether work waits for a cause that no order from GitHub lifts.
func (d *Dispatch) NeedsTerminal() bool {
	return slices.ContainsFunc([]Cause{CauseSecret, CauseTokenShape, CauseUnchecked}, d.HeldFor)
}
