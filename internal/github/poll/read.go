package poll

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

const (
	readBatch = 10
	// readCost is the points of a batch, with room for a few further pages.
	readCost = 10
)

// read reads every pull request that is due, and then this sync's share of the hourly round.
func (p *pass) read(ctx context.Context) error {
	p.unreachable = 0
	stale := rereads.share(p.tasks(false), p.began, p.began.Sub(p.ledger.SyncedAt))
	due := slices.DeleteFunc(p.tasks(true), func(t task) bool { return p.rests(t.repo, t.Retry) })
	slices.SortFunc(due, func(a, b task) int {
		return cmp.Or(cmp.Compare(p.rank(a), p.rank(b)), cmp.Compare(b.UpdatedAt/3600, a.UpdatedAt/3600),
			cmp.Compare(a.repo.key, b.repo.key), cmp.Compare(a.Number, b.Number))
	})
	done := 0
	for batch := range slices.Chunk(due, readBatch) {
		may, err := p.mayRead(ctx)
		if !may {
			p.leaveUndone(due[done:])
			return err
		}
		if err := p.readAndSave(ctx, batch); err != nil {
			return err
		}
		if done += len(batch); p.config.Progress != nil && len(due) > readBatch && !p.stopped() {
			p.config.Progress(done, len(due))
		}
	}
	for batch := range slices.Chunk(stale, readBatch) {
		if may, err := p.maySweep(ctx, readCost); !may {
			return err
		}
		if err := p.readAndSave(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// rank puts last those that failed before, so that they cannot starve the rest, and
// before them those that changed this very second, which may have passed by their turn.
func (p *pass) rank(t task) int {
	switch {
	case t.Retry != nil:
		return 2
	case t.UpdatedAt >= p.serverTime.Unix()-1:
		return 1
	}
	return 0
}

func (p *pass) leaveUndone(tasks []task) {
	p.behind = true
	for _, t := range tasks {
		t.repo.unchecked = true
	}
}

func (p *pass) mayRead(ctx context.Context) (bool, error) {
	if p.stopped() || p.scope.Everything {
		return !p.stopped(), nil
	}
	quota, err := p.config.GitHub.Quota(ctx)
	if err == nil && !affords(quota.GraphQL, readCost) {
		p.starve(reserved("GraphQL", quota.GraphQL))
		return false, nil
	}
	return err == nil, err
}

func (p *pass) readAndSave(ctx context.Context, batch []task) error {
	p.readTogether(ctx, batch)
	for _, t := range batch {
		if err := p.save(ctx, t.repo); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) readTogether(ctx context.Context, batch []task) {
	if p.stopped() {
		p.leaveUndone(batch)
		return
	}
	readAt := p.config.Now()
	results, err := p.config.GitHub.Pulls(ctx, idsOf(batch))
	if err != nil && len(batch) > 1 && !blinding(err) && ctx.Err() == nil {
		// One pull request may be too large, or too slow, for the whole query.
		for single := range slices.Chunk(batch, 1) {
			p.readTogether(ctx, single)
		}
		return
	}
	for i, t := range batch {
		failure := err
		if failure == nil {
			failure = results[i].Err
		}
		if failure == nil {
			failure = p.keep(ctx, t, results[i].Value, readAt)
		}
		if t.repo.dirty = true; failure != nil {
			name := feedback.Ref{Repo: t.repo.name(), Number: t.Number}.String()
			t.Due, t.Retry = true, t.Retry.after(p.failIn(ctx, t.repo, name, failure), p.began)
		}
		if github.KindOf(failure) == github.NotFound {
			p.abandon(t.repo, t.id)
		}
	}
}

func (p *pass) keep(ctx context.Context, t task, pull *github.Pull, readAt time.Time) error {
	p.answered()
	snapshot, err := p.snapshot(ctx, pull, readAt)
	if err != nil {
		return err
	}
	if err := p.config.Sink.Keep(ctx, snapshot); err != nil {
		return err
	}
	refused, err := p.refusedAsOld(ctx, t)
	if err != nil {
		return err
	}
	p.outcome.Read++
	delete(p.ledger.Found, t.id)
	t.Due, t.Retry = refused || unsettled(pull, time.Unix(t.UpdatedAt, 0)), nil
	t.ReadAt, t.SweptAt, t.Digest = readAt.Unix(), readAt.Unix(), pull.Digest()
	t.Fingerprint, t.AsOf = pull.Fingerprint(), pull.AsOf.Unix()
	t.noteMergeability(snapshot.PR.Mergeable)
	if !t.Due && !snapshot.PR.Open {
		delete(t.repo.Pulls, t.id)
	}
	return nil
}

// refusedAsOld reports whether the store holds a reading from the future, as it does after
// the clock was set back. It has then taken this one for an overtaken reading, and dropped it.
func (p *pass) refusedAsOld(ctx context.Context, t task) (bool, error) {
	run := p.runs[t.id]
	if run == nil {
		return false, nil
	}
	readAt, err := p.config.Store.ReadAt(ctx, run.Key)
	return readAt.After(p.config.Now()), err
}

// unsettled reports whether a reading may lack something that no feed will point out again.
func unsettled(pull *github.Pull, listedAt time.Time) bool {
	// A further review in the second of the last one would leave every timestamp as it is.
	sameSecond := !pull.UpdatedAt.Before(pull.AsOf) && pull.UpdatedAt.Sub(pull.AsOf) < overlap
	// The reading came from a replica that is behind the list.
	lagging := pull.UpdatedAt.Before(listedAt) && pull.AsOf.Sub(listedAt) < overlap
	return sameSecond || lagging
}
