package workers

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestAWorkerRunsItsOwnEntryOfTheChosenAgentOrNothing(t *testing.T) {
	s := begin(t, keys{"agents": []keys{{"name": "quick", "when": "true"}}})
	s.worker("one", nil)
	s.Comment("Check the error.")
	operator := s.Start("operator")
	s.Until("the alert", func() bool { return strings.Contains(operator.Out(), "its policy has no agent named") })
	s.Equal(len(s.Agent.Calls()), 0)

	s.WorkerPolicy("one", world.Temporal(s.server.Address, keys{"agents": []keys{{"name": "quick", "verify": []string{"echo the check of quick"}}}}))
	s.UntilStatuses("addressed")
	s.Contains(s.Agent.Calls()[0].Prompt, "the check of quick")
}
