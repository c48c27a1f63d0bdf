package poll

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"
)

// round is a slow pass over every run, for the changes that no feed shows.
type round struct {
	every time.Duration
	batch int
	// catchUp is the most time that one sync makes up for, so that waking from sleep is no long tick.
	catchUp time.Duration
	last    func(*pullState) int64
}

var (
	// resolutions finds resolved and unresolved threads.
	resolutions = round{every: 5 * time.Minute, batch: 50, catchUp: 5 * time.Minute, last: func(p *pullState) int64 { return p.SweptAt }}
	// rereads finds deletions, minimized comments, edited reviews and changed permissions.
	rereads = round{every: time.Hour, batch: readBatch, catchUp: 10 * time.Minute, last: func(p *pullState) int64 { return p.ReadAt }}
)

// task is one pull request to ask about.
type task struct {
	id   string
	repo *repo
	*pullState
}

func (p *pass) tasks(due bool) []task {
	var tasks []task
	if !due {
		tasks = make([]task, 0, len(p.runs))
	}
	for _, r := range p.repos {
		for id, pull := range r.Pulls {
			if pull.Due == due && !r.broken {
				tasks = append(tasks, task{id, r, pull})
			}
		}
	}
	return tasks
}

func idsOf(tasks []task) []string {
	ids := make([]string, len(tasks))
	for i, t := range tasks {
		ids[i] = t.id
	}
	return ids
}

// share picks this sync's part of a round: the longest-waiting, in proportion to the time since the last sync.
// It moves them to the front of tasks.
func (r round) share(tasks []task, now time.Time, elapsed time.Duration) []task {
	second := now.Unix()
	age := func(t task) time.Duration { return (time.Duration(second-r.last(t.pullState)) * time.Second).Abs() }
	if !slices.ContainsFunc(tasks, func(t task) bool { return age(t) >= r.every }) {
		return nil
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Or(cmp.Compare(age(b), age(a)), cmp.Compare(a.id, b.id)) })
	part := float64(len(tasks)) * float64(min(elapsed, r.catchUp)) / float64(r.every)
	batches := max(1, int(math.Ceil(part/float64(r.batch))))
	end := 0
	for ; batches > 0 && end < len(tasks) && age(tasks[end]) >= r.every; batches-- {
		// A query costs a point however small, so those that are nearly due fill it up.
		for full := min(end+r.batch, len(tasks)); end < full && age(tasks[end]) >= r.every/2; {
			end++
		}
	}
	return tasks[:end]
}

// unknownWaits are the pauses before mergeability is asked for again. After the last, it is left to the round.
var unknownWaits = []time.Duration{0, 0, 25 * time.Second, time.Minute, 2 * time.Minute}

func (p *pullState) noteMergeability(mergeability string) {
	if p.Unknown = min(p.Unknown+1, len(unknownWaits)+1); mergeability != "" {
		p.Unknown = 0
	}
}

// toSweep is this sync's share of the round, and the runs whose mergeability should be known by now.
func (p *pass) toSweep() []task {
	tasks := p.tasks(false)
	share := len(resolutions.share(tasks, p.began, p.began.Sub(p.ledger.SyncedAt)))
	unknown := slices.DeleteFunc(tasks[share:], func(t task) bool {
		return t.Unknown == 0 || t.Unknown > len(unknownWaits) || since(t.SweptAt, p.began) < unknownWaits[t.Unknown-1]
	})
	return tasks[:share+len(unknown)]
}

// sweep marks as due the runs whose threads were resolved or unresolved, or whose mergeability has changed.
func (p *pass) sweep(ctx context.Context) error {
	p.unreachable = 0
	for batch := range slices.Chunk(p.toSweep(), resolutions.batch) {
		if may, err := p.maySweep(ctx, 1); !may {
			return err
		}
		results, err := p.config.GitHub.Digests(ctx, idsOf(batch))
		if ctx.Err() != nil || blinding(err) {
			p.fail(ctx, CauseNetwork, cmp.Or(err, ctx.Err()))
			return nil
		}
		if err != nil {
			p.config.Log.DebugContext(ctx, "a sweep failed, so some of its pull requests are read whole", "error", err)
			p.readSomeInstead(batch)
			break
		}
		for i, t := range batch {
			// Reading it whole is also how an error is traced to its repository.
			swept, run := results[i].Value, p.runs[t.id]
			t.Due = results[i].Err != nil || swept.Digest != t.Digest || run == nil || swept.Mergeability != "" && swept.Mergeability != run.PR.Mergeable
			t.noteMergeability(swept.Mergeability)
			t.SweptAt, t.repo.dirty = p.began.Unix(), true
		}
	}
	return nil
}

// readSomeInstead stands in for a failed sweep with one batch of readings, the oldest.
// Reading all of them every five minutes would cost twenty-five times as much as the sweep.
func (p *pass) readSomeInstead(batch []task) {
	slices.SortStableFunc(batch, func(a, b task) int { return cmp.Compare(a.ReadAt, b.ReadAt) })
	for i, t := range batch {
		t.Due, t.SweptAt, t.repo.dirty = i < readBatch, p.began.Unix(), true
		if t.Unknown > 0 {
			t.noteMergeability("")
		}
	}
}

func (p *pass) maySweep(ctx context.Context, cost int) (bool, error) {
	if p.stopped() || !p.reached {
		return false, nil
	}
	quota, err := p.config.GitHub.Quota(ctx)
	if err != nil {
		return false, err
	}
	if !affordsSweep(quota.GraphQL, p.config.Now(), cost) || !affords(quota.REST, cost) {
		p.postpone("sweeps are slowed to leave the quota for new feedback")
		return false, nil
	}
	return true, nil
}
