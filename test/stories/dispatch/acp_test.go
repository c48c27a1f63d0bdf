package dispatch

import (
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/acpagent"
	"github.com/reviewloop/reviewloop/test/world"
)

func init() { acpagent.RunIfAsked() }

func TestAnACPAgentAsksAndFixesAComment(t *testing.T) {
	for _, sandbox := range []string{"off", "on"} {
		t.Run("sandbox "+sandbox, func(t *testing.T) {
			if _, err := exec.LookPath("bwrap"); err != nil && sandbox == "on" && runtime.GOOS == "linux" {
				t.Skip("bwrap is not on PATH: install the package bubblewrap")
			}
			const idle = 4 * time.Second
			agent := acpagent.Script{Turns: [][]acpagent.Step{
				{{Ask: "Which name?"}, {Run: "cp app.txt denied.txt"}},
				{{Run: "cp app.txt fix.txt"}, {Run: "cmp app.txt fix.txt"}, {Report: `{"items":[{"id":1,"outcome":"fixed","reply":"Copied."}]}`}},
			}}
			s := begin(t, keys{
				"agent.kind": "acp", "agent.command": agent.Command(), "agent.verify": []string{"cmp app.txt fix.txt"},
				"agent.ask_permission": true, "agent.idle_timeout": idle.String(), "agent.sandbox.mode": sandbox,
			})
			comment := s.Comment("Keep a copy.")
			tick := s.StartTick()

			s.Contains(s.question(), "Which name?")
			s.Do("answer", "--text", "Any will do.")
			s.Contains(s.question(), "cp app.txt denied.txt")
			time.Sleep(idle + time.Second)
			s.Do("answer", "--deny", "--text", "Not that name.")
			s.Contains(s.question(), "cp app.txt fix.txt")
			s.Do("answer", "--approve")
			tick.Exit(0)

			s.Equal(s.Item(comment).Commit, s.PR.Head())
			s.Equal(filesOf(s.PR), []string{"README.md", "app.txt", "fix.txt"})
			s.Contains(s.PR.Posted()[0].Body, "Copied.", s.PR.Head())
			s.Contains(s.Do("logs", world.Run), "Any will do.", "Not that name.", "> execute cmp app.txt fix.txt", "Item 1, fixed")
			run := s.Status().Runs[0]
			s.Equal([]any{run.Session, run.Tokens}, []any{acpagent.Session, int64(20)})
		})
	}
}

// question waits until one is put to the user, and returns its text.
func (s story) question() string {
	s.T.Helper()
	var list []questions.Question
	s.Until("a question", func() bool {
		list, _ = questions.Client{Home: home.Home{State: s.Home}}.List(s.T.Context()) // The operator may not listen yet.
		return len(list) > 0
	})
	return list[0].Text
}
