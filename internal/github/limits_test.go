package github

import (
	"errors"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

func (s *scene) wantBarred(err error, wait time.Duration) {
	s.Helper()
	throttled, ok := errors.AsType[*Throttled](err)
	if !ok {
		s.Fatalf("got %v, want throttling", err)
	}
	equal(s, "wait", throttled.Until.Sub(s.now()), wait)
}

func TestEveryFormOfThrottlingOutlivesTheProcess(t *testing.T) {
	after := func(value string) map[string]string { return map[string]string{"Retry-After": value} }
	for name, test := range map[string]struct {
		fault fixtures.Fault
		wait  time.Duration
	}{
		"retry-after":      {fixtures.Fault{Status: 403, Header: after("7")}, 7 * time.Second},
		"retry-after date": {fixtures.Fault{Status: 429, Header: after("Mon, 02 Mar 2026 09:02:00 GMT")}, 2 * time.Minute},
		"busy":             {fixtures.Fault{Status: 503, Header: after("30")}, 30 * time.Second},
		"bare 429":         {fixtures.Fault{Status: 429, Body: "slow down"}, time.Minute},
		"secondary":        {fixtures.Fault{Status: 403, Body: `{"message":"Secondary rate limit"}`}, time.Minute},
		"abuse":            {fixtures.Fault{Status: 422, Body: `{"errors":[{"code":"abuse"}]}`}, time.Minute},
		"RATE_LIMITED":     {fixtures.Fault{Status: 200, Body: `{"errors":[{"type":"RATE_LIMITED"}]}`}, time.Minute},
		"RATE_LIMIT":       {fixtures.Fault{Status: 200, Body: `{"errors":[{"type":"RATE_LIMIT"}]}`}, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.hub.Fail(test.fault)
			_, err := s.pull()
			s.wantBarred(err, test.wait)
			s.advance(test.wait - time.Second)
			s.wantBarred(s.list(), time.Second)
			equal(t, "requests", s.hub.Stats().Requests, 1)
			s.advance(time.Second)
			s.must(s.list())
		})
	}
}

func TestBackoffDoublesAndIsForgiven(t *testing.T) {
	s := newScene(t)
	s.hub.Fail(fixtures.Fault{Status: 429, Count: -1})
	for _, wait := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
		s.wantBarred(s.list(), wait)
		s.advance(wait)
	}
	s.advance(time.Hour)
	s.wantBarred(s.list(), time.Minute)
}

func TestASpentQuotaBarsOnlyItselfUntilItsReset(t *testing.T) {
	s := newScene(t)
	s.hub.SetClock(func() time.Time { return s.now().Add(-3 * time.Hour) }) // Our clock is wrong.
	s.hub.SetQuota("core", 1, 20*time.Minute)
	s.must(s.list())
	s.wantBarred(s.list(), 20*time.Minute+time.Second)
	_, err := s.pull()
	s.must(err)

	quota, err := s.client().Quota(t.Context())
	s.must(err)
	equal(t, "REST", quota.REST, Allowance{Remaining: 0, Limit: 5000, ResetAt: s.now().Add(20 * time.Minute)})
	equal(t, "GraphQL", quota.GraphQL.Remaining, 4999)
	equal(t, "requests", s.hub.Stats().Requests, 2)

	s.advance(21 * time.Minute)
	quota, err = s.client().Quota(t.Context())
	s.must(err)
	equal(t, "after the reset", quota.REST.Remaining, 5000)
	s.must(s.list())
}
