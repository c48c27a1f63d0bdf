package feedback

import (
	"cmp"
	"slices"
	"time"
)

// Presence is how much of a fix's change to one file a head has. A greater one is less.
type Presence int

// The degrees of presence.
const (
	Present  Presence = iota
	Replaced          // it cannot be seen, but nothing shows that it was lost since the last check
	Gone              // the code before it is back, or the branch was rewritten without a trace of it
)

// Survival is what the remote's head has of a fix.
type Survival struct {
	Head  string
	Files map[string]Presence
	// Unknown is set when the fix's commit is neither on the branch nor on this machine.
	Unknown bool
}

// Proof is what the last check of a pushed fix found. The JSON names are a storage format.
type Proof struct {
	// Head is where it was checked. Before the first check, the fix's own commit stands for that.
	Head string `json:"head,omitempty"`
	// Lost holds the items whose part of the fix is not there.
	Lost    []int64 `json:"lost,omitempty"`
	Unknown bool    `json:"unknown,omitempty"`
	// Tries counts the checks that were made while GitHub named TriedFor as the head.
	TriedFor string `json:"tried_for,omitempty"`
	Tries    int    `json:"tries,omitempty"`
}

// maxProofTries is how many checks may come to nothing before the pull request can be ready to merge without one.
const maxProofTries = 5

// ProvedAt returns the head at which the dispatch's fix was last judged.
func (d *Dispatch) ProvedAt() string { return cmp.Or(d.Proof.Head, d.Commit) }

// FixesToCheck returns the fixes that were judged at another head than the pull request's, and on which an item's status rests.
func (s *State) FixesToCheck() (fixes []*Dispatch) {
	if d := s.Unsettled(); !s.Run.Watched() || d != nil && d.Undoes != "" && d.Stage == Publishing { // Our own revert may be on the branch.
		return nil
	}
	for _, d := range s.Dispatches {
		if d.Commit != "" && d.Outcome == Completed && d.ProvedAt() != s.Run.PR.Head &&
			slices.ContainsFunc(s.Items, func(item *Item) bool { return item.addressedBy(d) || s.awaitsReturn(item, d) }) {
			fixes = append(fixes, d)
		}
	}
	return fixes
}

// AwaitsProof reports whether the head has moved, and the check of its fixes is still worth waiting for.
func (s *State) AwaitsProof() bool {
	return slices.ContainsFunc(s.FixesToCheck(), func(d *Dispatch) bool { return d.Proof.TriedFor != s.Run.PR.Head || d.Proof.Tries < maxProofTries })
}

// TriedToProve counts a check, whatever came of it.
func (d *Dispatch) TriedToProve(head string) {
	if d.Proof.TriedFor != head {
		d.Proof.TriedFor, d.Proof.Tries = head, 0
	}
	d.Proof.Tries = min(d.Proof.Tries+1, maxProofTries)
}

func (i *Item) addressedBy(d *Dispatch) bool { return i.Status == Addressed && i.Commit == d.Commit }

// awaitsReturn reports whether an item has lost the dispatch's fix, and nobody has ruled on it since.
func (s *State) awaitsReturn(item *Item, d *Dispatch) bool {
	// Screening sets a repair aside, with its cause, once the head is another.
	return slices.Contains(d.Proof.Lost, item.ID) && (item.Cause == CauseLost || item.Repair() && item.Hold != "") &&
		item.Verdict != Dismissed && s.DispatchOf(item) == d && !s.Undone(d.Commit)
}

// Prove records a check of a fix. It holds the items that have lost it, and gives it back to those for which it has returned.
func (s *State) Prove(d *Dispatch, found Survival, now time.Time) {
	var lost []int64
	for _, sent := range d.Batch {
		item := s.Item(sent.Item)
		presence := s.presenceFor(item, d, found)
		if presence == Present && s.awaitsReturn(item, d) {
			item.Commit, item.Hold = d.Commit, ""
			s.move(item, Addressed, "its fix, "+ShortCommit(d.Commit)+", is back on the pull request", now)
		}
		if presence == Gone || presence == Replaced && slices.Contains(d.Proof.Lost, item.ID) {
			lost = append(lost, item.ID)
		}
	}
	d.Proof.Head, d.Proof.Lost, d.Proof.Unknown = found.Head, lost, found.Unknown
	s.holdLost(now)
}

// presenceFor judges an item by its own file. If the fix left that alone, it goes by the files that no other item is on, or else by all.
func (s *State) presenceFor(item *Item, d *Dispatch, found Survival) Presence {
	if neededAt, _ := item.RepairOf(); item.Repair() && neededAt == found.Head {
		return Gone
	}
	if presence, changed := found.Files[item.Path]; changed {
		return presence
	}
	var unclaimed, all []Presence
	for path, presence := range found.Files {
		if all = append(all, presence); !slices.ContainsFunc(d.Batch, func(sent BatchItem) bool { return s.Item(sent.Item).Path == path }) {
			unclaimed = append(unclaimed, presence)
		}
	}
	switch {
	case len(unclaimed) > 0:
		return slices.Max(unclaimed)
	case len(all) > 0:
		return slices.Max(all)
	case found.Head == d.Commit:
		return Present
	}
	return Replaced
}

// holdLost also catches an item that an undone edit has made addressed again after its fix was lost.
func (s *State) holdLost(now time.Time) {
	for _, d := range s.Dispatches {
		for _, id := range d.Proof.Lost {
			if item := s.Item(id); item.addressedBy(d) {
				s.disprove(item, now)
			}
		}
	}
}

// carryProofs moves the proofs that stood at the base of an undo to its commit: the user knows what it takes away.
func (s *State) carryProofs(pushed *Dispatch) {
	for _, d := range s.Dispatches {
		if d != pushed && d.Commit != "" && d.ProvedAt() == pushed.Base {
			d.Proof.Head = pushed.Commit
		}
	}
}

// Unproved reports whether a write would claim more of a fix than its last check found.
func (s *State) Unproved(write Write) bool {
	at := slices.IndexFunc(s.Dispatches, func(d *Dispatch) bool { return d.Commit == write.Commit })
	if write.Commit == "" || at < 0 {
		return false
	}
	d := s.Dispatches[at]
	return d.Proof.Unknown || slices.ContainsFunc(d.Proof.Lost, func(id int64) bool {
		claim, claimed := d.Claim(id)
		return (write.Kind == WriteRerequest || s.Item(id).ThreadID == write.ThreadID) && (!claimed || claim.Outcome == ClaimFixed)
	})
}
