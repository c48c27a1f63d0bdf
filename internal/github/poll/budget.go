package poll

import (
	"time"

	"github.com/reviewloop/reviewloop/internal/github"
)

// rate is a token bucket's size and its refill per minute. Their sum is the most that any minute can see.
type rate struct{ burst, perMinute float64 }

var (
	// GitHub allows 900 REST requests a minute, and free ones are taken to count.
	pollRate = rate{burst: 440, perMinute: 400}
	// GitHub allows 30 searches a minute.
	searchRate = rate{burst: 14, perMinute: 10}
)

// bucket counts recent requests. Its zero value is unused.
type bucket struct {
	Used float64   `json:"used"`
	At   time.Time `json:"at"`
}

// room reports whether n more requests fit now.
func (b *bucket) room(r rate, now time.Time, n int) bool {
	b.Used = max(0, b.Used-max(0, now.Sub(b.At).Minutes())*r.perMinute)
	b.At = now
	return b.Used+float64(n) <= r.burst
}

// spare is what may be spent before touching the fifth that belongs to the user's other tools.
func spare(a github.Allowance) int { return a.Remaining - a.Limit/5 }

// affords reports whether new feedback may be read at the given cost.
func affords(a github.Allowance, cost int) bool { return a.Limit == 0 || spare(a) >= cost }

// affordsSweep reports whether spending is far enough behind the clock for work that can wait.
// Sweeps leave new feedback half of the budget for the rest of the hour.
func affordsSweep(a github.Allowance, now time.Time, cost int) bool {
	left := min(max(a.ResetAt.Sub(now).Hours(), 0), 1)
	return affords(a, cost+int(left*float64(a.Limit)*2/5))
}

// pause is how long to wait after a round that cost so much, for the budget to last until its reset.
// It is zero while half of the quota is left.
func pause(a github.Allowance, now time.Time, cost int) time.Duration {
	left := a.ResetAt.Sub(now)
	if a.Limit == 0 || a.Remaining >= a.Limit/2 || left <= 0 {
		return 0
	}
	return min(left, left*time.Duration(cost)/time.Duration(max(spare(a), 1)))
}

func reserved(api string, a github.Allowance) string {
	return "the rest of the " + api + " quota is left to your other tools until " + a.ResetAt.Local().Format(time.TimeOnly)
}
