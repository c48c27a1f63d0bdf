package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox"
	"github.com/reviewloop/reviewloop/test/agentmodel"
	"github.com/reviewloop/reviewloop/test/world"
)

// starter has init write the world's policy, and returns it.
func starter(w *world.World) (printed, written string) {
	w.T.Helper()
	w.Check(os.RemoveAll(w.Home))
	printed = w.Do("init", "--api-url", w.GitHub.URL)
	return printed, read(w, filepath.Join(w.Home, "policy.yaml"))
}

func TestTheStarterLeadsToAFirstFixInTheSandbox(t *testing.T) {
	agentmodel.Require(t, "claude")
	w := world.New(t)
	model := agentmodel.Start(
		agentmodel.Tool("Write", world.Keys{"file_path": "fix.txt", "content": "fixed\n"}),
		agentmodel.Report(`{"items":[{"id":1,"outcome":"fixed","reply":"Written."}]}`))
	t.Cleanup(model.Close)
	env, err := model.Configure(w.Dir)
	w.Check(err)
	w.Env = append(w.Env, env...)
	if err := sandbox.Probe(t.Context(), w.Binary, w.Env); err != nil {
		t.Skip(err)
	}
	printed, written := starter(w)
	w.Contains(printed, "Sandbox: on")
	w.Contains(written, `mode: "on"`, "kind: claude")
	says(w, examine(w, 0).Shell, "sandbox", doctor.OK, "marker file")

	w.Comment("Add fix.txt.")
	w.Do("review", "sync", "--dispatch", "--run-id", world.Run)
	w.Equal(w.Statuses(), "addressed")

	w.Policy(nil)
	says(w, examine(w, 0).Shell, "sandbox", doctor.Warning, "set agent.sandbox.mode to on")
}

func TestInitAndDoctorWithoutAWorkingSandbox(t *testing.T) {
	for reason, script := range map[string]string{
		"Permission denied": `printf 'bwrap: setting up uid map: Permission denied\nkey: [\n' >&2; exit 1`,
		"cannot be trusted": `while [ "$1" != --chdir ]; do shift || exit; done; shift 2; exec "$@"`,
	} {
		t.Run(reason, func(t *testing.T) {
			w := world.New(t)
			program(w, "bwrap", script)
			printed, written := starter(w)
			w.Contains(printed, "Sandbox: off")
			w.Contains(written, "# It does not work here: ", reason, `mode: "off"`)
			w.Equal(w.Start("policy", "check").Exit(0).Err(), "")

			w.Policy(nil)
			says(w, examine(w, 0).Shell, "sandbox", doctor.Skipped, "would not work here")
			w.Policy(world.Keys{"repos": []world.Keys{{"repo": "acme/api", "agent": world.Keys{"sandbox": world.Keys{"mode": "on"}}}}})
			says(w, examine(w, 1).Shell, "sandbox", doctor.Failed, "on for acme/api")
		})
	}
}
