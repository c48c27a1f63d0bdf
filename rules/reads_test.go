package rules

import "testing"

func TestWhichConditionsReadTheTime(t *testing.T) {
	for condition, want := range map[string]bool{
		`pr.draft && feedback.new > 0`:                           false,
		`any(feedback.items, .body contains "now()")`:            false,
		`policy.quiet_period > duration("1m")`:                   false,
		`now() > date("2030-01-01")`:                             true,
		`hour("UTC") < 9`:                                        true,
		`weekday("UTC") == "Sunday"`:                             true,
		`pr.draft && feedback["waited_for"] > duration("1h")`:    true,
		`pr.bot_reviewing_for > duration("1h")`:                  true,
		`let f = feedback; let g = f; g.quiet_for > g.quiet_for`: true,
	} {
		if got := readsTime(condition); got != want {
			t.Errorf("%s: got %v", condition, got)
		}
	}
}
