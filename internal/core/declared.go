package core

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/gofrs/flock"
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

// OperatorRunning reports whether an operator has this home.
func (c *Core) OperatorRunning() bool {
	lock := flock.New(c.Home.OperatorLock(), flock.SetPermissions(0o600))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// OperatorPolicy returns the last operator's policy file and mode, if that file is not this command's.
func (c *Core) OperatorPolicy(ctx context.Context) (file, mode string, err error) {
	var theirs declared
	if found, err := c.Store.Get(ctx, declaredKey, &theirs); !found || theirs.Policy == c.inForce().Policy {
		return "", "", err
	}
	return theirs.Policy, theirs.Mode, nil
}
