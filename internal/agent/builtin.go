package agent

import "github.com/reviewloop/reviewloop/internal/feedback"

type builtIn struct {
	install     string
	conventions []string
	interactive func(feedback.AgentTask, []string) ([]string, error)
}

var builtIns = map[string]builtIn{}

func isSession(string) bool { return false }
func (a Assignment) runBuiltIn(builtIn, []string) feedback.Result { return feedback.Result{Failure: "not built"} }
