// Package rules tells the stories of questioning a policy: explain, rules test and rules replay.
package rules

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// TestScripts gives each script a world of its own.
func TestScripts(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/*.txtar")
	samples, _ := filepath.Abs("../../../fixtures/policies")
	for _, script := range scripts {
		t.Run(filepath.Base(script), func(t *testing.T) {
			w := world.New(t)
			testscript.Run(t, testscript.Params{
				Files: []string{script}, RequireExplicitExec: true, Cmds: commands(w),
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, w.Env...)
					env.Vars = append(env.Vars, "SAMPLES="+samples)
					return nil
				},
			})
		})
	}
}

func commands(w *world.World) map[string]func(*testscript.TestScript, bool, []string) {
	pulls := map[string]*fixtures.PR{"1": w.PR}
	return map[string]func(*testscript.TestScript, bool, []string){
		// "exits 2 ARGS" runs reviewloop, and checks its exit code.
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			if err := ts.Exec("reviewloop", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
				ts.Fatalf("got %v, want exit status %s", err, args[0])
			}
		},
		// "policy FROM [TO]" writes a policy that talks to this world, by default as the home's.
		"policy": func(ts *testscript.TestScript, _ bool, args []string) {
			text := "github: {api_url: " + w.GitHub.URL + "}\nwatch: {repos: [acme/api]}\n" +
				"agent: {kind: command, command: ['" + w.Binary + "', demo-agent, '" + filepath.Join(w.Dir, "agent") + "']}\n"
			w.WriteFile(append(args, "home/policy.yaml")[1], text+ts.ReadFile(args[0]))
		},
		// "comment 1 reviewer TEXT" comments on a pull request, which is opened if need be.
		"comment": func(_ *testscript.TestScript, _ bool, args []string) {
			if pulls[args[0]] == nil {
				pulls[args[0]] = w.Repo.OpenPR(fixtures.PRSpec{})
			}
			pulls[args[0]].Inline(fixtures.Post{Author: args[1], Body: strings.ReplaceAll(args[2], `\e`, "\x1b")})
		},
		"close": func(_ *testscript.TestScript, _ bool, args []string) { pulls[args[0]].Close() },
	}
}
