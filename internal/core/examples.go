package core

import (
	"context"

	"github.com/reviewloop/reviewloop/internal/trial/eval"
)

// JudgedCases returns the user's own verdicts as cases to score a model on,
// and the number of ignored items whose text no model may see.
func (c *Core) JudgedCases(ctx context.Context) (cases []eval.Case, withheld int, err error) {
	runs, err := c.Store.Runs(ctx)
	if err != nil {
		return nil, 0, err
	}
	for _, run := range runs {
		state, err := c.Store.State(ctx, run.Key)
		if err != nil {
			return nil, 0, err
		}
		judged, unsafe := eval.Verdicts(c.Policy(), state, c.Now())
		cases, withheld = append(cases, judged...), withheld+unsafe
	}
	return cases, withheld, nil
}
