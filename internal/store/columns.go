package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// column ties a column to a field, so that one list serves reading, writing and comparing.
type column struct {
	name  string
	field any
}

type row []column

func runRow(r *feedback.Run) row {
	return row{
		{"node_id", &r.PR.NodeID}, {"repo", &r.PR.Repo}, {"number", &r.PR.Number}, {"pr", asJSON{&r.PR}},
		{"tracking", &r.Tracking}, {"viewer", &r.Viewer}, {"ticket", &r.GivenTicket}, {"task_type", &r.TaskType},
		{"worktree", &r.Worktree}, {"more_to_take", &r.MoreToTake},
		{"pause_reason", &r.Pause.Reason}, {"pause_until", asMillis{&r.Pause.Until}},
		{"obstacle", &r.Obstacle.Reason}, {"obstacle_cause", &r.Obstacle.Cause}, {"retry_at", asMillis{&r.RetryAt}},
		{"orders", asJSON{&r.Orders}}, {"sessions", asJSON{&r.Sessions}},
		{"session", new(string)}, // Sessions has replaced it, but it has no default.
		{"remarks", asJSON{&r.Remarks}}, {"standing", asJSON{&r.HeadStatus}}, {"episode", &r.ActiveAlert}, {"has_files", &r.HasFiles}, {"failed_output", &r.FailedOutput},
	}
}

func itemRow(i *feedback.Item) row {
	return row{
		{"key", &i.Key}, {"status", &i.Status}, {"cause", &i.Cause}, {"reason", &i.Reason},
		{"source", &i.Source}, {"source_id", &i.SourceID}, {"url", &i.URL},
		{"author", &i.Author.Login}, {"bot", &i.Author.Bot}, {"can_write", &i.Author.CanWrite}, {"answers", asJSON{&i.Answers}},
		{"path", &i.Path}, {"start_line", &i.StartLine}, {"line", &i.Line},
		{"severity", &i.Severity}, {"notice", &i.Notice}, {"oversize", &i.Oversize}, {"fingerprint", &i.Fingerprint},
		{"thread_id", &i.ThreadID}, {"thread_root", &i.ThreadRoot},
		{"outdated", &i.Outdated}, {"resolved", &i.Resolved}, {"minimized", &i.Minimized}, {"deleted", &i.Deleted},
		{"published_at", asMillis{&i.PublishedAt}}, {"revision", &i.Revision}, {"version", &i.Version},
		{"written_at", asMillis{&i.WrittenAt}}, {"seen_at", asMillis{&i.SeenAt}},
		{"commit_id", &i.Commit}, {"attempts", &i.Attempts}, {"retry_at", asMillis{&i.RetryAt}}, {"hold", &i.Hold},
		{"label", asJSON{&i.Label}}, {"verdict", &i.Verdict}, {"note", &i.Note}, {"announced", asJSON{&i.Announced}},
		{"stance", &i.Stance}, {"dismissed", &i.Dismissed}, {"blocking", &i.Blocking}, {"reopens", &i.Reopens}, {"past", asJSON{&i.Past}},
		{"digest", &i.Digest}, {"old_side", &i.OldSide}, {"prior", asJSON{&i.Prior}},
		{"body", &i.Body}, {"diff_hunk", &i.DiffHunk},
	}
}

func dispatchRow(d *feedback.Dispatch) row {
	var cost float64 // Repeated from the result, for the gate to sum.
	if d.Result != nil {
		cost = d.Result.CostUSD
	}
	return row{
		{"id", &d.ID}, {"ordered", &d.Ordered}, {"personal", &d.Personal}, {"intent", &d.Intent}, {"batch", asJSON{&d.Batch}},
		{"agent", &d.Agent}, {"agent_kind", &d.AgentKind},
		{"worktree", &d.Worktree}, {"task_queue", &d.TaskQueue}, {"github_access", &d.GitHubAccess}, {"started_at", asMillis{&d.StartedAt}},
		{"stage", &d.Stage}, {"job", &d.Job}, {"replays", &d.Replays}, {"base", &d.Base}, {"commit_id", &d.Commit},
		{"released", &d.Released}, {"cancel", &d.Cancel}, {"stuck", &d.Stuck.Reason}, {"stuck_cause", &d.Stuck.Cause}, {"stuck_since", asMillis{&d.StuckSince}},
		{"discard", asJSON{&d.Discard}}, {"restored", &d.Restored},
		{"outcome", &d.Outcome}, {"reason", &d.Reason}, {"settled_at", asMillis{&d.SettledAt}},
		{"inspection", asJSON{&d.Inspection}}, {"holds", asJSON{&d.Holds}}, {"waived", asJSON{&d.Waived}}, {"reworded", asJSON{&d.Reworded}}, {"undoes", &d.Undoes},
		{"proof", asJSON{&d.Proof}}, {"cost_usd", &cost}, {"result", asJSON{&d.Result}},
	}
}

func decisionRow(d *feedback.Decision) row {
	return row{
		{"at", asMillis{&d.At}}, {"intent", &d.Intent}, {"rule", &d.Rule}, {"reason", &d.Reason},
		{"gate", &d.Gate}, {"until", asMillis{&d.Until}}, {"next", &d.Next}, {"needs", asJSON{&d.Needs}}, {"digest", &d.Digest},
	}
}

// list writes the column names through a format such as "%s = ?", with commas between.
func (r row) list(format string) string {
	names := make([]string, len(r))
	for i, column := range r {
		names[i] = fmt.Sprintf(format, column.name)
	}
	return strings.Join(names, ", ")
}

func (r row) insert(table string) string {
	return "INSERT INTO " + table + " (" + r.list("%s") + ") VALUES (?" + strings.Repeat(", ?", len(r)-1) + ")"
}

// targets returns the fields for Scan, after the given leading ones.
func (r row) targets(leading ...any) []any {
	targets := append(make([]any, 0, len(leading)+len(r)), leading...)
	for _, column := range r {
		targets = append(targets, column.field)
	}
	return targets
}

// values returns the fields as they are stored, which also makes them comparable.
func (r row) values() ([]any, error) {
	values := make([]any, len(r))
	for i, column := range r {
		var err error
		if values[i], err = driver.DefaultParameterConverter.ConvertValue(column.field); err != nil {
			return nil, fmt.Errorf("column %s: %w", column.name, err)
		}
	}
	return values, nil
}

// asMillis stores a time as Unix milliseconds, and the zero time as 0.
type asMillis struct{ time *time.Time }

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func (m asMillis) Value() (driver.Value, error) { return millis(*m.time), nil }

func (m asMillis) Scan(stored any) error {
	value, ok := stored.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", stored)
	}
	if *m.time = (time.Time{}); value != 0 {
		*m.time = time.UnixMilli(value)
	}
	return nil
}

// asJSON stores what a pointer points to as JSON, and its zero value as "".
type asJSON struct{ pointer any }

func (j asJSON) Value() (driver.Value, error) {
	if reflect.ValueOf(j.pointer).Elem().IsZero() {
		return "", nil
	}
	text, err := json.Marshal(j.pointer)
	return string(text), err
}

func (j asJSON) Scan(stored any) error {
	text, ok := stored.(string)
	if !ok {
		return fmt.Errorf("JSON is stored as %T", stored)
	}
	if text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.pointer)
}
