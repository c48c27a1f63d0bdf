package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Capture commits what the agent left uncommitted, and returns the commit that holds its fix.
// That commit descends from base, is checked out, and is kept under refs/reviewloop/backup/<id>.
//
// If the agent made no change of its own but to feedback documents, the commit is "" and the
// checkout is clean at base. After an error the work is under the same ref.
//
// Call it also when the agent has failed: Rescue rolls the user's checkout back only as far as
// Capture has seen it.
//
// It outlasts ctx, since another run's fetch may keep it waiting. Each command has a time limit of its own.
func (l Local) Capture(ctx context.Context, id, base, message, ticketDoc string) (commit string, err error) {
	ctx = context.WithoutCancel(ctx)
	ref, err := backupRef(id)
	if err := errors.Join(err, checkCommits(base)); err != nil {
		return "", err
	}
	w, err := l.open(ctx)
	if err != nil {
		return "", err
	}
	defer w.close(ctx, &err)
	if !w.state.Ours && w.state.Head != "" && w.state.Head != base {
		return "", errors.New("another pull request's dispatch has taken over your checkout; give each a worktree of its own")
	}
	mergeErr := w.concludeMerge(ctx) // If it fails, the work is saved below as a merge half done.
	s, err := w.snapshot(ctx, base)
	if err != nil {
		return "", err
	}
	if s.Head == w.state.Captured && s.Head != base && w.untouched(s) {
		return s.Head, errors.Join(keep(ctx, w.git, w.common, ref, s.Head), w.run(ctx, "reset", "--quiet", "--"))
	}
	w.state.Branch, w.state.Job = cmp.Or(w.state.Branch, s.Branch), s.position
	if err := w.saveState(); err != nil {
		return "", err
	}
	if commit, err = w.capture(ctx, ref, base, message, ticketDoc, s); err == nil {
		return commit, nil
	}
	err = cmp.Or(mergeErr, err)
	if saveErr := w.save(ctx, ref, s); saveErr != nil {
		return "", errors.Join(err, saveErr)
	}
	return "", fmt.Errorf("%w (the work is kept in %s)", err, ref)
}

func (w *workspace) capture(ctx context.Context, ref, base, message, ticketDoc string, s snapshot) (string, error) {
	if err := w.checkCapture(ctx, base, s); err != nil {
		return "", err
	}
	own, err := w.ownCommits(ctx, base, s.Head)
	if err != nil {
		return "", err
	}
	if err := errors.Join(w.checkExposed(ctx, own, s), w.notePulled(ctx, base)); err != nil {
		return "", err
	}
	if fixed, err := w.provesFix(ctx, base, ticketDoc, own, s); err != nil {
		return "", err
	} else if !fixed {
		return "", w.abandon(ctx, ref, base, s)
	}
	tip, err := w.scrub(ctx, base, s.Head, own)
	if err != nil {
		return "", err
	}
	tree, err := w.treeOf(ctx, tip)
	if err == nil && tree != s.Tree {
		message = safetext.RedactValues(message, w.local.Secrets...)
		tip, err = w.publishable(ctx, commit{tree: s.Tree, parents: []string{tip}, message: message})
	}
	if err != nil {
		return "", err
	}
	if err := w.keepCaptured(ctx, ref, tip); err != nil {
		return "", err
	}
	if err := w.run(ctx, "update-ref", "-m", "commit: reviewloop", "HEAD", tip, s.Head); err != nil {
		return "", err
	}
	w.state.Job.Head, w.state.Job.Staged, w.state.Captured, w.state.Uncaptured = tip, "", tip, s.Head
	if err := w.saveState(); err != nil {
		return "", err
	}
	return tip, w.run(ctx, "reset", "--quiet", "--")
}

// keepCaptured lets a repaired fix take the place of the one before it, so that no backup outlives the push.
func (w *workspace) keepCaptured(ctx context.Context, ref, tip string) error {
	if w.state.Captured != "" && w.run(ctx, "update-ref", ref, tip, w.state.Captured) == nil {
		return nil
	}
	return keep(ctx, w.git, w.common, ref, tip)
}

// checkCapture refuses work that cannot be pushed as an addition to base.
func (w *workspace) checkCapture(ctx context.Context, base string, s snapshot) error {
	switch {
	case s.Unfinished != "":
		return fmt.Errorf("the agent left a %s half done", s.Unfinished)
	case slices.ContainsFunc(s.status.tracked, func(f trackedFile) bool { return f.unmerged }):
		return errors.New("the agent left conflicts unresolved")
	case s.Branch != w.state.Branch || s.Head == "":
		return fmt.Errorf("the agent switched away from the branch %s", w.state.Branch)
	case len(s.mixed) > 0:
		return fmt.Errorf("the agent and setup changed the same lines of %s; make setup leave tracked files alone", nameFiles(s.mixed))
	}
	for _, f := range w.changedSubmodules(s) {
		if f.editedInside {
			return fmt.Errorf("the agent edited the submodule %q, which this pull request cannot carry", f.path)
		}
	}
	descends, err := w.contains(ctx, s.Head, base)
	if err == nil && !descends {
		return fmt.Errorf("the agent rewrote history: its commits do not descend from %.12s", base)
	}
	return err
}

// jobStart is the entry in HEAD's reflog after which all is the job's doing.
const jobStart = "reviewloop: start of a job"

// madeHere matches the reflog's entries for new commits, as opposed to moves to existing ones.
var madeHere = regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b[^:]*:|^(pull|rebase) .*\((pick|reword|edit|squash|fixup|continue)\):|: Merge made by`)

// ownCommits returns the commits of base..head that were made in this checkout since the job
// began, and records the others as foreign. Authorship cannot tell: the user pushes under the same name.
func (w *workspace) ownCommits(ctx context.Context, base, head string) ([]commit, error) {
	w.state.Foreign = nil
	if head == base {
		return nil, nil
	}
	commits, err := w.commits(ctx, head, "^"+base)
	if err != nil {
		return nil, err
	}
	reflog, err := w.raw(ctx, "log", "--walk-reflogs", "--max-count=5000", "--format=%H %gs", "HEAD", "--")
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(reflog, head) {
		return nil, errors.New("the agent's commits cannot be told from others' without a reflog; set core.logAllRefUpdates to true")
	}
	var moves []move
	if w.state.Ours {
		moves = w.job.reflog("HEAD")
	}
	for line := range strings.Lines(reflog) {
		id, action, _ := strings.Cut(strings.TrimSpace(line), " ")
		if action == jobStart {
			break
		}
		moves = append(moves, move{id, action})
	}
	made := map[string]bool{}
	for _, m := range moves {
		made[m.to] = made[m.to] || (madeHere.MatchString(m.action) && !strings.HasSuffix(m.action, ": fast-forward"))
	}
	var own []commit
	for _, c := range commits {
		if made[c.id] {
			own = append(own, c)
		} else {
			w.state.Foreign = append(w.state.Foreign, c.id)
		}
	}
	return own, nil
}

// notePulled remembers which of the foreign commits the pull request's branch had, when the agent last fetched it.
func (w *workspace) notePulled(ctx context.Context, base string) error {
	if w.state.Pulled = nil; len(w.state.Foreign) == 0 {
		return nil
	}
	g := w.git
	upstream, err := w.line(ctx, "for-each-ref", "--format=%(upstream)", "refs/heads/"+w.state.Branch)
	if w.state.Ours {
		g, upstream = w.job.seenBy(g, w.common), w.job.refs()[w.upstreamRef()]
	}
	if upstream == "" {
		return err
	}
	fetched, err := g.commitIDs(ctx, "--ignore-missing", upstream, "^"+base)
	w.state.Pulled = slices.DeleteFunc(fetched, func(id string) bool { return !slices.Contains(w.state.Foreign, id) })
	return err
}

// provesFix reports whether a file that the agent itself changed ends up different from base.
func (w *workspace) provesFix(ctx context.Context, base, ticketDoc string, own []commit, s snapshot) (bool, error) {
	// A conflict may rightly be resolved by taking one side whole.
	if slices.Contains(w.state.Foreign, w.state.Merging) {
		return true, nil
	}
	net, err := w.changes(ctx, base, s.Tree)
	if err != nil {
		return false, err
	}
	net = slices.DeleteFunc(net, func(c change) bool { return c.Path == ticketDoc || isFeedback(c.Path) })
	if len(net) == 0 || len(w.state.Foreign) == 0 {
		return len(net) > 0, nil
	}
	changes, err := w.agentsChanges(ctx, own, s)
	if err != nil {
		return false, err
	}
	first, last := map[string]entry{}, map[string]entry{}
	for _, c := range changes {
		if _, seen := first[c.Path]; !seen {
			first[c.Path] = c.Old
		}
		last[c.Path] = c.New
	}
	return slices.ContainsFunc(net, func(c change) bool { return first[c.Path] != last[c.Path] }), nil
}

// agentsChanges lists in order what the agent did itself, committed or not.
func (w *workspace) agentsChanges(ctx context.Context, own []commit, s snapshot) ([]change, error) {
	committed, err := w.changesBy(ctx, own)
	if err != nil {
		return nil, err
	}
	uncommitted, err := w.changes(ctx, s.Head, s.Tree)
	return append(committed, uncommitted...), err
}

// scrub remakes the agent's commits in the user's style, without setup's files and ours, and
// returns the new head. Commits that need no change keep their ids.
func (w *workspace) scrub(ctx context.Context, base, head string, own []commit) (string, error) {
	if len(own) == 0 {
		return head, nil
	}
	style, err := w.styleOn(ctx, base)
	if err != nil {
		return "", err
	}
	pushed := w.pushedByAgent(ctx, head, own)
	return w.remake(ctx, own, head, func(c *commit) (bool, error) {
		tree, mixed, err := w.strip(ctx, base, c.tree)
		if len(mixed) > 0 {
			return false, fmt.Errorf("the agent committed setup's changes to %s; make setup leave tracked files alone", nameFiles(mixed))
		}
		message := safetext.RedactValues(c.message, w.local.Secrets...)
		stays := tree == c.tree && (slices.Contains(pushed, c.id) || message == c.message && style.allows(*c))
		c.tree, c.message = tree, message
		return stays, err
	})
}

// pushedByAgent returns those of the agent's commits that the remote branch has, or all of them if it cannot tell.
// Remote-tracking refs would not do: a push to a URL moves none.
func (w *workspace) pushedByAgent(ctx context.Context, head string, own []commit) (pushed []string) {
	if !w.local.AgentPushes {
		return nil
	}
	g := w.git
	g.timeout, g.lock = askTimeout, nil
	var unpushed []string
	if out, _ := g.line(ctx, "ls-remote", "--", w.state.URL, "refs/heads/"+w.state.Follows); out != "" {
		unpushed, _ = w.commitIDs(ctx, head, "^"+strings.Fields(out)[0])
	}
	for _, c := range own {
		if !slices.Contains(unpushed, c.id) {
			pushed = append(pushed, c.id)
		}
	}
	return pushed
}

// abandon puts a checkout with no fix in it back at base.
func (w *workspace) abandon(ctx context.Context, ref, base string, s snapshot) error {
	if s.Head == base && s.status.clean() {
		return nil
	}
	if err := w.saveBeyond(ctx, ref, base, s); err != nil {
		return err
	}
	if w.state.Ours {
		return w.reset(ctx, &s, base, offline)
	}
	return w.rollBack(ctx, s, base)
}
