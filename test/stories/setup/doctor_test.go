package setup

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/test/world"
)

func examine(w *world.World, exit int, args ...string) doctor.Report {
	w.T.Helper()
	p := w.Start(append([]string{"doctor", "--json", "--timeout", "80s"}, args...)...).Exit(exit)
	w.Lacks(p.Out()+p.Err(), fixtures.Token, world.ModelKey, w.Slack.URL)
	return world.Decode[doctor.Report](w, p.Out())
}

// says ends the story unless a check has a result with the status and the words.
func says(w *world.World, results []doctor.Result, check string, status doctor.Status, words string) {
	w.T.Helper()
	for _, result := range results {
		if result.Check == check && result.Status == status && strings.Contains(result.Message, words) {
			return
		}
	}
	w.T.Fatalf("no %s of %s with %q in:\n%v", status, check, words, results)
}

func modelOf(w *world.World) (*fixtures.Model, world.Keys) {
	model, err := fixtures.NewModel(func(string) (string, float64) { return "review_feedback_ready", 1 })
	w.Check(err)
	w.T.Cleanup(model.Close)
	return model, world.Keys{"operator.llm.mode": "assist", "operator.llm.base_url": model.URL, "operator.llm.model": "small"}
}

func listen(w *world.World) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	w.T.Cleanup(func() { listener.Close() })
	return listener
}

func TestDoctorPassesASoundSetupAndChangesNothing(t *testing.T) {
	w := world.New(t)
	model, keys := modelOf(w)
	keys["watch.repos"] = []string{}
	w.Auto(keys)
	w.Comment("Close the file.")

	report := examine(w, 0)
	for check, words := range map[string]string{
		"token": "me on", "quota": "points are left", "acme/api": "without a prompt", "git": "commits as you",
		"agent": "reviewloop", "model": "small", "slack": "--send-test", "database": "none yet",
	} {
		says(w, report.Shell, check, doctor.OK, words)
	}
	says(w, report.Shell, "policy", doctor.Warning, "agent.verify")
	files, err := os.ReadDir(w.Home)
	w.Check(err)
	w.Equal([]int{len(files), w.GitHub.Stats().Writes, len(w.Agent.Calls()), len(w.Slack.Messages()), len(model.Requests())}, []int{1, 0, 0, 0, 1})

	w.Contains(w.Do("doctor", "--send-test", "--timeout", "80s"), "was delivered", "No check failed")
	w.Equal(len(w.Slack.Messages()), 1)
}

func TestDoctorNamesEveryRemedyAtOnce(t *testing.T) {
	w := world.New(t)
	model, keys := modelOf(w)
	keys["watch.repos"] = []string{"acme/api", "acme/typo", "acme/sso", "acme/theirs", "acme/nogit"}
	keys["agent.command"], keys["server.listen"] = []string{"no-such-agent"}, listen(w).Addr().String()
	w.Auto(keys)
	w.GitHub.AddRepoWithoutGit("acme/sso").RequireSSO(true)
	w.GitHub.AddRepoWithoutGit("acme/nogit")
	w.GitHub.AddRepo("acme/theirs").SetPermission(fixtures.Viewer, "read")
	w.GitHub.Fail(fixtures.Fault{Path: "^/user$", Status: 200, Body: "{}", Header: map[string]string{"X-OAuth-Scopes": "gist, read:org"}})
	model.Fail(401)
	w.Slack.FailNext(1, 404)
	w.WriteFile(".gitconfig", "")
	garbage := strings.Repeat("no database ", 1000)
	database := w.WriteFile("home/reviewloop.db", garbage)

	report := examine(w, 1, "--send-test")
	for check, words := range map[string]string{
		"token": "--scopes repo", "acme/typo": "check the name", "acme/sso": "gh auth refresh", "acme/nogit": "git may not read", "git": "user.name",
		"agent": "install it", "model": "OPENAI_API_KEY", "slack": "create an incoming webhook", "port": "server.listen", "database": "move it away",
	} {
		says(w, report.Shell, check, doctor.Failed, words)
	}
	says(w, report.Shell, "acme/api", doctor.OK, "you may push")
	says(w, report.Shell, "acme/theirs", doctor.Warning, "trusted_authors")
	w.Equal(read(w, database), garbage)

	w.GitHub.RevokeToken(true)
	says(w, examine(w, 1).Shell, "token", doctor.Failed, "gh auth login")

	w.WriteFile("home/policy.yaml", "agnet: {}")
	w.GitHub.ResetStats()
	broken := w.Start("doctor").Exit(1)
	w.Contains(broken.Out(), "fail  policy", "agnet", "fail  database", "is free in", "needs a valid policy", "move it away and run `reviewloop init`")
	w.Lacks(broken.Out(), "reviewloop-doctor-")
	w.Contains(broken.Err(), "checks failed")
	w.Equal(w.GitHub.Stats().Requests, 0)
}

func TestDoctorSeesWhatTheOperatorSees(t *testing.T) {
	w := world.New(t)
	model, keys := modelOf(w)
	free := listen(w)
	keys["agent.command"], keys["server.listen"] = []string{"my-agent"}, free.Addr().String()
	w.Policy(keys)
	w.Check(free.Close())
	operator := w.Command("operator")
	operator.Env = append(operator.Environ(), "SLACK_WEBHOOK_URL=", "SSH_AUTH_SOCK="+filepath.Join(w.Dir, "gone"))
	running := w.StartCommand(operator)
	w.Until("the operator", func() bool { return strings.Contains(running.Err(), "watching for review feedback") })
	program(w, "my-agent", "exit 1")

	report := examine(w, 1)
	says(w, report.Shell, "agent", doctor.OK, "my-agent")
	says(w, report.Shell, "port", doctor.OK, "your operator")
	says(w, report.Shell, "database", doctor.OK, "watched run")
	says(w, report.Operator, "agent", doctor.Failed, "not on PATH")
	says(w, report.Operator, "ssh agent", doctor.Warning, "nothing answers")
	says(w, report.Operator, "slack", doctor.Warning, "set in your shell but not here")
	says(w, report.Operator, "acme/api", doctor.OK, "without a prompt")
	says(w, report.Operator, "model", doctor.OK, "small")
	w.Equal(len(model.Requests()), 1)
}
