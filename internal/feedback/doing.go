package feedback

import "slices"

// AwaitsPerson reports whether the work waits, and nobody has ruled on it yet.
func (d *Dispatch) AwaitsPerson() bool { return d.Stage == Awaiting && !d.Released && d.Cancel == "" }

// PushWaits reports whether finished work could go out, but for something in the way.
func (d *Dispatch) PushWaits() bool {
	return d.Stuck.Reason != "" && d.Job == "" && d.Cancel == "" && !d.AwaitsPerson()
}

// Doing says in one sentence how far an unsettled dispatch has got.
func (d *Dispatch) Doing() string {
	switch {
	case d.AwaitsPerson():
		return d.WhyWaiting()
	case d.Cancel != "":
		return "the dispatch is ending"
	case d.PushWaits():
		return "the push is waiting, and is tried again on every tick: " + d.Stuck.Reason
	case d.Job != "" && d.Result != nil:
		return "the branch moved, so the fix is being verified again"
	case d.Job != "" && d.TaskQueue != "":
		return "a dispatch of this run is with the workers"
	case d.Job != "":
		return "an agent is at work on this run"
	case d.Undoes != "":
		return "the revert is being pushed"
	}
	return "the agent has finished, and its work is being checked and pushed"
}

// HasAnswersToPost reports whether the unsettled dispatch's agent answered or declined anything that was written on GitHub.
func (s *State) HasAnswersToPost() bool {
	d := s.Unsettled()
	return slices.ContainsFunc(d.Batch, func(sent BatchItem) bool {
		claim, _ := d.Claim(sent.Item)
		return s.Item(sent.Item).Public() && (claim.Outcome == ClaimAnswered || claim.Outcome == ClaimDeclined)
	})
}
