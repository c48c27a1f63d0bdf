// Package policy tells the stories of looking into a policy, and of overriding it from the environment.
package policy

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REVIEWLOOP_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "refused ARGS" runs reviewloop, and expects the exit code for bad usage or a bad policy.
			"refused": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("reviewloop", args...); err == nil || err.Error() != "exit status 2" {
					ts.Fatalf("got %v, want exit status 2", err)
				}
			},
		},
	})
}

func TestTheOperatorObeysAssistFromTheEnvironment(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	w.Comment("Close the file.")

	usual := w.Env
	w.Env = append(w.Env, "REVIEWLOOP_GIT_PR_REVIEW_FEEDBACK_MODE=assist")
	w.Equal(w.Tick(), []string{"review_feedback_ready"})
	w.Equal(w.Statuses(), "new")

	w.Env = usual
	w.Tick()
	w.Equal(w.Statuses(), "addressed")
}
