package store

import (
	"context"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const totalsKey = "totals"

// Totals returns the counts of all that was ever settled.
func (s *Store) Totals(ctx context.Context) (totals feedback.Totals, err error) {
	_, err = s.Get(ctx, totalsKey, &totals)
	return totals, err
}

// saveTotals counts a dispatch in the transaction that settles it, and so exactly once.
func (s *saving) saveTotals() error {
	if s.unsettled == nil || s.unsettled.Stage != feedback.Settled {
		return nil
	}
	var totals feedback.Totals
	if _, err := scanValue(s.tx.QueryRow(selectValue, totalsKey), &totals); err != nil {
		return err
	}
	totals.Add(s.unsettled, s.state.Effects.Changes)
	return s.exec(`INSERT OR REPLACE INTO memory (key, value) VALUES (?, ?)`, totalsKey, asJSON{&totals})
}
