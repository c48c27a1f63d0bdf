package feedback

import "errors"

// What a forge's errors match with errors.Is, so that no step has to know the forge.
var (
	// ErrDenied means that the token may not see or do it, which a person can change.
	ErrDenied = errors.New("access is denied")
	// ErrGone means that it was not found. That matches ErrDenied too, since a forge hides what a token may not see.
	ErrGone = errors.New("it is gone")
	// ErrPermanent means that a write will never succeed.
	ErrPermanent = errors.New("it can never succeed")
)

// SyncScope is what one sync covers, besides the runs that were tracked by hand.
type SyncScope struct {
	// Repos is empty for wherever the authors have open pull requests.
	Repos []string
	// Authors holds logins, "@me", or "*" for everyone in Repos.
	Authors []string
	// Conversation reports whether a repository's conversation comments are feedback.
	Conversation func(repo string) bool
	// Signature stands for the settings that decide what is stored. When it changes, every watched run is read again.
	Signature string
	// Everything is a person's order to read every watched run now. It may spend the reserve.
	Everything bool
}

// SyncFailure is one reason why feedback cannot be read.
type SyncFailure struct {
	// Cause is the same from sync to sync. A repository's is RepoCause and its name.
	Cause string
	Err   error
}

// RepoCause begins the cause of a SyncFailure that concerns one repository.
const RepoCause = "repo:"

// SyncOutcome is what a sync came to.
type SyncOutcome struct {
	// Read counts the snapshots that were kept.
	Read int
	// Failures holds one entry per cause.
	Failures []SyncFailure
	// Deferred says why some work was put off, if any was.
	Deferred string
	// Checked reports whether a cause was tried again, or is no longer in scope.
	// It has recovered if it was checked and is not among the Failures.
	Checked func(cause string) bool
}
