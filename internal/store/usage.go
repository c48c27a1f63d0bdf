package store

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const (
	userPauseKey = "pause.user"
	// agentPauseKey is followed by the agent's name, and agentPauseKeys matches them all.
	agentPauseKey  = "pause.agent:"
	agentPauseKeys = "key GLOB '" + agentPauseKey + "*'"
)

// SetUserPause pauses all dispatch on a person's word. The zero Pause ends it.
func (s *Store) SetUserPause(ctx context.Context, pause feedback.Pause) error {
	return s.Put(ctx, userPauseKey, pause)
}

// SetAgentPause pauses the named agent, which cannot work. The zero Pause ends it.
func (s *Store) SetAgentPause(ctx context.Context, agent string, pause feedback.Pause) error {
	return s.Put(ctx, agentPauseKey+agent, pause)
}

// EndAgentPauses ends the pause of every agent.
func (s *Store) EndAgentPauses(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM memory WHERE `+agentPauseKeys)
}

// Usage returns the pauses, and the dispatches that are unsettled or began since the given time.
func (s *Store) Usage(ctx context.Context, since time.Time) (usage feedback.Usage, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		usage, err = loadUsage(tx, since)
		return err
	})
	return usage, err
}

func loadUsage(tx *sql.Tx, since time.Time) (usage feedback.Usage, err error) {
	if _, err := scanValue(tx.QueryRow(selectValue, userPauseKey), &usage.UserPause); err != nil {
		return usage, err
	}
	usage.AgentPauses = map[string]feedback.Pause{}
	err = each(tx, func(rows *sql.Rows) error {
		var key string
		var pause feedback.Pause
		err := rows.Scan(&key, asJSON{&pause})
		usage.AgentPauses[strings.TrimPrefix(key, agentPauseKey)] = pause
		return err
	}, `SELECT key, value FROM memory WHERE `+agentPauseKeys)
	if err != nil {
		return usage, err
	}
	err = each(tx, func(rows *sql.Rows) error {
		var use feedback.Use
		err := rows.Scan(&use.Run, &use.Agent, asMillis{&use.StartedAt}, &use.Ordered, &use.Revert, &use.Stage, &use.Idle, &use.Outcome, &use.CostUSD)
		usage.Recent = append(usage.Recent, use)
		return err
	}, `SELECT run, agent, started_at, ordered, undoes != '', stage, stuck != '' AND job = '' OR stuck_cause NOT IN ('', 'denied'), outcome, cost_usd FROM dispatches
		WHERE seq IN (SELECT seq FROM dispatches WHERE started_at >= ? UNION SELECT seq FROM dispatches WHERE stage != 'settled')
		ORDER BY started_at`, millis(since))
	return usage, err
}

// Access returns when agents had GitHub access, in dispatches that began since the given time.
func (s *Store) Access(ctx context.Context, since time.Time) (times []feedback.Access, err error) {
	err = s.read(ctx, func(tx *sql.Tx) error {
		return each(tx, func(rows *sql.Rows) error {
			var access feedback.Access
			var unsettled feedback.Result
			err := rows.Scan(asMillis{&access.From}, asMillis{&access.Until}, asJSON{&unsettled})
			if access.Until.IsZero() { // The agent of work that waits has ended, and the user must be able to answer it.
				access.Until = unsettled.ReadAt
			}
			times = append(times, access)
			return err
		}, `SELECT started_at, settled_at, iif(stage IN ('awaiting', 'publishing'), result, '') FROM dispatches WHERE started_at >= ? AND github_access`, millis(since))
	})
	return times, err
}
