package worktree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Limits of what is read of a fix.
const (
	maxFixCommits  = 1000
	maxFixFiles    = 100_000
	maxFixBytes    = 256 << 20
	maxFixFindings = 100_000
	maxFixTime     = 2 * time.Minute
)

// ErrRemoteNeeded means that only the remote can tell whose commits a fix holds, and that it could not be read.
var ErrRemoteNeeded = errors.New("cannot tell the agent's commits from others' without the remote")

// Fix is what the agent's own commits do.
type Fix struct {
	// Own holds those commits, oldest first.
	Own []string
	// Files is sorted by path, and leaves out our own ticket document.
	Files []ChangedFile
	Leaks []Leak
}

// ReadFix reads the commits of base..commit that the remote's branches do not have, and scans what they add.
// With an error, the Fix holds what was read until then.
func (t Tree) ReadFix(ctx context.Context, base, commit string, upstream Upstream, scanner *safetext.Scanner) (Fix, error) {
	if err := checkCommits(base, commit); err != nil {
		return Fix{}, err
	}
	r, err := t.look(ctx)
	if err != nil {
		return Fix{}, err
	}
	g, err := r.sealed(commit)
	if err != nil {
		return Fix{}, err
	}
	commits, err := g.lineage(ctx, commit, "^"+base)
	if err != nil {
		return Fix{}, err
	}
	// The agent can write its reflog, so that only says when to ask. If it names too few, more counts as the agent's.
	foreign := r.workspace().state.Foreign
	if slices.ContainsFunc(commits, func(c link) bool { return c.parents > 1 || slices.Contains(foreign, c.id) }) {
		published, err := t.publishedWithout(ctx, g, commit, upstream)
		if err != nil {
			return Fix{}, err
		}
		if commits, err = g.lineage(ctx, append(published, commit, "^"+base)...); err != nil {
			return Fix{}, err
		}
	}
	return r.readCommits(ctx, g, commits, scanner)
}

// link is a commit, and how many parents it has.
type link struct {
	id      string
	parents int
}

// lineage lists a range, parents first.
func (g git) lineage(ctx context.Context, revs ...string) ([]link, error) {
	out, err := g.raw(ctx, slices.Concat([]string{"rev-list", "--reverse", "--topo-order", "--parents"}, revs, []string{"--"})...)
	var links []link
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		links = append(links, link{ids[0], len(ids) - 1})
	}
	return links, err
}

// publishedWithout fetches the pull request's branch and its base, and returns their heads as exclusions from a range.
// It leaves out one that has the commit, as after a crash behind the push, since that would leave nothing of the fix.
func (t Tree) publishedWithout(ctx context.Context, sealed git, commit string, upstream Upstream) ([]string, error) {
	r, err := t.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer r.leave()
	var exclusions []string
	for _, from := range []struct{ url, branch, kind string }{{t.URL, t.Branch, "head"}, {upstream.URL, upstream.Branch, "base"}} {
		if checkRemote(from.url, from.branch) != nil {
			continue
		}
		head, err := r.fetch(ctx, from.url, from.branch, from.kind)
		if errors.Is(err, ErrBranchGone) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrRemoteNeeded, err)
		}
		if pushed, err := sealed.contains(ctx, head, commit); err != nil {
			return nil, err
		} else if !pushed {
			exclusions = append(exclusions, "^"+head)
		}
	}
	return exclusions, nil
}

// leaksIn scans all the commits of a range.
func (r *repository) leaksIn(ctx context.Context, revs []string, scanner *safetext.Scanner) ([]Leak, error) {
	g, err := r.sealed(revs[0])
	if err != nil {
		return nil, err
	}
	commits, err := g.lineage(ctx, revs...)
	if err != nil {
		return nil, err
	}
	fix, err := r.readCommits(ctx, g, commits, scanner)
	return fix.Leaks, err
}

func (r *repository) readCommits(ctx context.Context, sealed git, commits []link, scanner *safetext.Scanner) (Fix, error) {
	if len(commits) == 0 {
		return Fix{}, nil
	} else if len(commits) > maxFixCommits {
		return Fix{}, fmt.Errorf("it has more than %d commits", maxFixCommits)
	}
	var own []string
	merges := "--diff-merges=remerge"
	for _, c := range commits {
		own = append(own, c.id)
		if c.parents > 2 { // git cannot redo such a merge, and would show nothing of it.
			merges = "--diff-merges=first-parent"
		}
	}
	ctx, cancel := context.WithTimeout(ctx, maxFixTime)
	defer cancel()
	p := &patchReader{scanner: scanner, paths: pathHistories{}}
	sealed = sealed.input(strings.Join(own, "\n") + "\n")
	err := sealed.stream(ctx, p.readMessages, "cat-file", "--batch")
	if err == nil {
		err = sealed.stream(ctx, p.readLog, "log", "--no-walk=unsorted", "--stdin", "--format=commit %H", merges,
			"--raw", "--no-abbrev", "--patch", "--unified=0", "--text", "--no-prefix", "--find-renames", "--ignore-submodules=none")
	}
	if err == nil && len(p.pointers) > 0 {
		err = r.readLFS(ctx, p)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("reading it took more than %.0f minutes", maxFixTime.Minutes())
	}
	p.endCommit()
	return Fix{own, p.paths.net(), p.leaks}, err
}
