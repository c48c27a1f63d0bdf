package store

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// Fix is a comment whose commit was pushed.
type Fix struct {
	Run       string    `json:"run"`
	Item      int64     `json:"item"`
	WrittenAt time.Time `json:"written_at"`
	FixedAt   time.Time `json:"fixed_at"`
}

// Fixes returns the latest fixes of all runs, closed ones too, oldest first. Checks and conflicts are no comments.
func (s *Store) Fixes(ctx context.Context, limit int) ([]Fix, error) {
	fixes := []Fix{}
	err := s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var fix Fix
			err := rows.Scan(&fix.Run, &fix.Item, asMillis{&fix.WrittenAt}, asMillis{&fix.FixedAt})
			fixes = append(fixes, fix)
			return err
		}, `
			SELECT r.repo || '#' || r.number, i.id, i.written_at, d.settled_at
			FROM dispatches d CROSS JOIN items i CROSS JOIN runs r
			WHERE d.outcome = 'completed' AND i.run = d.run AND i.status = 'addressed' AND i.commit_id = d.commit_id
				AND i.source NOT IN ('check', 'conflict') AND r.key = d.run
			ORDER BY d.seq DESC, i.id DESC LIMIT ?`, limit)
	})
	slices.Reverse(fixes)
	return fixes, err
}
