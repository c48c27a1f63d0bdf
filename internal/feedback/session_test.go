package feedback

import "testing"

func TestASessionIsOnlyForItsOwnAgentAndKind(t *testing.T) {
	var run Run
	run.KeepSession("default", Session{"one", "claude"})
	run.KeepSession("quick", Session{"two", "claude"})
	got := [...]string{run.SessionOf("default", "claude"), run.SessionOf("quick", "claude"), run.SessionOf("quick", "codex"), run.SessionOf("spare", "claude")}
	if got != [...]string{"one", "two", "", ""} {
		t.Errorf("resumed %q", got)
	}
}
