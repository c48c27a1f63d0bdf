// Package checks tells the stories of failed checks, conflicts and readiness to merge.
package checks

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type spec = fixtures.CheckSpec

var (
	nothing []string

	red = spec{
		Name: "unit", Result: "failure", Summary: "One test failed.",
		Log: "2026-03-02T09:00:00.0Z --- FAIL: TestTotal: got 3, want 4, key " + world.ModelKey + "\n2026-03-02T09:00:01.0Z ##[error]Process completed with exit code 1.\n",
	}
	green = spec{Name: "unit", Result: "success"}
)

// repairing is auto mode for checks and conflicts too.
func repairing(w *world.World, keys world.Keys) {
	all := world.Keys{"git_pr.checks.mode": "auto", "git_pr.conflicts.mode": "auto"}
	for path, value := range keys {
		all[path] = value
	}
	w.Auto(all)
}

func slack(w *world.World) string { return strings.Join(w.Slack.Messages(), "\n") }
