package operator

import "context"

const provingAtOnce = 4

// prove has the fixes of each run whose head has moved checked, beside the loop.
func (p *pass) prove(ctx context.Context) error {
	for _, state := range p.states {
		if !p.core.DryRun && len(state.FixesToCheck()) > 0 {
			p.proving.start(state.Run.Key, func() error {
				p.core.Prove(ctx, state.Run)
				return nil
			})
		}
	}
	return nil
}
