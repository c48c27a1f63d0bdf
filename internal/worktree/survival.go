package worktree

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// PushedFix names a fix that was on the branch.
type PushedFix struct {
	Base, Commit string
	// Own holds those commits of Base..Commit that are the fix, if they are known.
	Own []string
	// Since is the head at which it was last judged. What had become of it by then is no news.
	Since string
}

// Survival fetches the branch, and says what has become of each fix there. It writes only objects and
// our own ref: moving a remote-tracking ref unasked would disarm the user's --force-with-lease.
func (t Tree) Survival(ctx context.Context, fixes ...PushedFix) ([]feedback.Survival, error) {
	r, err := t.enter(ctx)
	if err != nil {
		return nil, err
	}
	head, err := r.fetch(ctx, t.URL, t.Branch, "head")
	if r.leave(); err != nil {
		return nil, err
	}
	g, err := r.sealed(head)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxFixTime)
	defer cancel()
	g.limit = maxFixBytes
	j := &fixJudge{git: g, head: head, comparisons: map[[2]string]*comparison{}}
	survivals := make([]feedback.Survival, len(fixes))
	for i, fix := range fixes {
		if survivals[i], err = j.survival(ctx, fix); err != nil {
			return nil, err
		}
	}
	return survivals, nil
}

// fixJudge compares fixes with one head.
type fixJudge struct {
	git
	head        string
	comparisons map[[2]string]*comparison
}

func (j *fixJudge) survival(ctx context.Context, fix PushedFix) (feedback.Survival, error) {
	survival := feedback.Survival{Head: j.head, Files: map[string]feedback.Presence{}}
	if err := checkCommits(fix.Base, fix.Commit, fix.Since); err != nil {
		return survival, err
	}
	if found, err := j.resolve(ctx, fix.Commit); found == "" {
		survival.Unknown = true
		return survival, err
	}
	since, err := j.resolve(ctx, fix.Since)
	if err != nil {
		return survival, err
	}
	fix.Since = cmp.Or(since, fix.Commit)
	commits, err := j.ownCommits(ctx, fix)
	if err != nil {
		return survival, err
	}
	for _, c := range commits {
		if err := j.judgeCommit(ctx, fix, c, survival.Files); err != nil {
			return survival, err
		}
	}
	return survival, nil
}

func (j *fixJudge) ownCommits(ctx context.Context, fix PushedFix) ([]commit, error) {
	if len(fix.Own) == 0 {
		return j.commits(ctx, "--first-parent", fix.Commit, "^"+fix.Base)
	}
	commits, err := j.commits(ctx, fix.Commit, "^"+fix.Base)
	return slices.DeleteFunc(commits, func(c commit) bool { return !slices.Contains(fix.Own, c.id) || len(c.parents) == 0 }), err
}

// judgeCommit lowers each file's presence to that of the commit's change to it.
func (j *fixJudge) judgeCommit(ctx context.Context, fix PushedFix, c commit, files map[string]feedback.Presence) (err error) {
	before := c.parents[0]
	if len(c.parents) > 1 { // A merge's own change is what goes beyond git's.
		if before, err = j.mergedTree(ctx, c.parents[0], c.parents[1]); err != nil {
			return err
		}
	}
	changes, err := j.changes(ctx, before, c.id)
	if err != nil {
		return err
	}
	inherited, err := j.inherits(ctx, fix, c)
	if err != nil {
		return err
	}
	for _, edit := range changes {
		if isFeedback(edit.Path) {
			continue
		}
		presence, err := j.presence(ctx, fix, c.id, edit, inherited)
		if err != nil {
			return err
		}
		files[edit.Path] = max(files[edit.Path], presence)
	}
	return nil
}

// inherits reports whether history shows that the head's code comes from a commit: the branch has only grown,
// or has a rebased copy of it, and nothing says that it was reverted.
func (j *fixJudge) inherits(ctx context.Context, fix PushedFix, c commit) (bool, error) {
	grown, err := j.contains(ctx, j.head, fix.Since)
	if err != nil {
		return false, err
	}
	from := fix.Base
	if grown {
		from = fix.Since
	}
	later, err := j.commits(ctx, j.head, "^"+from)
	subject, _ := cutLine(c.message)
	copied := slices.ContainsFunc(later, func(l commit) bool {
		return l.email == c.email && l.date == c.date && strings.HasPrefix(l.message, subject)
	})
	undone := slices.ContainsFunc(later, func(l commit) bool { return strings.Contains(l.message, "This reverts commit "+c.id) })
	return (grown || copied) && !undone, err
}

func (j *fixJudge) presence(ctx context.Context, fix PushedFix, commit string, edit change, inherited bool) (feedback.Presence, error) {
	now, err := j.fatesAt(ctx, commit, edit, j.head)
	if err != nil || !slices.ContainsFunc(now, func(f fate) bool { return f > reworked }) {
		return feedback.Present, err
	}
	last, lastErr := j.fatesAt(ctx, commit, edit, fix.Since)
	pushed, pushedErr := j.fatesAt(ctx, commit, edit, fix.Commit)
	presence := feedback.Present
	// A file that is unchanged has no fates, and one without hunks has a single one.
	of := func(fates []fate, hunk int) fate {
		if len(fates) == 0 {
			return intact
		}
		return fates[min(hunk, len(fates)-1)]
	}
	for i := range max(len(now), len(last)) {
		switch f := of(now, i); {
		case f <= reworked || f <= of(pushed, i):
		case f > of(last, i) && (f == reverted || !inherited):
			presence = feedback.Gone
		default:
			presence = max(presence, feedback.Replaced)
		}
	}
	return presence, errors.Join(lastErr, pushedErr)
}

// fatesAt returns what a later commit has made of each hunk of a commit's change to a file.
func (j *fixJudge) fatesAt(ctx context.Context, commit string, edit change, later string) ([]fate, error) {
	since, err := j.compare(ctx, commit, later)
	if err != nil {
		return nil, err
	}
	now, changed := since.entries[edit.Path]
	switch {
	case !changed:
		return nil, nil
	case edit.Old.ID == edit.New.ID && now.Mode == edit.Old.Mode:
		return []fate{reverted}, nil
	case edit.Old.ID == edit.New.ID || now.ID == edit.New.ID:
		return nil, nil
	}
	fix, fixErr := j.hunks(ctx, edit.New, edit.Old)
	hunks, laterErr := j.hunks(ctx, edit.New, now)
	switch err = errors.Join(fixErr, laterErr); {
	case err != nil:
		return nil, err
	case len(fix) > 0 && len(hunks) > 0:
		fates := laterWork{hunks, func(line string) bool { return since.gained(ctx, line) }}.fatesOf(fix)
		return fates, since.err
	case now.ID == edit.Old.ID:
		return []fate{reverted}, nil
	}
	return []fate{rewritten}, nil
}

// hunks compares two versions of a file. There are none for a binary file or a submodule.
func (j *fixJudge) hunks(ctx context.Context, fixed, other entry) (_ []hunk, err error) {
	ids := []string{fixed.ID, other.ID}
	for i, e := range []entry{fixed, other} {
		if e.Mode == modeGitlink {
			return nil, nil
		} else if e.absent() {
			if ids[i], err = j.line(ctx, "hash-object", "-w", "--stdin"); err != nil {
				return nil, err
			}
		}
	}
	patch, err := j.raw(ctx, "diff", "--unified=0", "--no-ext-diff", ids[0], ids[1], "--")
	return parseHunks(patch), err
}

// comparison is the difference between a commit of a fix and a later one.
type comparison struct {
	git      git
	from, to string
	// entries holds what the files that differ are now, by their earlier paths.
	entries map[string]entry
	// added is read on first use, and err is what went wrong then.
	added map[string]bool
	err   error
}

func (j *fixJudge) compare(ctx context.Context, from, to string) (*comparison, error) {
	if c := j.comparisons[[2]string{from, to}]; c != nil {
		return c, nil
	}
	out, err := j.raw(ctx, "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--find-renames", "--ignore-submodules=none", from, to)
	if err != nil {
		return nil, err
	}
	c := &comparison{git: j.git, from: from, to: to, entries: map[string]entry{}}
	for records := splitNUL(out); len(records) > 1; records = records[2:] {
		fields := strings.Fields(records[0]) // Two modes, two ids and the status.
		c.entries[records[1]] = entry{fields[1], fields[3]}
		if strings.HasPrefix(fields[4], "R") {
			c.entries[records[2]], records = entry{fields[1], fields[3]}, records[1:]
		}
	}
	j.comparisons[[2]string{from, to}] = c
	return c, nil
}

// gained reports whether any file has gained a line, as codeLine gives it.
func (c *comparison) gained(ctx context.Context, wanted string) bool {
	if c.added == nil {
		var patch string
		patch, c.err = c.git.raw(ctx, "diff-tree", "-r", "--patch", "--unified=0", "--find-renames", "--no-ext-diff", c.from, c.to)
		c.added = map[string]bool{}
		for line := range strings.Lines(patch) {
			if text, ok := strings.CutPrefix(line, "+"); ok {
				c.added[strings.Join(codeLine(text), "")] = true
			}
		}
	}
	return c.added[wanted]
}
