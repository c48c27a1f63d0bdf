package person

import (
	"os"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/world"
)

const (
	newLine = "\n"
	ctrlE   = "\x05"
	escape  = "\x1b"
)

func (s story) editor(script string) {
	path := s.WriteFile("editor", "#!/bin/sh\n"+script+"\n")
	s.Check(os.Chmod(path, 0o700))
	s.Env = append(s.Env, "EDITOR='"+path+"'")
}

func TestAnswerInATerminal(t *testing.T) {
	s := begin(t)
	s.editor(`printf '\n\tFrom the editor.\n' >>"$1"; echo "editor is open"; read -r _`)
	s.Start("operator")
	s.waiting(0)
	agent := s.connect()

	result := agent.review("1. CRITICAL: rename x")
	s.waiting(1)
	terminal := s.InTerminal("answer")
	terminal.Expect("| 1. CRITICAL: rename x", "Your answer")
	terminal.Type(world.CtrlC)
	terminal.Expect("still waits")
	terminal.Exit(1)

	terminal = s.InTerminal("answer")
	terminal.Expect("Your answer")
	terminal.Type("Skip 1.", ctrlE)
	terminal.Expect("editor is open")
	terminal.Type(world.Enter)
	terminal.Expect("From the editor.")
	terminal.Type(world.Enter)
	terminal.Exit(0)
	s.Equal(result(), "Skip 1.\n\tFrom the editor.")

	// Someone else answers while the editor is open.
	result = agent.review("2. Add a test")
	id := s.waiting(1)[0].ID
	terminal = s.InTerminal("answer")
	terminal.Expect("Your answer")
	terminal.Type("Mine.", ctrlE)
	terminal.Expect("editor is open")
	s.Check(s.client.Answer(t.Context(), id, questions.Answer{Text: "First."}))
	s.Equal(result(), "First.")
	terminal.Type(world.Enter)
	terminal.Expect("not delivered", "Mine.", "From the editor.", "no longer waits")
	terminal.Exit(1)
}

func TestTheOperatorAsksInItsTerminal(t *testing.T) {
	s := begin(t)
	terminal := s.InTerminal("operator")
	s.waiting(0)
	agent := s.connect()

	terminal.Type(world.Enter) // Pressed before there was a question, it answers none.
	result := agent.review("1. CRITICAL: rename x")
	terminal.Expect("| 1. CRITICAL: rename x", "Your answer")
	terminal.Type("Skip 1.")
	s.Comment("Close the file.")
	terminal.Expect("Review feedback ready", "Close the file.")
	terminal.Type(newLine, "It is fine.", world.Enter, "late")
	s.Equal(result(), twoLines)

	for pressed, behavior := range map[string]string{
		escape: "deny", "no thanks" + world.Enter: "deny", "No." + newLine + world.Enter: "deny", world.Enter + world.Down: "deny",
		world.Down + world.Enter: "allow",
	} {
		result = agent.permit("make deploy")
		terminal.Expect("| command: make deploy", "Allow this?")
		terminal.Type(pressed)
		s.Contains(result(), `"behavior":"`+behavior)
	}

	result = agent.permit(strings.Repeat("true; ", 100) + "make deploy")
	terminal.Expect("make deploy", "Allow this?", "only its start")
	terminal.Type(world.Enter)
	s.Contains(result(), `"behavior":"deny"`)

	result = agent.review("2. Add a test")
	terminal.Expect("| 2. Add a test", "Your answer")
	terminal.Type("§")
	terminal.Expect("§")
	s.Do("answer", "--text", "First.")
	s.Equal(result(), "First.")
	terminal.Expect("not delivered", "§", "Closed:")

	result = agent.review("3. Add docs")
	terminal.Expect("| 3. Add docs", "Your answer")
	terminal.Type(world.CtrlC)
	terminal.Exit(0)
	s.Contains(result(), "error:", "no operator")
	s.Equal(strings.Count(terminal.Text(), "Close the file."), 1)
}

func TestTheOperatorOnlyAlertsWhereItMustNotPrompt(t *testing.T) {
	for name, line := range map[string]string{
		"json":       `exec reviewloop operator --json`,
		"background": `set -m; reviewloop operator & trap 'kill $!; wait' EXIT HUP; read -r _`,
	} {
		t.Run(name, func(t *testing.T) {
			s := begin(t)
			agent := s.connect()
			s.Binary = "/bin/sh"
			terminal := s.InTerminal("-c", line)
			s.waiting(0)
			result := agent.review("1. Rename x")
			id := s.waiting(1)[0].ID
			terminal.Expect("reviewloop answer --id " + id)
			s.Comment("Close the file.") // A later tick shows that the operator was not suspended.
			terminal.Expect("Close the file.")
			s.Check(s.client.Answer(t.Context(), id, questions.Answer{Text: twoLines}))
			s.Equal(result(), twoLines)
			s.Lacks(terminal.Text(), "Your answer", "| 1. Rename x")
			terminal.Type(map[string]string{"json": world.CtrlC, "background": world.Enter}[name])
			terminal.Exit(0)
		})
	}
}
