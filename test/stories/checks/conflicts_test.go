package checks

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/world"
)

const resolve = `grep -q '^<<<<<<<' app.txt && printf 'both sides\n' > app.txt`

// conflicted is a world whose base has added the same file as its pull request.
func conflicted(t *testing.T) (w *world.World, head, base string) {
	w = world.New(t)
	return w, w.PR.Head(), w.Repo.PushBase(map[string]string{"app.txt": "the base's own\n", "other.txt": "other\n"})
}

func TestAConflictIsAlertedOnceAndThenMergedNotRebased(t *testing.T) {
	w, head, base := conflicted(t)
	w.Auto(world.Keys{"git_pr.conflicts.mode": "off"})
	w.Equal(w.Tick(), nothing)
	w.Auto(nil)
	w.Equal(w.Tick(), []string{"merge_conflict"})
	w.Equal(w.Tick(), nothing)
	w.Contains(w.Do("status"), "the branch conflicts with main")
	w.Contains(slack(w), "Merge conflict", "the branch conflicts with main")

	repairing(w, world.Keys{"agent.verify": []string{"test -f other.txt"}})
	w.Agent.Script(fixtures.AgentScript{NoEdit: true, Shell: resolve})
	w.Equal(w.Tick(), nothing)
	w.Equal(w.PR.Git("log", "-1", "--format=%P", w.PR.Head()), head+" "+base)
	w.Equal(w.PR.Git("show", w.PR.Head()+":app.txt"), "both sides")
	w.Lacks(strings.Join(w.Agent.Calls()[0].Env, "\n"), fixtures.Token)
	w.Equal(w.Tick(), nothing)
	item := w.Items()[0]
	w.Equal([]any{item.Status, item.Commit, len(w.Agent.Calls())}, []any{feedback.Addressed, w.PR.Head(), 1})
}

func TestFeedbackAFailureAndAConflictGoInOneDispatch(t *testing.T) {
	w, _, base := conflicted(t)
	repairing(w, nil)
	w.Comment("Check the error.")
	w.PR.Check(red)
	w.Agent.Script(fixtures.AgentScript{Shell: resolve})
	w.Tick()
	w.Equal([]any{w.Statuses(), len(w.Agent.Calls())}, []any{"addressed addressed addressed", 1})
	w.PR.Git("merge-base", "--is-ancestor", base, w.PR.Head())
}

func TestABadResolutionPushesNothing(t *testing.T) {
	for says, c := range map[string]struct {
		script fixtures.AgentScript
		verify string
	}{
		"conflict markers remain": {fixtures.AgentScript{}, "true"},
		"verify":                  {fixtures.AgentScript{Shell: resolve}, "false"},
		"dropped the merge":       {fixtures.AgentScript{Shell: "git merge --abort"}, "true"},
	} {
		t.Run(says, func(t *testing.T) {
			w, head, _ := conflicted(t)
			repairing(w, world.Keys{"agent.verify": []string{c.verify}, "feedback.max_attempts": 1})
			w.Agent.Script(c.script)
			w.Tick()
			item := w.Items()[0]
			w.Equal([]any{w.PR.Head(), item.Status}, []any{head, feedback.Held})
			w.Contains(item.Reason, says)
		})
	}
}

func TestAMergeThatGitMakesAloneFixesNoComment(t *testing.T) {
	w, _, _ := conflicted(t)
	// GitHub knows nothing of merge drivers, so it still reports the conflict.
	w.PR.Push(map[string]string{".gitattributes": "app.txt merge=union\n"})
	repairing(w, nil)
	comment := w.Comment("Check the error.")
	w.Agent.Script(fixtures.AgentScript{NoEdit: true})
	w.Tick()
	w.Contains(w.Item(comment).Reason, "changed nothing")
	w.Equal([]any{w.Statuses(), w.PR.Posted()}, []any{"new addressed", []fixtures.Posted{}})
}
