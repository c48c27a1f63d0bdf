package feedback

import (
	"fmt"
	"slices"
	"strings"
)

// Why finished work waits for a person.
const (
	CauseAsk         Cause = "ask"          // publish is set to ask
	CauseAssist      Cause = "assist"       // auto mode was switched off while the agent worked
	CauseGuard       Cause = "guard"        // a guard holds it, or failed; the subject is its name
	CauseSaid        Cause = "said"         // somebody spoke up while the agent worked; the subject is the key of their comment
	CauseSecret      Cause = "secret"       // it holds a secret that we know, and can never be published
	CauseTokenShape  Cause = "token_shape"  // it holds something that looks like a credential
	CauseUnchecked   Cause = "unchecked"    // it could not be read whole, so it may hold anything
	CausePushRefused Cause = "push_refused" // the remote refused the push
)

// Hold is one reason why finished work waits for a person. The JSON names are a storage format, and those of `status --json`.
type Hold struct {
	Cause Cause `json:"cause"`
	// Reason completes "the work waits, since", and names any remedy. It does not list the files.
	Reason string `json:"reason"`
	// Files names the first few files at fault, with a line where one is known, and More counts the rest.
	Files []string `json:"files,omitempty"`
	More  int      `json:"more,omitempty"`
}

// String is the reason with its files.
func (h Hold) String() string {
	files := strings.Join(h.Files, ", ")
	if h.More > 0 {
		files += fmt.Sprintf(" and %d more", h.More)
	}
	if files == "" {
		return h.Reason
	}
	return h.Reason + " (" + files + ")"
}

// Inspection is what was last found in a dispatch's commit. The JSON names are a storage format.
type Inspection struct {
	Commit string `json:"commit"`
	// Own holds the commits that the agent made, oldest first, without any that a merge or a pull brought in.
	Own []string `json:"own,omitempty"`
	// Touched holds the items of the batch whose file the fix changes.
	Touched []int64 `json:"touched,omitempty"`
	// Paths names the first few of the changed files, and Files counts them all.
	Paths []string `json:"paths,omitempty"`
	Files int      `json:"files,omitempty"`
	// Guards holds what the guards saw and said as JSON, to be explained and replayed.
	Guards string `json:"guards,omitempty"`
}

// WhyWaiting says in one sentence why a dispatch is Awaiting.
func (d *Dispatch) WhyWaiting() string {
	var reasons []string
	for _, hold := range d.Holds {
		reasons = append(reasons, hold.String())
	}
	if len(reasons) == 0 { // Format 2 did not store them.
		return "the agent's work waits for you to publish or discard it"
	}
	subject := "the agent's work"
	if d.Undoes != "" {
		subject = "the revert"
	}
	return subject + " waits for you, since " + strings.Join(reasons, ", and ")
}

// HeldFor reports whether one of the dispatch's holds has the cause.
func (d *Dispatch) HeldFor(cause Cause) bool {
	return slices.ContainsFunc(d.Holds, func(h Hold) bool { return h.Cause.Is(cause) })
}

// Draft returns the dispatch whose work the next one is to carry on from, or nil.
func (s *State) Draft() *Dispatch {
	for _, dispatch := range slices.Backward(s.Dispatches) {
		switch {
		case (dispatch.Outcome == Revised || dispatch.Outcome == Limited) && dispatch.Commit != "":
			return dispatch
		case dispatch.Stage == Settled && dispatch.Outcome != Limited && dispatch.Outcome != Abandoned && dispatch.Outcome != Failed:
			return nil
		}
	}
	return nil
}

// Release is a person's leave to publish. It covers the guards and the comments that they were shown, and the further causes that they name.
func (d *Dispatch) Release(further ...Cause) {
	for _, hold := range d.Holds {
		if hold.Cause.Is(CauseGuard) || hold.Cause.Is(CauseSaid) {
			further = append(further, hold.Cause)
		}
	}
	for _, cause := range further {
		if cause != CauseSecret && !slices.Contains(d.Waived, cause) {
			d.Waived = append(d.Waived, cause)
		}
	}
	d.Released = true
}

// Reword replaces the agent's reply to an item of the dispatch that waits.
func (s *State) Reword(id int64, reply string) error {
	dispatch, item := s.Unsettled(), s.Item(id)
	claim, _ := dispatch.Claim(id)
	switch {
	case item == nil || item.Status != Queued:
		return fmt.Errorf("item %d is no part of the work that waits; `reviewloop diff %s` shows its replies", id, s.Run.ID())
	case !item.Public() || claim.Outcome == ClaimNeedsHuman:
		return fmt.Errorf("item %d gets no reply on GitHub, so there is none to edit", id)
	case dispatch.Reworded == nil:
		dispatch.Reworded = map[int64]string{}
	}
	dispatch.Reworded[id] = reply
	return nil
}
