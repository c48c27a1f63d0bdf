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
	// youngFor is how long checks are expected to appear on a head, or to start again.
	youngFor = 10 * time.Minute
	// The wait between two polls of a busy head. With a tick of 15 s the longest keeps within a minute.
	shortestPoll, longestPoll = 10 * time.Second, 40 * time.Second
	// stalledAfter is how long pending checks may show no change before they have to compete for one batch.
	stalledAfter = time.Hour
	// probedHeads is how many are asked about on every sync, in two requests each, which see so many checks.
	probedHeads, probedChecks = 2, 100
)

// tallies finds the checks that were started or run again on a quiet head.
var tallies = round{every: 5 * time.Minute, batch: 100, catchUp: 5 * time.Minute, last: func(p *pullState) int64 { return p.Checks.LookedAt }}

func latestFirst(a, b head) int {
	return cmp.Or(cmp.Compare(b.Checks.ChangedAt, a.Checks.ChangedAt), cmp.Compare(a.id, b.id))
}

func since(unix int64, now time.Time) time.Duration { return now.Sub(time.Unix(unix, 0)).Abs() }

func (h head) pending() bool {
	return slices.ContainsFunc(h.run.HeadStatus.Checks, func(c feedback.Check) bool { return c.State == feedback.Pending })
}

// awaitsRerun reports whether a rerun that we asked for has yet to show.
func (h head) awaitsRerun(now time.Time) bool {
	for name, rerun := range h.run.HeadStatus.Reruns {
		if check, _ := h.run.HeadStatus.Check(name); check.ID == rerun.Failed && now.Sub(rerun.At).Abs() < youngFor {
			return true
		}
	}
	return false
}

// mostActive picks the heads to probe. They are in order, the latest change first.
func mostActive(heads []head, now time.Time) (active []head) {
	for _, h := range heads {
		if len(active) < probedHeads && !h.run.HeadStatus.Forbidden && (since(h.Checks.ChangedAt, now) < youngFor || h.pending()) {
			active = append(active, h)
		}
	}
	return active
}

// probe asks about heads with conditional requests, and returns those that it covered.
func (p *pass) probe(ctx context.Context, heads []head) (map[string]bool, error) {
	probed, now := map[string]bool{}, p.config.Now()
	for _, h := range heads {
		if h.Checks.Tags == noTags {
			continue
		}
		quota, err := p.config.GitHub.Quota(ctx)
		if err != nil || p.stopped() || !affordsSweep(quota.REST, now, 2) || !p.ledger.Polls.room(pollRate, now, 2) {
			return probed, err
		}
		p.ledger.Polls.Used += 2
		tags, err := p.config.GitHub.CheckTags(ctx, h.run.PR.Repo, h.run.PR.Head, h.Checks.Tags)
		switch {
		case blinding(err) || ctx.Err() != nil:
			p.fail(ctx, CauseNetwork, cmp.Or(err, ctx.Err()))
		case err != nil:
			p.config.Log.DebugContext(ctx, "conditional requests for checks fail, so this head goes without", "run", h.run.ID(), "error", err)
			h.Checks.Tags, h.repo.dirty = noTags, true
		case tags != h.Checks.Tags:
			h.Checks.Tags, h.Checks.Due, h.repo.dirty = tags, true, true
		default:
			probed[h.id] = len(h.run.HeadStatus.Checks) < probedChecks
		}
	}
	return probed, nil
}

// noTags marks a head whose probe failed. Failures cost quota, and polls cover it as well.
var noTags = github.CheckTags{"none"}

// pollTallies marks as due the heads whose tally has changed: soon for the busy ones, and in a slow round for the rest.
func (p *pass) pollTallies(ctx context.Context, heads []head, probed map[string]bool) error {
	now := p.config.Now()
	heads = slices.DeleteFunc(slices.Clone(heads), func(h head) bool { return h.Checks.Due })
	busy := busyHeads(heads, probed, now)
	isBusy := make(map[string]bool, len(busy))
	for _, t := range busy {
		isBusy[t.id] = true
	}
	quiet := slices.DeleteFunc(tasksOf(heads), func(t task) bool { return isBusy[t.id] })
	slow := tallies.share(quiet, now, p.began.Sub(p.ledger.SyncedAt))
	if len(slow) > 0 {
		if may, err := p.maySweep(ctx, 1); err != nil {
			return err
		} else if !may {
			slow = nil
		}
	}
	for batch := range slices.Chunk(append(busy, slow...), tallies.batch) {
		if may, err := p.mayRead(ctx); !may {
			return err
		}
		results, err := p.config.GitHub.Tallies(ctx, idsOf(batch))
		if ctx.Err() != nil || blinding(err) {
			p.fail(ctx, CauseNetwork, cmp.Or(err, ctx.Err()))
			return nil
		}
		for i, t := range batch {
			h := head{t, p.runs[t.id]}
			t.Checks.Due = h.differs(resultAt(results, i, err), now)
			t.Checks.LookedAt, t.repo.dirty = now.Unix(), true
		}
	}
	return nil
}

// differs also sends errors on to a whole reading, which traces them to their repository.
func (h head) differs(result github.Result[github.Checks], now time.Time) bool {
	if github.KindOf(result.Err) == github.Forbidden {
		return !h.run.HeadStatus.Forbidden
	}
	// A quick rerun can fail again between two polls, and leave the tally as it was.
	return result.Err != nil || result.Value.Head != h.Checks.Head || result.Value.Tally != h.Checks.Tally || h.awaitsRerun(now)
}

// busyHeads returns the heads whose checks are expected to change, if it is time to look.
// The heads are in order, the latest change first.
func busyHeads(heads []head, probed map[string]bool, now time.Time) []task {
	var due, early []task
	busy := 0
	for _, h := range heads {
		quietFor := since(h.Checks.ChangedAt, now)
		wait := min(max(quietFor/2, shortestPoll), longestPoll)
		switch {
		case probed[h.id] || h.run.HeadStatus.Forbidden:
			continue
		case h.awaitsRerun(now), h.pending() && (quietFor < stalledAfter || busy < tallies.batch):
		case since(h.Checks.PushedAt, now) < youngFor:
			wait = max(quietFor/2, shortestPoll)
		default:
			continue
		}
		if busy++; since(h.Checks.LookedAt, now) >= wait {
			due = append(due, h.task)
		} else {
			early = append(early, h.task)
		}
	}
	// A query costs a point however small, so the others fill it up.
	spare := (tallies.batch - len(due)%tallies.batch) % tallies.batch
	return append(due, early[:min(spare, len(early))]...)
}
