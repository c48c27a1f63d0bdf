package feedback

import (
	"maps"
	"testing"
)

func TestCostsAreDividedByAgent(t *testing.T) {
	totals := Totals{CostUSD: 2, Tokens: 20} // As a release with one agent stored them.
	for _, dispatch := range []*Dispatch{
		{Agent: "quick", Result: &Result{CostUSD: 0.25, Tokens: 1}},
		{Agent: "default", Result: &Result{CostUSD: 1, Tokens: 10}},
		{Agent: "quick", Result: &Result{CostUSD: 0.5, Tokens: 2}},
		{Agent: "never started"},
	} {
		totals.Add(dispatch, nil)
	}
	if want := (map[string]Cost{"default": {3, 30}, "quick": {0.75, 3}}); !maps.Equal(totals.Agents, want) || totals.CostUSD != 3.75 || totals.Tokens != 33 {
		t.Errorf("the totals are %+v", totals)
	}
}
