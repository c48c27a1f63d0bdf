// Package inspect reads a fix before it is pushed, and says why it must wait for a person:
// it holds a credential, it could not be read whole, or a guard holds it.
package inspect

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// mostNamed is how many files an inspection or a hold names.
const mostNamed = 5

// Fix is a dispatch's work, from its Base to its Commit, with all that is needed to judge it.
type Fix struct {
	Policy   *policy.Policy
	State    *feedback.State
	Dispatch *feedback.Dispatch
	Tree     worktree.Tree
	// Secrets are the values that must not be pushed.
	Secrets []string
	Now     time.Time
}

// Inspect returns what the agent's own commits change, and why they must wait, if they must.
// It fails only where a later try may succeed: ctx has ended, or the remote is needed and cannot be read.
func Inspect(ctx context.Context, fix Fix) (*feedback.Inspection, []feedback.Hold, error) {
	pr, scanner := fix.State.Run.PR, safetext.NewScanner(fix.Secrets...)
	read, err := fix.Tree.ReadFix(ctx, fix.Dispatch.Base, fix.Dispatch.Commit, worktree.Upstream{URL: pr.BaseCloneURL, Branch: pr.Base}, scanner)
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	} else if errors.Is(err, worktree.ErrRemoteNeeded) {
		return nil, nil, err
	}
	names := namer{scanner, fix.Secrets}
	inspection, holds := fix.summarize(read, names), secretHolds(read.Leaks, fix.Dispatch.Commit, names)
	if err != nil {
		reason := "it could not be checked for secrets or by the guards (" + safetext.RedactedLine(err.Error(), 300, fix.Secrets...) + ")"
		return inspection, append(holds, feedback.Hold{Cause: feedback.CauseUnchecked, Reason: reason}), nil
	}
	files := make([]rules.File, len(read.Files))
	for i, f := range read.Files {
		files[i] = rules.File{
			Path: names.redacted(f.Path), From: names.redacted(f.From),
			Added: f.Added, Deleted: f.Deleted, Bytes: f.Bytes, Binary: f.Binary, New: f.New, Removed: f.Removed,
		}
	}
	guarded, record := applyGuards(fix.Policy, fix.State, fix.Dispatch, files, fix.Now)
	inspection.Guards = record
	return inspection, slices.Concat(holds, guarded), nil
}

func (fix Fix) summarize(read worktree.Fix, names namer) *feedback.Inspection {
	inspection := &feedback.Inspection{Commit: fix.Dispatch.Commit, Own: read.Own}
	changed := map[string]bool{}
	for _, file := range read.Files {
		if file.Undone {
			continue
		}
		changed[file.Path], changed[file.From] = true, true
		if inspection.Files++; inspection.Files <= mostNamed {
			inspection.Paths = append(inspection.Paths, names.shown(file.Path))
		}
	}
	for _, member := range fix.Dispatch.Batch {
		if item := fix.State.Item(member.Item); item != nil && item.Path != "" && changed[item.Path] {
			inspection.Touched = append(inspection.Touched, item.ID)
		}
	}
	return inspection
}

// namer makes the agent's file names fit to store and show.
type namer struct {
	scanner *safetext.Scanner
	secrets []string
}

// redacted changes only a path with a credential in it, so that guards still match the others.
func (n namer) redacted(path string) string {
	if len(n.scanner.Find(path)) == 0 {
		return path
	}
	if path = safetext.Redact(path, n.secrets...); len(n.scanner.Find(path)) == 0 {
		return path
	}
	return safetext.Redacted
}

// shown also quotes a path that is not plain text on one line.
func (n namer) shown(path string) string {
	path = n.redacted(path)
	if quoted := strconv.Quote(path); quoted != `"`+path+`"` {
		path = quoted
	}
	return safetext.Line(path, 200)
}
