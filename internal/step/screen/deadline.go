package screen

import "time"

// Within reports whether less than span has passed since a time, and notes when that answer will change.
func (s *Screen) Within(span time.Duration, since time.Time) bool {
	end := since.Add(span)
	if !s.now.Before(end) {
		return false
	}
	if s.deadline.IsZero() || end.Before(s.deadline) {
		s.deadline = end
	}
	return true
}

// Deadline is when the first of Within's answers so far will change. It is zero if none will.
func (s *Screen) Deadline() time.Time { return s.deadline }
