package poll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

const checksBatch = 25

// checksState is what syncs remember of a head's checks. The JSON names are a storage format.
type checksState struct {
	Head  string `json:"head,omitempty"`
	Tally string `json:"tally,omitempty"`
	Due   bool   `json:"due,omitempty"`
	// Tags were taken before the last reading, so nothing that happened after it can hide behind them.
	Tags   github.CheckTags `json:"tags,omitzero"`
	Retry  *retryState      `json:"trouble,omitempty"`
	ReadAt time.Time        `json:"read,omitzero"`
	// These are Unix seconds: when the head appeared, when its tally last changed, and when that was last asked for.
	PushedAt  int64 `json:"pushed,omitempty"`
	ChangedAt int64 `json:"changed,omitempty"`
	LookedAt  int64 `json:"looked,omitempty"`
}

// head is the head commit of an open run.
type head struct {
	task
	run *feedback.Run
}

// checks reads the checks that are new or have changed. Asking whether they have is much cheaper, and comes first.
func (p *pass) checks(ctx context.Context) error {
	if p.halted || !p.reached {
		return nil
	}
	p.unreachable = 0
	heads, err := p.heads(ctx)
	if err != nil {
		return err
	}
	probed, err := p.probe(ctx, mostActive(heads, p.config.Now()))
	if err == nil {
		err = p.pollTallies(ctx, heads, probed)
	}
	examiner := p.examiner()
	if err == nil {
		err = p.readChecks(ctx, examiner, heads)
	}
	if err != nil || !p.keptChecks {
		return err
	}
	return p.tagNewcomers(ctx, examiner, heads)
}

// tagNewcomers takes the first ETags of the heads that have just turned out to be active, so that the next sync is free.
func (p *pass) tagNewcomers(ctx context.Context, examiner *examiner, heads []head) error {
	if err := p.loadRuns(ctx); err != nil {
		return err
	}
	for i, h := range heads {
		heads[i].run = cmp.Or(p.runs[h.id], h.run)
	}
	slices.SortFunc(heads, latestFirst)
	newcomers := slices.DeleteFunc(mostActive(heads, p.config.Now()), func(h head) bool { return h.Checks.Due || h.Checks.Tags != github.CheckTags{} })
	if _, err := p.probe(ctx, newcomers); err != nil {
		return err
	}
	return p.readChecks(ctx, examiner, newcomers)
}

// heads returns the heads that have been read, the latest activity first, and marks those that are plainly due.
func (p *pass) heads(ctx context.Context) (heads []head, err error) {
	if p.outcome.Read > 0 {
		if err := p.loadRuns(ctx); err != nil {
			return nil, err
		}
	}
	now := p.config.Now()
	for _, t := range append(p.tasks(false), p.tasks(true)...) {
		run := p.runs[t.id]
		if run == nil || !run.Watched() || t.Retry != nil {
			continue
		}
		if t.Checks.Head != run.PR.Head {
			// A head is no younger than its pull request's last change, by GitHub's clock.
			pushedAt := now.Unix()
			if !p.serverTime.IsZero() {
				pushedAt -= max(0, p.serverTime.Unix()-run.PR.UpdatedAt.Unix())
			}
			t.Checks, t.repo.dirty = checksState{Head: run.PR.Head, Due: true, PushedAt: pushedAt, ChangedAt: pushedAt}, true
		}
		// A reading by a command or a dispatch leaves the tally behind.
		readAt := run.HeadStatus.ReadAt
		if p.scope.Everything || readAt.IsZero() || readAt.After(t.Checks.ReadAt) && !readAt.After(now) {
			t.Checks.Due, t.repo.dirty = true, true
		}
		heads = append(heads, head{t, run})
	}
	slices.SortFunc(heads, latestFirst)
	return heads, nil
}

// undescribed reports whether a failure still lacks its item.
func (p *pass) undescribed(h head) bool {
	return slices.ContainsFunc(h.run.HeadStatus.Checks, func(c feedback.Check) bool {
		return c.State == feedback.Failing && !c.Detailed && p.config.Sink.WantsCheck(h.run.PR.Repo, c.Name)
	})
}

func (p *pass) readChecks(ctx context.Context, examiner *examiner, heads []head) error {
	var due, retrying, undescribed []head
	for _, h := range heads {
		switch {
		case h.Checks.Retry != nil:
			if !p.rests(h.repo, h.Checks.Retry) {
				retrying = append(retrying, h)
			}
		case h.Checks.Due:
			due = append(due, h)
		case p.undescribed(h):
			undescribed = append(undescribed, h)
		}
	}
	for batch := range slices.Chunk(slices.Concat(due, undescribed, retrying), checksBatch) {
		if examiner.busy() && !slices.ContainsFunc(batch, func(h head) bool { return h.Checks.Due }) {
			continue
		}
		may, err := p.mayRead(ctx)
		if may {
			err = p.readChecksOf(ctx, examiner, batch)
		} else {
			p.leaveUndone(tasksOf(batch))
		}
		if err != nil {
			return err
		}
	}
	if examiner.busy() && !p.scope.Everything {
		p.postpone("the logs of any further failed checks wait for the next sync")
	}
	return nil
}

func tasksOf(heads []head) []task {
	tasks := make([]task, len(heads))
	for i, h := range heads {
		tasks[i] = h.task
	}
	return tasks
}

func (p *pass) readChecksOf(ctx context.Context, examiner *examiner, batch []head) error {
	if p.stopped() {
		p.leaveUndone(tasksOf(batch))
		return nil
	}
	readAt := p.config.Now()
	results, err := p.config.GitHub.Checks(ctx, idsOf(tasksOf(batch)))
	if err != nil && len(batch) > 1 && !blinding(err) && github.KindOf(err) != github.Forbidden && ctx.Err() == nil {
		for single := range slices.Chunk(batch, 1) { // One head may have too many checks for the whole query.
			if err := p.readChecksOf(ctx, examiner, single); err != nil {
				return err
			}
		}
		return nil
	}
	readings, next := map[int64]feedback.CheckReading{}, map[*pullState]checksState{}
	for i, h := range batch {
		result := resultAt(results, i, err)
		reading, err := examiner.reading(ctx, h.run, result, readAt)
		switch h.repo.dirty = true; {
		case err != nil:
			failure := p.failIn(ctx, h.repo, h.run.ID(), fmt.Errorf("its checks: %w", err))
			h.Checks.Due, h.Checks.Retry = true, h.Checks.Retry.after(failure, p.began)
		case reading.Head != h.run.PR.Head:
			h.Due = true // It was pushed to just now.
		default:
			p.answered()
			readings[h.run.Key], next[h.pullState] = reading, h.Checks.after(result.Value.Tally, readAt)
		}
	}
	if len(readings) > 0 {
		p.keptChecks = true
		if err := p.config.Sink.KeepChecks(ctx, readings); err != nil {
			return err
		}
	}
	for pull, state := range next {
		pull.Checks = state
	}
	return nil
}

// after returns the state that follows a reading.
func (s checksState) after(tally string, readAt time.Time) checksState {
	if tally != s.Tally && !s.ReadAt.IsZero() {
		s.ChangedAt = readAt.Unix()
	}
	s.Tally, s.Due, s.Retry, s.ReadAt, s.LookedAt = tally, false, nil, readAt, readAt.Unix()
	return s
}
