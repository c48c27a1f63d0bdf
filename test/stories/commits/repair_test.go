package commits

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

var repairing = keys{
	"agent.repair_rounds": 1, "feedback.max_attempts": 1,
	"agent.verify": []string{"touch coverage.out; test -e second.txt || { echo lacks-$((6 * 7)); exit 1; }"},
}

const needsTwoRounds = "if [ -e first.txt ]; then touch second.txt; else touch first.txt; fi"

func TestAFailedVerifyIsRepairedAtNoAttempt(t *testing.T) {
	localAndOnAWorker(t, repairing, func(s story) {
		s.Agent.Script(script{NoEdit: true, Shell: needsTwoRounds})
		s.Comment("Close the file.")
		s.Tick()
		s.Equal(s.Statuses(), "addressed")
		s.Equal(s.filesPushed(s.head), [][]string{{"first.txt", "second.txt"}})
		s.Contains(s.Agent.Calls()[1].Prompt, s.Agent.Calls()[0].Prompt, "## The checks failed", "lacks-42")
		s.Contains(s.Do("logs", world.Run), "repair round 1 of 1")
	})
}

func TestARepairKeepsTheMerge(t *testing.T) {
	s := begin(t, with(repairing, keys{"git_pr.conflicts.mode": "auto"}))
	ours := s.PR.Push(files{"shared.txt": "ours\n"})
	theirs := s.Repo.PushBase(files{"shared.txt": "theirs\n"})
	s.Agent.Script(script{NoEdit: true, Shell: "echo both > shared.txt; " + needsTwoRounds})
	s.Tick()
	s.Equal(s.Statuses(), "addressed")
	s.Equal(s.pushed(s.PR.Head()+"^^@", "%s"), []string{"Merge the base branch", "Adapt to the base branch"})
	s.Equal(s.PR.Git("log", "-1", "--format=%P", s.PR.Head()+"^"), ours+" "+theirs)
}
