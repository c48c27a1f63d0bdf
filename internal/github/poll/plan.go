package poll

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// reopenWindow is how long a closed run that was tracked by hand keeps its repository polled.
const reopenWindow = 30 * 24 * time.Hour

// plan settles which repositories to poll, and which of their pull requests to follow.
func (p *pass) plan(ctx context.Context) error {
	p.byName = map[string]*repo{}
	for _, name := range p.scope.Repos {
		r, err := p.repoNamed(ctx, name)
		if err != nil {
			return err
		}
		r.listed = true
	}
	for id, found := range p.ledger.Found {
		r, err := p.repoNamed(ctx, found.Repo)
		if err != nil {
			return err
		}
		pull := r.pull(id, found.Number)
		pull.Due, pull.UpdatedAt = true, max(pull.UpdatedAt, found.UpdatedAt.Unix())
	}
	for i := range p.oldestFirst {
		if err := p.follow(ctx, &p.oldestFirst[i]); err != nil {
			return err
		}
	}
	slices.SortFunc(p.repos, func(a, b *repo) int { return strings.Compare(a.key, b.key) })
	for _, r := range p.repos {
		p.prune(r)
		if r.Signature != p.scope.Signature || p.scope.Everything {
			r.Signature = p.scope.Signature
			r.markAllDue()
		}
	}
	return p.dropUnpolled(ctx)
}

func (p *pass) follow(ctx context.Context, run *feedback.Run) error {
	mayReopen := run.Tracking == feedback.Tracked && p.began.Sub(run.PR.UpdatedAt) < reopenWindow
	if !p.wanted(run, p.byName[strings.ToLower(run.PR.Repo)]) || (!run.PR.Open && !mayReopen) {
		return nil
	}
	r, err := p.repoNamed(ctx, run.PR.Repo)
	if err != nil || !run.PR.Open {
		return err
	}
	pull := r.pull(run.PR.NodeID, run.PR.Number)
	pull.Due = pull.Due || run.MoreToTake
	r.conversation = r.conversation || run.TaskType == feedback.TaskReview
	return nil
}

// prune forgets the pull requests that are no longer to be read.
func (p *pass) prune(r *repo) {
	for id, pull := range r.Pulls {
		keep, run := pull.Due, p.runs[id]
		if run != nil {
			// After a rename the run may belong to the repository's record under its new name.
			home := p.byName[strings.ToLower(run.PR.Repo)]
			keep = p.wanted(run, r) && (pull.Due || (run.PR.Open && home == r))
		} else if _, found := p.ledger.Found[id]; !found && r.Authors != p.soughtIn(r) {
			keep = false
		}
		if keep {
			continue
		}
		delete(r.Pulls, id)
		if r.dirty = true; pull.Due && (run == nil || !run.PR.Open) {
			r.Changes = cursor{} // No open run would bring it back, so the list must.
		}
	}
}

// abandon forgets a pull request that vanished before it became a run, since nobody could
// untrack it. Discovery starts over, and so finds it again if it does exist.
func (p *pass) abandon(r *repo, nodeID string) {
	if p.runs[nodeID] != nil {
		return
	}
	delete(p.ledger.Authors, p.ledger.Found[nodeID].Author)
	delete(p.ledger.Found, nodeID)
	delete(r.Pulls, nodeID)
	r.Changes, r.dirty = cursor{}, true
}

func (p *pass) repoNamed(ctx context.Context, name string) (*repo, error) {
	key := strings.ToLower(name)
	if r := p.byName[key]; r != nil {
		return r, nil
	}
	state, err := p.loadRepo(ctx, key)
	if err != nil {
		return nil, err
	}
	r := &repo{key: key, repoState: state}
	p.repos = append(p.repos, r)
	p.register(r)
	return r, nil
}

func (p *pass) register(r *repo) {
	for _, name := range append([]string{r.key}, r.Names...) {
		if p.byName[name] == nil {
			p.byName[name] = r
		}
	}
}

func (p *pass) dropUnpolled(ctx context.Context) error {
	for _, key := range p.ledger.Repos {
		if r := p.byName[key]; r != nil && r.key == key {
			continue
		}
		for _, prefix := range []string{repoKeyPrefix, permissionsPrefix} {
			if err := p.config.Store.Delete(ctx, prefix+key); err != nil {
				return err
			}
		}
	}
	p.ledger.Repos = nil
	for _, r := range p.repos {
		p.ledger.Repos = append(p.ledger.Repos, r.key)
	}
	return nil
}

// wanted reports whether a run in the given repository, which may be nil, is to be read while it is open.
func (p *pass) wanted(run *feedback.Run, r *repo) bool {
	switch run.Tracking {
	case feedback.Tracked:
		return true
	case feedback.Untracked:
		return false
	}
	viewer := p.viewer
	if viewer == "" {
		viewer = run.Viewer
	}
	return p.covers(r, run.PR.Author, viewer)
}

func (p *pass) covers(r *repo, author feedback.Actor, viewer string) bool {
	listed := r != nil && r.listed
	if len(p.scope.Repos) > 0 && !listed {
		return false
	}
	return slices.ContainsFunc(p.scope.Authors, func(name string) bool {
		switch {
		case name == "*":
			return listed
		case strings.EqualFold(name, "@me"):
			return !author.Bot && author.Login != "" && strings.EqualFold(author.Login, viewer)
		}
		login, bot := parseAuthor(name)
		return strings.EqualFold(author.Login, login) && (author.Bot || !bot)
	})
}

func parseAuthor(name string) (login string, bot bool) {
	login, suffixed := strings.CutSuffix(strings.ToLower(strings.TrimPrefix(name, "@")), "[bot]")
	login, prefixed := strings.CutPrefix(login, "app/")
	return login, suffixed || prefixed
}

// soughtIn says whose pull requests are sought in a repository. When that changes, it is listed afresh.
func (p *pass) soughtIn(r *repo) string {
	where := "found"
	if r.listed {
		where = "listed"
	} else if len(p.scope.Repos) > 0 {
		return ""
	}
	return strings.Join(append([]string{where, p.viewer}, p.scope.Authors...), " ")
}

// cover moves runs between Discovered and Uncovered. It follows the poll, which
// learns of renames, and holds also when GitHub is out of reach.
func (p *pass) cover(ctx context.Context) error {
	home := make(map[string]*repo, len(p.runs))
	for _, r := range p.repos {
		for id := range r.Pulls {
			if home[id] == nil || r.listed {
				home[id] = r
			}
		}
	}
	for id, run := range p.runs {
		from, to := feedback.Discovered, feedback.Uncovered
		if p.wanted(run, home[id]) || p.wanted(run, p.byName[strings.ToLower(run.PR.Repo)]) {
			from, to = to, from
		}
		if run.Tracking != from {
			continue
		}
		err := p.config.Store.Update(ctx, run.Key, func(state *feedback.State) error {
			if state.Run.Tracking == from { // A person may have spoken meanwhile.
				state.Run.Tracking = to
			}
			if !state.Run.Watched() {
				state.Run.Orders.Lapse() // What is ordered while nobody watches is a backlog.
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
