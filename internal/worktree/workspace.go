package worktree

import (
	"cmp"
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
	gitDir    string // the checkout's own
	common    string // where objects and refs live
	statePath string
	state     state
	// local is what the supervisor knows about the job. It is empty in the operator.
	local Local

	// The rest is empty in the user's checkout.
	repo       *repository
	job        jobRepo
	branch     string       // that the job's repository is on; our own head is detached
	left       string       // the command, other than a merge, that is half done there
	modules    []*workspace // the submodules that are checked out
	name, path string       // of a submodule
}

// state is kept where operator and supervisor both find it, and outside the job's repository.
type state struct {
	Ours bool `json:"ours,omitempty"`
	// Run names the tree whose job this is. Several may take turns in the user's checkout.
	Run string `json:"run,omitempty"`
	// Branch is the local branch that a job must stay on.
	Branch string `json:"branch,omitempty"`
	// Head is the commit last checked out in full. It is empty in a worktree never filled.
	Head string `json:"head,omitempty"`
	// URL and Follows are the remote and its branch, for the job's `git push`.
	URL     string `json:"url,omitempty"`
	Follows string `json:"follows,omitempty"`
	// Exchanged is nil in a worktree of the first release.
	Exchanged *exchanged `json:"exchanged,omitempty"`
	// Settings are those of the user's repository when the job that is at work began, and Planted what an earlier job changed.
	Settings settings `json:"settings,omitempty"`
	Planted  settings `json:"planted,omitempty"`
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

// locate finds the repository of a checkout of the user's, whose top is dir.
func locate(ctx context.Context, g git, dir string) (*workspace, error) {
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
	return w, nil
}

// openUsers adds the state, which is kept under root. A job of the first release keeps it in the git directory.
func openUsers(ctx context.Context, root, dir string, env []string) (*workspace, error) {
	w, err := locate(ctx, newGit(env), dir)
	if err != nil {
		return nil, err
	}
	w.statePath = filepath.Join(w.gitDir, stateFile)
	if own := usersStatePath(root, dir); root != "" && (exists(own) || !exists(w.statePath)) {
		w.statePath = own
	}
	w.loadState()
	w.state.Ours = false
	return w, nil
}

func usersStatePath(root, dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	return filepath.Join(absolute(root), "checkouts", digest(absolute(dir))+".json")
}

// loadState takes a missing or damaged file for an empty state, in which nothing is rolled back.
func (w *workspace) loadState() {
	w.state = state{}
	data, err := os.ReadFile(w.statePath)
	if err != nil || json.Unmarshal(data, &w.state) != nil {
		w.state = state{}
	}
}

func (w *workspace) saveState() error {
	data, err := json.Marshal(w.state)
	if err != nil {
		return err
	}
	return replaceFile(w.statePath, string(data))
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
func (w *workspace) unfinished() string { return cmp.Or(w.left, unfinishedIn(w.gitDir)) }

func unfinishedIn(gitDir string) string {
	for _, op := range operations {
		if exists(filepath.Join(gitDir, op.file)) {
			return op.name
		}
	}
	return ""
}

func (w *workspace) forgetUnfinished() error {
	var errs []error
	w.left = ""
	for _, op := range operations {
		errs = append(errs, os.RemoveAll(filepath.Join(w.gitDir, op.file)))
	}
	return errors.Join(errs...)
}

var mergeFiles = []string{"MERGE_MSG", "MERGE_MODE", "MERGE_HEAD"}

func (w *workspace) forgetMerge() (err error) {
	for _, name := range mergeFiles {
		err = errors.Join(err, os.RemoveAll(filepath.Join(w.gitDir, name)))
	}
	return err
}
