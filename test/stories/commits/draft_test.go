package commits

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

// hold has the agent's work wait, since it holds what looks like a token.
func (s story) hold(shell string) {
	s.T.Helper()
	s.Agent.Script(script{NoEdit: true, Shell: "echo kept > fix.txt; echo ghp_" + strings.Repeat("aB3dE5gH7", 4) + " > debug.txt; " + shell})
	s.Comment("Close the file.")
	s.Tick()
	s.Equal(s.Statuses(), "queued")
}

// sendBack has the agent do no more than run a line. It returns the prompt.
func (s story) sendBack(shell string) string {
	s.T.Helper()
	s.Agent.Script(script{NoEdit: true, Shell: shell})
	s.Do("revise", world.Run, "--note", "Drop the token.")
	s.Equal(s.Statuses(), "addressed addressed")
	return s.Agent.Calls()[1].Prompt
}

func TestWorkThatIsSentBackIsCarriedOnUncommitted(t *testing.T) {
	localAndOnAWorker(t, nil, func(s story) {
		s.hold("git add -A; git commit -qm First; printf '\\0\\1' > logo.bin; git rm -q app.txt")
		moved := s.PR.Push(files{"theirs.txt": "theirs\n"})
		prompt := s.sendBack("rm debug.txt")
		s.Contains(prompt, "## Earlier work", "are in this checkout, uncommitted", "debug.txt:1", "Drop the token.")
		s.Equal(s.filesPushed(moved), [][]string{{"app.txt", "fix.txt", "logo.bin"}})
	})
}

func TestWorkIsCarriedOnInTheUsersCheckoutWithItsTicketDocumentWrittenOnce(t *testing.T) {
	const document = "docs/notes/reference/99-operator-feedback.md"
	s := begin(t, keys{"feedback.ticket_docs": "docs/notes"})
	head := s.push("mkdir -p docs/notes; touch docs/notes/index.md; echo '*.gen' > .gitignore; git add -A; git commit -qm Notes")
	s.Do("track", world.Run, "--worktree", s.Dir+"/mine")
	s.hold("touch forced.gen; git add -f forced.gen")
	s.sendBack("rm debug.txt")
	s.Equal(s.filesPushed(head), [][]string{{document, "fix.txt", "forced.gen"}})
	s.Equal(strings.Count(s.PR.Git("show", s.PR.Head()+":"+document), "Close the file."), 1)
}

func TestWorkThatCannotBeCarriedOnIsBegunAfresh(t *testing.T) {
	afresh := func(s story, why string) {
		s.T.Helper()
		head := s.PR.Head()
		s.Contains(s.sendBack("touch anew.txt"), "are not in this checkout", "Start afresh.", "debug.txt:1")
		s.Contains(s.Do("logs", world.Run), "starting afresh", why)
		s.Equal(s.filesPushed(head), [][]string{{"anew.txt"}})
	}
	t.Run("a conflict", func(t *testing.T) {
		s := begin(t, nil)
		s.hold("")
		s.PR.Push(files{"fix.txt": "theirs\n"})
		afresh(s, `conflicts with the branch's new head in "fix.txt"`)
	})
	t.Run("lost", func(t *testing.T) {
		s := begin(t, nil)
		s.hold("")
		s.sh("rm -rf home/git")
		afresh(s, "is no longer in")
	})
	t.Run("a merge", func(t *testing.T) {
		s := begin(t, nil)
		s.hold("git checkout -qb side; git add -A; git commit -qm Side; git checkout -q -; git merge -q --no-ff -m Merge side")
		afresh(s, "holds a merge")
	})
	t.Run("setup is in the way", func(t *testing.T) {
		s := begin(t, nil)
		s.hold("")
		s.Auto(keys{"agent.setup": []string{"echo setup > fix.txt"}})
		afresh(s, "does not fit")
	})
	t.Run("too large for a worker", func(t *testing.T) {
		s, temporal := beginWithWorker(t, nil)
		s.Auto(temporal)
		s.hold("head -c 2000000 /dev/urandom > large.bin")
		afresh(s, "too large")
	})
}
