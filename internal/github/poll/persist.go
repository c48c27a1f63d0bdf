package poll

import (
	"context"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// lastSync holds the repositories as this process last stored them, since decoding them all would be most of an idle sync.
type lastSync struct {
	began time.Time
	repos map[string]repoState
}

func (p *pass) loadRepo(ctx context.Context, key string) (repoState, error) {
	if state, ok := p.stored[key]; ok {
		return state, nil
	}
	state := repoState{Pulls: map[string]*pullState{}}
	_, err := p.config.Store.Get(ctx, repoKeyPrefix+key, &state)
	return state, err
}

func (p *pass) load(ctx context.Context) error {
	if _, err := p.config.Store.Get(ctx, ledgerKey, &p.ledger); err != nil {
		return err
	}
	if p.last.began.Equal(p.ledger.SyncedAt) { // No other process has synced since.
		p.stored = p.last.repos
	}
	p.last = lastSync{} // This sync changes them, and may fail to store that.
	err := p.loadRuns(ctx)
	if err != nil {
		return err
	}
	if p.viewer, err = p.config.GitHub.Viewer(ctx); err != nil {
		p.fail(ctx, CauseToken, err)
		p.halted = true
	}
	return nil
}

func (p *pass) loadRuns(ctx context.Context) error {
	runs, err := p.config.Store.Runs(ctx)
	p.oldestFirst, p.runs = runs, make(map[string]*feedback.Run, len(runs))
	for i := range runs {
		p.runs[runs[i].PR.NodeID] = &runs[i]
	}
	return err
}

// save stores the repositories that changed, also during a shutdown.
func (p *pass) save(ctx context.Context, repos ...*repo) error {
	for _, r := range repos {
		if !r.dirty {
			continue
		}
		if err := p.config.Store.Put(context.WithoutCancel(ctx), repoKeyPrefix+r.key, r.repoState); err != nil {
			return err
		}
		r.dirty = false
	}
	return nil
}

func (p *pass) saveLedger(ctx context.Context) error {
	return p.config.Store.Put(context.WithoutCancel(ctx), ledgerKey, p.ledger)
}

func (p *pass) conclude(ctx context.Context) error {
	p.ledger.SyncedAt = p.began
	p.judgeStarvation()
	for _, r := range p.repos {
		if r.Unreachable && r.polled && !r.unchecked {
			r.Unreachable, r.dirty = false, true
		}
	}
	if err := p.save(ctx, p.repos...); err != nil {
		return err
	}
	if err := p.saveLedger(ctx); err != nil {
		return err
	}
	p.concluded, p.last = true, lastSync{p.began, make(map[string]repoState, len(p.repos))}
	for _, r := range p.repos {
		p.last.repos[r.key] = r.repoState
	}
	if !p.reached || p.halted || p.behind || p.starved != "" || len(p.outcome.Failures) > 0 {
		return nil
	}
	return p.config.Store.Put(ctx, vitalsKey, Vitals{LastGood: p.config.Now().UTC().Truncate(time.Second)})
}
