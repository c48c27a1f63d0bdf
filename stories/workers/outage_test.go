package workers

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/fixtures/world"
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
	s := begin(t, nil)
	broken := keys{"repos": []keys{{"repo": "acme/api", "agent": keys{"command": []string{"missing-here"}}}}}
	first := s.worker("one", broken)
	s.Comment("Rename this.")
	operator := s.Start("operator", "--json")
	s.Until("two more tries", func() bool {
		return len(operator.Alerts()) > 0 && strings.Count(first.Err(), "goes back to the queue") > 2
	})
	s.Contains(operator.Out(), "cannot work on acme/api", "missing-here")
	s.Equal([]any{s.Statuses(), operator.Alerts()}, []any{"queued", []string{"escalate_blocked"}})

	s.WorkerPolicy("one", world.Temporal(s.server.Address, nil))
	s.fixedOnce(s.atWork(1))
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
