package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/rules"
)

// DefaultSpan is a night.
const DefaultSpan = 12 * time.Hour

const sinceForms = `write a span such as 12h or 2d, or a date such as 2026-01-31 or "2026-01-31 18:00"`

// ParseSince reads the start of a report: a length of time before now, or a date, which is in now's zone unless it names one.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if length, err := rules.ParseDuration(text); err == nil && length > 0 {
		return now.Add(-length), nil
	}
	date := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339} {
		since, err := time.ParseInLocation(layout, date, now.Location())
		switch {
		case err != nil:
		case since.After(now):
			return time.Time{}, fmt.Errorf("%.40q is in the future; %s", text, sinceForms)
		default:
			return since, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is neither a span nor a date; %s", text, sinceForms)
}
