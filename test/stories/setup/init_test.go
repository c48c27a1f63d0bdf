package setup

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestInitLeadsToAFirstAlert(t *testing.T) {
	w := world.New(t)
	w.Check(os.RemoveAll(w.Home))
	program(w, "codex", "exit 1")
	w.Env = append(w.Env, "PATH="+filepath.Join(w.Dir, "bin"))
	file := filepath.Join(w.Home, "policy.yaml")

	w.Contains(w.Refused(2, "init", "--api-url", "github.example"), "--api-url", "https://")
	w.Equal(exists(w.Home), false)

	w.Contains(w.Do("init", "--api-url", w.GitHub.URL), "me on", "1 open pull request, in acme/api", "Agents:  codex", file, "reviewloop doctor")
	written := read(w, file)
	w.Contains(written, "$schema=policy.schema.json", "kind: codex")
	w.Lacks(written, fixtures.Token)
	w.Equal(json.Valid([]byte(read(w, filepath.Join(w.Home, "policy.schema.json")))), true)
	checked := w.Start("policy", "check").Exit(0)
	w.Contains(checked.Out(), "assist mode")
	w.Equal(checked.Err(), "")

	w.Env = append(w.Env, "REVIEWLOOP_GIT_PR__REVIEW_FEEDBACK__QUIET_PERIOD=0s")
	w.Comment("Close the file.")
	w.Equal(w.Tick(), []string{"review_feedback_ready"})
	w.Equal(w.GitHub.Stats().Writes, 0)
}

func TestInitNeedsNoLoginAndOverwritesNothing(t *testing.T) {
	w := world.New(t)
	w.Env = append(w.Env, "GH_TOKEN=", "GH_ENTERPRISE_TOKEN=", "GH_HOST=github.example", "PATH=/nonexistent")
	schema := w.WriteFile("policy.schema.json", "mine")
	w.Contains(w.Do("init", "--policy", "trial.yaml"), "gh auth login --hostname github.example", "neither claude nor codex", "doctor --policy "+w.Dir)
	written := read(w, filepath.Join(w.Dir, "trial.yaml"))
	w.Contains(written, "https://github.example/api/v3")
	w.Equal(read(w, schema), "mine")

	w.Env = append(w.Env, "GH_HOST=other.example")
	w.Contains(w.Refused(1, "init", "--policy", "trial.yaml"), "exists", "move it away")
	w.Equal(read(w, filepath.Join(w.Dir, "trial.yaml")), written)

	// The file appears while init is asking gh for a token.
	program(w, "gh", "echo '# mine' > raced.yaml; exit 1")
	w.Contains(w.Refused(1, "init", "--policy", "raced.yaml"), "exists")
	w.Equal(read(w, filepath.Join(w.Dir, "raced.yaml")), "# mine\n")
}
