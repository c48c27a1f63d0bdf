package workers

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestNoServerAndNoWorkerEachAlertOnceAndCostNothing(t *testing.T) {
	s := prepare(t, nil)
	s.Comment("Rename this.")
	s.Repo.OpenPR(fixtures.PRSpec{}).Inline(fixtures.Post{Body: "And this."})
	operator := s.Start("operator", "--json")
	s.Until("the first alert", func() bool { return len(operator.Alerts()) > 0 })
	s.Contains(operator.Out(), "Temporal at "+s.server.Address+" cannot be reached")
	s.Contains(s.Do("status"), "cannot be reached")

	s.server.Start()
	s.Until("the second alert", func() bool { return strings.Contains(operator.Out(), "no worker serves the task queue reviewloop") })
	s.Equal(s.Statuses(), "new new")

	s.worker("one", nil)
	s.UntilStatuses("addressed addressed")
	s.Equal(operator.Alerts(), []string{"escalate_blocked", "escalate_blocked", "noop"})
}

func TestAWorkerThatCannotWorkGivesTheDispatchBack(t *testing.T) {
	s := begin(t, keys{"agent.max_concurrent": 1, "watch.repos": []string{"acme/api", "acme/web"}})
	web := s.GitHub.AddRepo("acme/web").OpenPR(fixtures.PRSpec{})
	broken := keys{"repos": []keys{{"repo": "acme/api", "agent": keys{"command": []string{"missing-here"}}}}}
	first := s.worker("one", broken)
	s.Comment("Rename this.")
	operator := s.Start("operator", "--json")
	s.Until("another try", func() bool {
		return len(operator.Alerts()) > 0 && strings.Count(first.Err(), "goes back to the queue") > 1
	})
	s.Contains(operator.Out(), "cannot work on acme/api", "missing-here")
	web.Inline(fixtures.Post{Body: "This one need not wait."})
	s.UntilStatuses("queued addressed")

	s.WorkerPolicy("one", world.Temporal(s.server.Address, nil))
	s.UntilStatuses("addressed addressed")
	s.Equal(operator.Alerts(), []string{"escalate_blocked"})
}

func TestAKeyThatCannotSignFailsTheAttemptAndKeepsTheWork(t *testing.T) {
	s := begin(t, nil)
	s.worker("one", nil)
	s.WriteFile(".gitconfig", read(s.Dir, ".gitconfig")+"[commit]\ngpgSign = true\n[gpg]\nprogram = false\n")
	s.Comment("Rename this.")
	s.Tick()
	s.Equal([]any{s.Statuses(), s.PR.Head()}, []any{"held", s.head})
	s.Contains(s.Status().Runs[0].LastDispatch, "signing the commit failed", "the work is kept as refs/reviewloop/backup/")
	s.Contains(s.Do("logs", world.Run), "no agent.verify")
}

func TestAPersonCanStopADispatchWithoutTheServer(t *testing.T) {
	s, operator, _ := midDispatch(t, nil)
	operator.Kill()
	s.server.Kill()
	s.Do("stop", world.Run)
	s.Equal([]any{s.Statuses(), s.PR.Head()}, []any{"held", s.head})
}

func TestAWorkerSaysWhatItLacks(t *testing.T) {
	w := world.New(t)
	w.Contains(w.Refused(2, "worker"), "names no Temporal server", "runner:")
	w.Policy(world.Temporal("127.0.0.1:1", keys{"agent.command": []string{"missing-here"}}))
	w.Contains(w.Refused(1, "worker"), "missing-here")
	w.Policy(world.Temporal("127.0.0.1:1", keys{"runner.tls_ca": "missing.pem"}))
	w.Contains(w.Refused(1, "worker"), "runner.tls_ca", "missing.pem")
	w.Policy(world.Temporal("https://127.0.0.1:1", nil))
	w.Contains(w.Refused(2, "worker"), "runner.address", "with no scheme")
}
