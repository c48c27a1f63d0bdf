package policy_test

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/policy"
)

func TestTextThatAliasesRepeatCountsTowardsTheLimit(t *testing.T) {
	args := func(repeats int) []byte {
		return []byte("agent: {args: [&long " + strings.Repeat("x", 100_000) + strings.Repeat(", *long", repeats) + "]}")
	}
	if p, err := policy.Parse(args(9), ""); err != nil || len(p.Agent.Args) != 10 {
		t.Errorf("a policy within the limit: %.200v", err)
	}
	if _, err := policy.Parse(args(10), ""); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB of text, counting what aliases repeat") {
		t.Errorf("a policy past the limit: %.200v", err)
	}
}
