package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
)

const stateFile = "reviewloop.json"

// workspace is a checkout, ours or the user's, with what we remember about it.
type workspace struct {
	git
	gitDir string // the checkout's own
	common string // where objects and refs live
	state  state
	// local is what the supervisor knows about the job. It is empty in the operator.
	local Local
}

// state is kept in the checkout's git directory, where operator and supervisor both find it.
type state struct {
	Ours bool `json:"ours,omitempty"`
	// Run names the tree whose job this is. Several may take turns in the user's checkout.
	Run string `json:"run,omitempty"`
	// Branch is the local branch that a job must stay on.
	Branch string `json:"branch,omitempty"`
	// Head is the commit last checked out in full. It is empty in a worktree never filled.
	Head string `json:"head,omitempty"`
	// Upstream is a digest of the URL and branch that `git push` is set up for.
	Upstream string `json:"upstream,omitempty"`
	// Setup is a digest of the setup lines that last finished.
	Setup string `json:"setup,omitempty"`
	// Kept are untracked paths, and submodules, that are nobody's fix. Folders end with a slash.
	Kept []string `json:"kept,omitempty"`
	// Ignored are the paths on disk that git ignored before the job.
	Ignored []string `json:"ignored,omitempty"`
	// SetupEdits are setup's changes to tracked files.
	SetupEdits []change `json:"setup_edits,omitempty"`
	// Job is how the job left the checkout. Anything beyond it is the user's.
	Job position `json:"job,omitzero"`
	// Captured is the job's fix, once Capture has accepted it, and Uncaptured the head that it found.
	Captured   string `json:"captured,omitempty"`
	Uncaptured string `json:"uncaptured,omitempty"`
	// Merging is the commit that BeginMerge merges in for this job.
	Merging string `json:"merging,omitempty"`
	// Undecided holds a digest of each conflicted file that has no markers, until the agent decides on it.
	Undecided map[string]string `json:"undecided,omitempty"`
	// Concluded is set once Capture has begun to commit that merge.
	Concluded bool `json:"concluded,omitempty"`
	// Foreign are the commits that the agent pulled or merged, and Pulled those that came from the pull request's own branch.
	Foreign []string `json:"foreign,omitempty"`
	Pulled  []string `json:"pulled,omitempty"`
	// Replayed is the last replay, so that repeating it makes no second commit.
	Replayed replayed `json:"replayed,omitzero"`
}

// position is where a checkout stands.
type position struct {
	Head       string `json:"head"`
	Branch     string `json:"branch"`           // empty when detached
	Tree       string `json:"tree"`             // of the files on disk
	Staged     string `json:"staged,omitempty"` // the index's tree, if it has content that is neither in Head nor on disk
	Unfinished string `json:"unfinished,omitempty"`
}

// open finds the checkout whose top is dir.
func open(ctx context.Context, g git, dir string) (*workspace, error) {
	if !exists(filepath.Join(dir, ".git")) {
		return nil, fmt.Errorf("the worktree %s is gone: %w", dir, fs.ErrNotExist)
	}
	g = g.in(dir)
	out, err := g.line(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	w := &workspace{git: g}
	w.gitDir, w.common, _ = strings.Cut(out, "\n")
	w.loadState()
	return w, nil
}

// loadState takes a missing or damaged file for an empty state, in which nothing is rolled back.
func (w *workspace) loadState() {
	data, err := os.ReadFile(filepath.Join(w.gitDir, stateFile))
	if err != nil || json.Unmarshal(data, &w.state) != nil {
		w.state = state{}
	}
}

func (w *workspace) saveState() error {
	data, err := json.Marshal(w.state)
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(w.gitDir, stateFile), string(data))
}

// replaceFile writes all of text or none of it.
func replaceFile(path, text string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return nil
	}
	return home.WriteFile(path, []byte(text), 0o600)
}

// operations are the files by which git remembers an unfinished command.
var operations = []struct{ file, name string }{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"},
	{"BISECT_LOG", "bisect"}, {"BISECT_START", "bisect"},
}

// unfinished names the command that is half done here, if any.
func (w *workspace) unfinished() string {
	for _, op := range operations {
		if exists(filepath.Join(w.gitDir, op.file)) {
			return op.name
		}
	}
	return ""
}

func (w *workspace) forgetUnfinished() error {
	var errs []error
	for _, op := range operations {
		errs = append(errs, os.RemoveAll(filepath.Join(w.gitDir, op.file)))
	}
	return errors.Join(errs...)
}
