package runner

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// verify passes only if the commit to be pushed is what was checked, from the first line to the last.
func (w *work) verify(ctx context.Context, commit string) error {
	if len(w.Job.Verify) == 0 {
		return nil
	}
	before, err := w.checkoutState(ctx)
	if err != nil {
		return err
	}
	if before.head != commit {
		return fmt.Errorf("cannot verify %.12s, since the worktree has moved to %.12s", commit, before.head)
	}
	// What setup did to tracked files is left out of every commit, and a fresh checkout would get it again.
	if edited := before.changedSince(checkoutState{}); edited != "" {
		if w.Job.Agent == nil && len(w.Job.Setup) == 0 {
			return fmt.Errorf("cannot verify, since changes to %s are not in the commit", edited)
		}
		fmt.Fprintf(w.log, "Checking with setup's changes to %s, which are not in the commit.\n", edited)
	}
	err = w.shell(ctx, "verify", w.Job.Verify)
	_ = w.tree().FinishVerify(context.WithoutCancel(ctx)) // Without it, the user's checkout is only left alone.
	if err != nil {
		return err
	}
	after, err := w.checkoutState(ctx)
	if err != nil {
		return err
	}
	if after.head != commit {
		return fmt.Errorf("verify moved HEAD from %.12s to %.12s: agent.verify must only check, and not commit or switch branch", commit, after.head)
	}
	if changed := after.changedSince(before); changed != "" {
		w.state.Result.Output = printable(fmt.Sprintf("The checks passed but rewrote %s. Run them before you finish, and keep what they change.\n", changed))
		return fmt.Errorf("verify changed %s, so what passed is not what would be pushed: make agent.verify only check, or have the agent run it first", changed)
	}
	return nil
}

// checkoutState is a worktree's commit, and a digest of each tracked file that differs from it.
type checkoutState struct {
	head    string
	changed map[string]string
}

// changedSince names the first few files that differ, or is empty.
func (s checkoutState) changedSince(before checkoutState) string {
	const shown = 3
	paths := slices.Sorted(maps.Keys(s.changed))
	paths = slices.DeleteFunc(paths, func(path string) bool { return s.changed[path] == before.changed[path] })
	if len(paths) > shown {
		return fmt.Sprintf("%.200s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return fmt.Sprintf("%.200s", strings.Join(paths, ", "))
}

func (w *work) checkoutState(ctx context.Context) (checkoutState, error) {
	s := checkoutState{changed: map[string]string{}}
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
			// The path is the ninth field, or the eleventh of an unmerged entry.
			count := 9
			if entry[0] == 'u' {
				count = 11
			}
			fields := strings.SplitN(entry, " ", count)
			path := fields[len(fields)-1]
			s.changed[path] = digest(filepath.Join(w.Job.Worktree, path))
		}
	}
	return s, nil
}

// digest is never empty, also for a file that is missing.
func digest(path string) string {
	hash := sha256.New()
	if target, err := os.Readlink(path); err == nil {
		hash.Write([]byte(target))
	} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(hash, file) // A short read shows as a change.
			_ = file.Close()
		}
	}
	return string(hash.Sum(nil))
}
