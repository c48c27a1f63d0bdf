package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	firstBackoff = time.Minute
	maxDoublings = 6
	// forgivenAfter is how long without a refusal ends the doubling.
	forgivenAfter = 10 * time.Minute
	// everything is the resource that a secondary limit holds up.
	everything = "all"
)

// Allowance is one hourly quota. Limit is 0 when GitHub has named none.
type Allowance struct {
	Remaining int       `json:"remaining"`
	Limit     int       `json:"limit"`
	ResetAt   time.Time `json:"reset_at"`
}

// Quota is what is left of the user's quotas, which their other tools share.
type Quota struct {
	REST    Allowance `json:"rest"`
	GraphQL Allowance `json:"graphql"`
}

// throttle says until when each resource is barred.
type throttle struct {
	Until map[string]time.Time `json:"until"`
	// Strikes counts the refusals in a row that named no time.
	Strikes int `json:"strikes,omitempty"`
}

// limits is this process's own record, which holds even when Memory fails.
type limits struct {
	barred map[string]time.Time
	saved  map[string]Allowance
}

// Quota returns the last figures that any process heard. It sends no request.
func (c *Client) Quota(ctx context.Context) (Quota, error) {
	var quota Quota
	for resource, allowance := range map[string]*Allowance{core: &quota.REST, graphql: &quota.GraphQL} {
		if _, err := c.config.Memory.Get(ctx, c.key("quota/"+resource), allowance); err != nil {
			return Quota{}, err
		}
		if !c.config.Now().Before(allowance.ResetAt) {
			allowance.Remaining = allowance.Limit
		}
	}
	return quota, nil
}

func (c *Client) checkThrottle(ctx context.Context, resource string) error {
	var shared throttle
	if _, err := c.config.Memory.Get(ctx, c.key("throttle"), &shared); err != nil {
		return err
	}
	own := c.limits.barred
	until := slices.MaxFunc([]time.Time{shared.Until[everything], shared.Until[resource], own[everything], own[resource]}, time.Time.Compare)
	if c.config.Now().Before(until) {
		return &Throttled{Until: until}
	}
	return nil
}

// noteLimits records what a reply says of limits, and returns *Throttled if it is a refusal.
func (c *Client) noteLimits(ctx context.Context, resource string, got *reply) error {
	ctx = context.WithoutCancel(ctx) // A shutdown must not lose a bar.
	now := c.config.Now()
	allowance := got.allowance(now)
	wait, named := got.retryAfter()
	spent := allowance.Limit > 0 && allowance.Remaining == 0 && allowance.ResetAt.After(now)

	var err error
	var until time.Time
	refused := got.throttled()
	if refused && (named || !spent) {
		until, err = c.bar(ctx, everything, wait)
	}
	if spent {
		reset, barErr := c.bar(ctx, resource, allowance.ResetAt.Sub(now)+time.Second)
		if err = errors.Join(err, barErr); reset.After(until) {
			until = reset
		}
	}
	err = errors.Join(err, c.saveAllowance(ctx, resource, allowance))
	if refused {
		return errors.Join(&Throttled{Until: until}, err)
	}
	return err
}

// bar forbids requests for a while. With no wait given it backs off exponentially.
func (c *Client) bar(ctx context.Context, resource string, wait time.Duration) (time.Time, error) {
	now := c.config.Now()
	shared := throttle{Until: map[string]time.Time{}}
	_, err := c.config.Memory.Get(ctx, c.key("throttle"), &shared)
	if wait <= 0 {
		if now.Sub(shared.Until[everything]) > forgivenAfter {
			shared.Strikes = 0
		}
		wait = firstBackoff << min(shared.Strikes, maxDoublings)
		shared.Strikes++
	}
	if until := now.Add(wait); until.After(shared.Until[resource]) {
		shared.Until[resource] = until
	}
	c.limits.barred = shared.Until
	return shared.Until[resource], errors.Join(err, c.config.Memory.Put(ctx, c.key("throttle"), shared))
}

func (c *Client) saveAllowance(ctx context.Context, resource string, heard Allowance) error {
	last := c.limits.saved[resource]
	same := last.Remaining == heard.Remaining && last.Limit == heard.Limit && heard.ResetAt.Sub(last.ResetAt).Abs() < time.Minute
	if heard.Limit == 0 || resource == search || same {
		return nil
	}
	if c.limits.saved == nil {
		c.limits.saved = map[string]Allowance{}
	}
	c.limits.saved[resource] = heard
	return c.config.Memory.Put(ctx, c.key("quota/"+resource), heard)
}

// allowance reads the rate-limit headers, with the reset moved onto our own clock.
func (r *reply) allowance(now time.Time) Allowance {
	remaining, err1 := strconv.Atoi(r.header.Get("X-RateLimit-Remaining"))
	reset, err2 := strconv.ParseInt(r.header.Get("X-RateLimit-Reset"), 10, 64)
	if err1 != nil || err2 != nil {
		return Allowance{}
	}
	limit, _ := strconv.Atoi(r.header.Get("X-RateLimit-Limit"))
	left := min(time.Unix(reset, 0).Sub(r.date), longestWait)
	return Allowance{Remaining: remaining, Limit: max(limit, remaining, 1), ResetAt: now.Add(left)}
}

// longestWait keeps one absurd header from blinding the operator for good.
const longestWait = 24 * time.Hour

func (r *reply) retryAfter() (wait time.Duration, named bool) {
	value := r.header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(value, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(value); err == nil {
		wait = at.Sub(r.date)
	} else {
		return 0, false
	}
	return min(max(wait, time.Second), longestWait), true
}

func (r *reply) throttled() bool {
	for _, p := range r.problems {
		if p.Type == "RATE_LIMITED" || p.Type == "RATE_LIMIT" || p.Code == "abuse" || strings.Contains(p.Message, "submitted too quickly") {
			return true
		}
	}
	_, named := r.retryAfter()
	said := strings.ToLower(r.said())
	switch r.status {
	case http.StatusTooManyRequests:
		return true
	case http.StatusForbidden:
		return named || r.header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(said, "rate limit") || strings.Contains(said, "abuse")
	}
	return named && r.status >= http.StatusBadRequest
}
