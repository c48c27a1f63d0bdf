package core

import (
	"cmp"
	"context"
	"path/filepath"
)

const declaredKey = "operator"

// declared is what the operator runs under, which a command without its --policy cannot know. The JSON names are a storage format.
type declared struct {
	Policy string `json:"policy"`
	Mode   string `json:"mode"`
}

func (c *Core) inForce() declared {
	path, _ := filepath.Abs(cmp.Or(c.PolicyFile, c.Home.Policy())) // With no working directory, there is none to name.
	return declared{path, c.Policy().GitPR.ReviewFeedback.Mode}
}

// Declare records the operator's policy file and mode, for `status`.
func (c *Core) Declare(ctx context.Context) error { return c.Store.Put(ctx, declaredKey, c.inForce()) }

// addOperator reports the running operator's mode, if it has another policy file than this command.
func (c *Core) addOperator(ctx context.Context, status *Status) error {
	if !status.OperatorRunning {
		return nil
	}
	var theirs declared
	found, err := c.Store.Get(ctx, declaredKey, &theirs)
	if found && theirs.Policy != c.inForce().Policy {
		status.Mode, status.OperatorPolicy = theirs.Mode, theirs.Policy
	}
	return err
}
