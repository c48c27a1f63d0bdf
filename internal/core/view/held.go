package view

import (
	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// HeldCommand lists the run's held items. It is empty if there are none, or if Reason and Next are about them.
func (r RunStatus) HeldCommand() string {
	if r.Feedback[feedback.Held] == 0 || r.Intent == string(intents.EscalateGuidance) && len(r.Holds) == 0 {
		return ""
	}
	return "reviewloop review list --status held " + r.ID
}
