package runner

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// verify passes only if the commit to be pushed is what was checked, from the first line to the last.
func (w *work) verify(ctx context.Context) error {
	if len(w.Job.Verify) == 0 {
		return nil
	}
	before, err := w.standing(ctx)
	switch {
	case err != nil:
		return err
	case before.head != cmp.Or(w.state.Result.Commit, before.head):
		return fmt.Errorf("cannot verify %.12s, since the worktree is at %.12s", w.state.Result.Commit, before.head)
	case len(before.changed) > 0:
		return fmt.Errorf("cannot verify, since changes to %s are not in the commit", before.summary())
	}
	if err := w.shell(ctx, "verify", w.Job.Verify); err != nil {
		return err
	}
	after, err := w.standing(ctx)
	switch {
	case err != nil:
		return err
	case after.head != before.head:
		return fmt.Errorf("verify moved HEAD from %.12s to %.12s: agent.verify must only check, and not commit or switch branch", before.head, after.head)
	case len(after.changed) > 0:
		w.state.Result.Output = fmt.Sprintf("The checks passed but rewrote %s. Run them before you finish, and keep what they change.\n", after.summary())
		return fmt.Errorf("verify changed %s, so what passed is not what would be pushed: make agent.verify only check, or have the agent run it first", after.summary())
	}
	return nil
}

// standing is a worktree's commit, and the tracked files that differ from it.
type standing struct {
	head    string
	changed []string
}

func (s standing) summary() string {
	const shown = 3
	if len(s.changed) > shown {
		return fmt.Sprintf("%.200s and %d more", strings.Join(s.changed[:shown], ", "), len(s.changed)-shown)
	}
	return fmt.Sprintf("%.200s", strings.Join(s.changed, ", "))
}

func (w *work) standing(ctx context.Context) (s standing, err error) {
	if err := checkWorktree(w.Job.Worktree); err != nil {
		return s, err
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "--no-optional-locks",
		"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=no", "--ignore-submodules=untracked")
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = w.Job.Worktree, w.env, &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return s, fmt.Errorf("compare the worktree with its commit: %w: %s", err, stderr.String())
	}
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if head, ok := strings.CutPrefix(entry, "# branch.oid "); ok {
			s.head = head
		} else if entry != "" && entry[0] != '#' {
			fieldCount := 9
			if entry[0] == 'u' {
				fieldCount = 11
			}
			fields := strings.SplitN(entry, " ", fieldCount)
			s.changed = append(s.changed, fields[len(fields)-1])
		}
	}
	return s, nil
}
