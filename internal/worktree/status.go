package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	modeAbsent  = "000000"
	modeGitlink = "160000"
)

// entry is a path's mode and object id in a tree.
type entry struct {
	Mode string `json:"mode"`
	ID   string `json:"id"`
}

func (e entry) absent() bool  { return e.Mode == modeAbsent }
func (e entry) regular() bool { return strings.HasPrefix(e.Mode, "100") }

// at is a record for `git update-index --index-info`. An absent entry removes the path.
func (e entry) at(path string) string { return e.Mode + " " + e.ID + "\t" + path + "\x00" }

// change is one path's difference between two trees.
type change struct {
	Path string `json:"path"`
	Old  entry  `json:"old"`
	New  entry  `json:"new"`
}

// rawDiff asks for the format that parseChanges reads.
var rawDiff = []string{"-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"}

func (g git) changes(ctx context.Context, from, to string) ([]change, error) {
	out, err := g.raw(ctx, slices.Concat([]string{"diff-tree"}, rawDiff, []string{from, to})...)
	return parseChanges(out), err
}

// changesBy lists what each commit did, in order. For a merge that is what its author did
// beyond git's own merge.
func (g git) changesBy(ctx context.Context, commits []commit) ([]change, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	var ids strings.Builder
	for _, c := range commits {
		ids.WriteString(c.id + "\n")
	}
	args := append([]string{"log", "--no-walk=unsorted", "--stdin", "--format=", "--remerge-diff"}, rawDiff...)
	out, err := g.input(ids.String()).raw(ctx, args...)
	return parseChanges(out), err
}

func parseChanges(out string) []change {
	var changes []change
	for records := splitNUL(out); len(records) > 1; records = records[1:] {
		if f := strings.Fields(records[0]); len(f) == 5 && f[0][0] == ':' {
			changes = append(changes, change{records[1], entry{f[0][1:], f[2]}, entry{f[1], f[3]}})
			records = records[1:]
		}
	}
	return changes
}

// status is what `git status` says.
type status struct {
	head, branch string // empty when unborn, or detached
	tracked      []trackedFile
	untracked    []string // a repository inside the checkout ends with a slash
}

type trackedFile struct {
	path             string
	staged, unstaged byte // '.' when unchanged
	index            entry
	submodule        bool
	editedInside     bool // a submodule's tracked files were changed
	unmerged         bool
}

func (s status) clean() bool { return len(s.tracked)+len(s.untracked) == 0 }

// status lists untracked files one by one ("all"), by their folders ("normal") or not at all ("no").
func (w *workspace) status(ctx context.Context, untracked string) (status, error) {
	ignored := "none"
	if w.state.Ours {
		ignored = "dirty"
	} else if untracked == "no" {
		ignored = "untracked"
	}
	out, err := w.raw(ctx, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--ignore-submodules="+ignored, "--untracked-files="+untracked)
	if err != nil {
		return status{}, err
	}
	st, err := parseStatus(out)
	if err != nil || !w.state.Ours {
		return st, err
	}
	st.branch = w.branch
	err = w.addSubmodules(ctx, &st, untracked)
	return st, err
}

func parseStatus(out string) (status, error) {
	var s status
	for _, record := range splitNUL(out) {
		kind, rest, _ := strings.Cut(record, " ")
		switch kind {
		case "#":
			if id, ok := strings.CutPrefix(rest, "branch.oid "); ok && id != "(initial)" {
				s.head = id
			} else if name, ok := strings.CutPrefix(rest, "branch.head "); ok && name != "(detached)" {
				s.branch = name
			}
		case "?":
			s.untracked = append(s.untracked, rest)
		case "1", "u":
			n := map[string]int{"1": 8, "u": 10}[kind]
			f := strings.SplitN(rest, " ", n)
			if len(f) != n || len(f[0]) != 2 || len(f[1]) != 4 {
				return s, fmt.Errorf("git status: unexpected line %q", record)
			}
			s.tracked = append(s.tracked, trackedFile{
				path: f[n-1], staged: f[0][0], unstaged: f[0][1], index: entry{f[3], f[6]},
				submodule: f[1][0] == 'S', editedInside: f[1][2] == 'M', unmerged: kind == "u",
			})
		}
	}
	return s, nil
}

// CheckoutState is a checkout's commit, and a digest of each tracked file that differs from it.
type CheckoutState struct {
	Head    string
	Changed map[string]string
}

// State leaves out untracked files, also those in submodules.
func (l Local) State(ctx context.Context) (_ CheckoutState, err error) {
	w, err := l.open(ctx)
	if err != nil {
		return CheckoutState{}, err
	}
	defer w.close(ctx, &err)
	st, err := w.status(ctx, "no")
	if err != nil {
		return CheckoutState{}, fmt.Errorf("compare the worktree with its commit: %w", err)
	}
	s := CheckoutState{Head: st.head, Changed: map[string]string{}}
	for _, file := range st.tracked {
		s.Changed[file.path] = digestFile(filepath.Join(l.Dir, file.path))
	}
	return s, err
}

// digestFile is never empty, also for a file that is missing.
func digestFile(path string) string {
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
