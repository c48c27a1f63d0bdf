package page_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// slip posts an action, and returns the request that its answer offers as Undo.
func (s *site) slip(path, body string) (undoPath, undoBody string) {
	s.T.Helper()
	_, text := s.call("POST "+path, body)
	s.Contains(text, `"undo"`)
	undo := world.Decode[struct {
		Undo struct {
			Path string
			Body json.RawMessage
		}
	}](s.World, text).Undo
	return undo.Path, string(undo.Body)
}

func TestAnIgnoredStrangerIsHeldAgainAfterARestart(t *testing.T) {
	w := world.New(t)
	comment := w.PR.Inline(fixtures.Post{Author: "stranger", Body: "Rename it."})
	w.Auto(world.Keys{})
	w.Equal(w.Tick(), []string{"escalate_guidance"})
	s, held := serve(w, world.Keys{"feedback.mode": "auto"}), w.Item(comment)
	path, body := s.slip("/api/items/1/ignore", `{"version": 1}`)
	w.Contains(s.get(runPage), "Undo ignoring")
	w.Lacks(s.get(runPage), ">Ignore<")
	s.operator.Kill()

	s = serve(w, world.Keys{"feedback.mode": "auto"})
	w.Contains(fmt.Sprint(s.call("POST "+path, body)), "200", "It is held again")
	w.Equal(w.Item(comment), held)
	w.Lacks(s.get(runPage), "Undo ignoring")
	w.Contains(fmt.Sprint(s.call("POST "+path, body)), "409", "not ignored by you")
	s.operator.Kill()
	w.Lacks(s.operator.Out(), "Rename it.")
	w.Equal([]int{len(w.Tick()), len(w.Agent.Calls())}, []int{0, 0})

	w.Contains(w.Start("review", "ignore", "1").Exit(0).Err(), "To undo this: reviewloop review restore 1")
	w.Contains(w.Do("review", "restore", "1"), "held")
	w.Do("review", "ignore", "1")
	comment.Edit("Delete it.")
	w.Tick()
	w.Contains(w.Refused(1, "review", "restore", "1"), "edited after you ignored it")
}

func TestDiscardedWorkWaitsAgainAndIsPushedOnce(t *testing.T) {
	w := world.New(t)
	w.Agent.Script(fixtures.AgentScript{File: "app.txt"})
	w.Comment("Close the file.")
	s, start := serve(w, world.Keys{"feedback.publish": "ask"}), w.PR.Head()
	s.untilAnswers("GET "+runAPI, `"new":1`)
	w.Equal(s.order("dispatch", ""), "")
	work := s.work()
	w.Equal(s.order("reword", `{"dispatch": %q, "item": 1, "text": "Closed."}`, work), "")
	waiting := s.get(runAPI + "/diff")

	path, body := s.slip(runAPI+"/discard", fmt.Sprintf(`{"dispatch": %q}`, work))
	w.Equal(path, runAPI+"/restore")
	s.untilAnswers("GET "+runPage, "Undo discarding")
	w.Contains(s.get(runPage+"/diff?dispatch="+work), "app.txt", "Undo discarding")
	w.Equal(s.order("restore", "%s", body), "")
	w.Equal([]string{w.Statuses(), s.get(runAPI + "/diff"), w.PR.Head()}, []string{"queued", waiting, start})
	w.Lacks(s.get(runPage), "Undo discarding", "$0.00")
	w.Contains(s.order("restore", "%s", body), "not discarded")

	w.Equal(s.order("publish", `{"dispatch": %q}`, work), "")
	w.Until("the reply is posted", func() bool { return len(w.PR.Posted()) == 1 })
	w.Contains(w.PR.Posted()[0].Body, "Closed.")
	w.Equal([]any{w.Statuses(), w.PR.Git("rev-parse", w.PR.Head()+"^"), len(w.Agent.Calls())}, []any{"addressed", start, 1})
}

func TestADiscardedDiffOutlastsLaterWorkWithoutItsSecret(t *testing.T) {
	const key = "dummy-Key-0f-the-agent-20481024"
	w := world.New(t)
	w.Env = append(w.Env, "ANTHROPIC_API_KEY="+key)
	s := serveWaiting(w, fixtures.AgentScript{Shell: `echo "$ANTHROPIC_API_KEY" > '<b>.log'; ` + tokenShape})
	const seen = `{"dispatch": %q}`
	first := s.work()
	w.Equal(s.order("discard", seen, first), "")
	w.Equal(s.order("restore", seen, first), "")
	w.Contains(s.order("publish", seen, first), "can never be published")
	w.Agent.Script(fixtures.AgentScript{NoEdit: true, Shell: "mv example.txt kept.txt", Reply: "**Moved**, using " + key})
	w.Equal(s.order("revise", `{"dispatch": %q, "note": "Rename it."}`, first), "")

	second := s.work()
	w.Equal(s.order("discard", seen, second), "")
	w.Agent.Script(fixtures.AgentScript{})
	w.Equal(s.order("iterate", `{"text": "Something else."}`), "")
	w.Contains(s.order("restore", seen, second), "a later dispatch has started")
	link := runPage + "/diff?dispatch=" + second
	w.Contains(s.get(runPage), link)
	w.Contains(s.get(link), "<strong>Moved</strong>")
	for _, shown := range []string{s.get(link), s.get("/api" + link), w.Do("diff", "1", "--dispatch", second)} {
		w.Contains(shown, "kept.txt", ".log")
		w.Lacks(shown, key, "Zq8Lm2Xv7Rt4", "fix.txt", "Undo discarding")
	}
	w.Lacks(s.get(link)+s.get(runPage), "<b>.log", "Undo discarding")
	status, answer := s.call("GET "+runAPI+"/diff?dispatch=another", "")
	w.Equal(status, http.StatusNotFound)
	w.Contains(answer, second)
}

func TestRestoringWorkSparesTheUsersCheckout(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"feedback.publish": "ask"})
	mine, start := filepath.Join(w.Dir, "mine"), w.PR.Head()
	git := func(args ...string) string {
		command := exec.Command("git", args...)
		command.Env = w.Env
		out, err := command.Output()
		w.Check(err)
		return strings.TrimSpace(string(out))
	}
	head := func() string { return git("-C", mine, "rev-parse", "HEAD") }
	git("clone", "--quiet", "--branch", "pr-1", w.Repo.CloneURL, mine)
	w.Comment("Close the file.")
	w.Do("track", world.Run, "--worktree", mine)
	w.Do("fix", "1")
	fix := head()
	w.Contains(w.Start("discard", "1").Exit(0).Err(), "To undo this: reviewloop discard "+world.Run+" --undo")
	w.Equal(head(), start)
	w.Contains(w.Start("diff", "1").Exit(0).Err(), "This was not pushed: you discarded")
	w.Contains(w.Do("discard", "1", "--undo"), "waits for you again")
	w.Equal(head(), fix)

	w.Do("discard", "1")
	notes := w.WriteFile("mine/notes.txt", "mine")
	w.Do("discard", "1", "--undo")
	w.Equal([]string{head(), git("-C", mine, "status", "--porcelain")}, []string{start, "?? notes.txt"})
	w.Check(os.Remove(notes))
	theirs := w.PR.Push(map[string]string{"other.txt": "theirs"})
	w.Do("publish", "1")
	w.Equal([]string{w.Statuses(), head(), w.PR.Git("rev-parse", w.PR.Head()+"^")}, []string{"addressed", w.PR.Head(), theirs})
	w.Contains(w.Start("diff", "1").Exit(0).Err(), "This was pushed as "+w.PR.Head()[:7])
}
