package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// MaxBundle is the size in bytes of the largest bundle. Temporal ends a workflow whose history
// passes 50 MB, and several workers may have sent one each before a result is taken.
const MaxBundle = 8 << 20

// Bundle carries a job's commits to another machine. The JSON names are a wire format.
type Bundle struct {
	Commit string `json:"commit"`
	// Data is a git bundle of what Commit adds to its BaseCommits.
	Data []byte `json:"data"`
	// Pulled are those of its commits that the agent did not make.
	Pulled []string `json:"pulled,omitempty"`
}

// BaseCommits is what both machines have: the head of the pull request and, for a conflict, the commit that is merged in.
type BaseCommits struct{ Base, Merge string }

// beyond is the range of commits from the base commits to tip.
func (g BaseCommits) beyond(tip string) ([]string, error) {
	if g.Merge == "" {
		return []string{tip, "^" + g.Base}, checkCommits(tip, g.Base)
	}
	return []string{tip, "^" + g.Base, "^" + g.Merge}, checkCommits(tip, g.Base, g.Merge)
}

// Unfit is why commits cannot be carried or taken in. Trying again with the same ones would not help.
type Unfit struct {
	Reason string
	// Stale says that the remote no longer has the base commits.
	Stale bool
}

func (u *Unfit) Error() string { return u.Reason }

func unfit(format string, args ...any) error { return &Unfit{Reason: fmt.Sprintf(format, args...)} }

const (
	stayLocal = "make this change by hand, or give the repository `runner: {kind: local}`"
	tooLarge  = "the bundle of the commits is larger than the limit of 8 MiB; " + stayLocal
)

// Pack bundles what commit adds to the base commits. It fails with *Unfit, also if that holds one of the secrets.
func (t Tree) Pack(ctx context.Context, commit string, bases BaseCommits, secrets []string) (*Bundle, error) {
	revs, err := bases.beyond(commit)
	if err != nil {
		return nil, err
	}
	r, err := t.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer r.leave()
	// A bundle can name only a ref.
	ref := r.runRef("bundle")
	clearRefLock(r.common, ref)
	if err := r.git.run(ctx, "update-ref", ref, commit); err != nil {
		return nil, err
	}
	g := r.git
	g.limit = MaxBundle + 1
	data, err := g.raw(ctx, slices.Concat([]string{"bundle", "create", "--quiet", "-", ref}, revs[1:])...)
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBundle {
		return nil, unfit(tooLarge)
	}
	if err := r.checkCargo(ctx, revs, secrets); err != nil {
		return nil, err
	}
	bundle := &Bundle{Commit: commit, Data: []byte(data)}
	if foreign := r.ours().state.Foreign; len(foreign) > 0 {
		carried, err := r.git.commitIDs(ctx, revs...)
		bundle.Pulled = slices.DeleteFunc(carried, func(id string) bool { return !slices.Contains(foreign, id) })
		return bundle, err
	}
	return bundle, nil
}

func (g git) commitIDs(ctx context.Context, revs ...string) ([]string, error) {
	out, err := g.raw(ctx, slices.Concat([]string{"rev-list"}, revs, []string{"--"})...)
	return strings.Fields(out), err
}

func (r *repository) checkCargo(ctx context.Context, revs, secrets []string) error {
	if adds, err := r.git.addsLFS(ctx, revs...); err != nil {
		return err
	} else if adds {
		return unfit("the commits add a Git LFS object, which a bundle cannot carry; " + stayLocal)
	}
	if len(secrets) == 0 {
		return nil
	}
	leaks, err := r.leaksIn(ctx, revs, safetext.NewScanner(secrets...))
	switch {
	case slices.ContainsFunc(leaks, func(l Leak) bool { return l.Known }):
		return unfit("the commits hold one of the worker's secrets, and were not sent; find out how the agent came by it")
	case err != nil && ctx.Err() == nil:
		return unfit("the commits could not be checked for the worker's secrets (%v); %s", err, stayLocal)
	}
	return err
}

// unpack stores a bundle's objects, and checks that its commit is a change on top of the base commits.
func (r *repository) unpack(ctx context.Context, bundle *Bundle, bases BaseCommits) error {
	if len(bundle.Data) > MaxBundle {
		return unfit(tooLarge)
	}
	header, pack, _ := strings.Cut(string(bundle.Data), "\n\n")
	revs, err := bases.beyond(bundle.Commit)
	if err != nil || !strings.HasPrefix(header, "# v2 git bundle\n") || !strings.Contains(header, "\n"+bundle.Commit+" ") {
		return unfit("the bundle is corrupt: its header does not name the commit")
	}
	elsewhere := unfit("the bundle is not built on the dispatch's base, %.12s", bases.Base)
	for line := range strings.Lines(header) {
		if needed, ok := strings.CutPrefix(line, "-"); ok {
			if needed, _, _ = strings.Cut(strings.TrimSpace(needed), " "); !commitID.MatchString(needed) {
				return unfit("the bundle is corrupt: its header is malformed")
			}
			if found, err := r.git.resolve(ctx, needed); found == "" {
				return refusedUnless(err, elsewhere)
			}
		}
	}
	// Unlike `git bundle unbundle`, this checks each object, and that none is missing.
	err = r.git.input(pack).run(ctx, "index-pack", "--stdin", "--fix-thin", "--strict")
	if err == nil {
		err = r.git.run(ctx, slices.Concat([]string{"rev-list", "--objects", "--quiet"}, revs, []string{"--"})...)
	}
	if badData(err) {
		return unfit("the bundle is corrupt (%v)", err)
	} else if err != nil {
		return err
	}
	if descends, err := r.git.contains(ctx, bundle.Commit, bases.Base); !descends {
		return refusedUnless(err, elsewhere)
	}
	changes, err := r.git.changes(ctx, bases.Base, bundle.Commit)
	// A conflict may rightly be resolved by keeping our side whole.
	if bundle.Commit == bases.Base || bases.Merge == "" && !slices.ContainsFunc(changes, func(c change) bool { return !isFeedback(c.Path) }) {
		return refusedUnless(err, unfit("the bundle changes nothing"))
	}
	return refusedUnless(err, r.pin(ctx, bundle.Commit))
}

func refusedUnless(trouble, refusal error) error {
	if trouble != nil {
		return trouble
	}
	return refusal
}
