package worktree

import (
	"errors"
	"fmt"
)

var (
	// ErrBranchGone means that the remote answered and has no such branch.
	ErrBranchGone = errors.New("the branch no longer exists on the remote")
	// ErrHeadMoved means that a push lost the race: the branch is not at the expected commit.
	ErrHeadMoved = errors.New("the branch has moved")
	// ErrConflict means that a fix does not apply to the branch's new head.
	ErrConflict = errors.New("the fix conflicts with the branch's new head")
	// ErrNothingLeft means that the branch's new head already has every change of a fix.
	ErrNothingLeft = errors.New("nothing is left of the fix on the branch's new head")
)

// Blocked is a failure that only a person can clear. Reason gives the cause and the remedy,
// in words that stay the same for as long as the cause does.
type Blocked struct{ Reason string }

func (b *Blocked) Error() string { return b.Reason }

func blocked(format string, args ...any) error {
	return &Blocked{Reason: fmt.Sprintf(format, args...)}
}
