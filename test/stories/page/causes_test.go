package page_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

const (
	listAndCode  = "Two steps:\n\n- run the migration by hand\n- restart\n\n```sh\nmake migrate\n```"
	renderedList = "<li>run the migration by hand</li>"
)

// offersNoCommand fails if a page sends the person to the terminal for what it can do itself.
func (s *site) offersNoCommand(paths ...string) {
	s.T.Helper()
	for _, path := range paths {
		for _, verb := range []string{"fix", "resume", "logs", "diff", "stop", "publish", "review"} {
			s.Lacks(s.get(path), "reviewloop "+verb)
		}
	}
}

func TestAllThatTheAgentSaidIsShown(t *testing.T) {
	w := world.New(t)
	w.Agent.Script(fixtures.AgentScript{Outcome: "answered", NoEdit: true, Reply: listAndCode})
	s := serve(w, world.Keys{"feedback.publish": "ask", "feedback.include_conversation_comments": true})
	s.untilAnswers("GET "+runAPI, `"state":"open"`)

	w.Equal(s.order("iterate", `{"text": "What is left to do?"}`), "")
	w.Equal(w.Statuses(), "answered") // A mere answer needs no publishing.
	w.Contains(s.get(runAPI), `"reply":"Two steps:\n\n- run`)
	w.Contains(s.get(runPage), renderedList, `id="thread-1" open`, "not posted on GitHub")

	w.Agent.Script(fixtures.AgentScript{Reply: "Then **reindex** by hand."})
	w.Equal(s.order("iterate", `{"text": "Add the column."}`), "")
	_, proposal, _ := strings.Cut(s.get(runPage), `id="proposal"`)
	proposal, _, _ = strings.Cut(proposal, "</article>")
	w.Contains(proposal, "Then <strong>reindex</strong> by hand.", "fix.txt")
	w.Contains(w.Do("diff", world.Run), "Then **reindex** by hand.")
	w.Lacks(s.get(runPage), "<button>Send</button>")
	w.Equal(s.order("publish", `{"dispatch": %q}`, s.work()), "")
	w.Contains(s.get(runPage), "Then <strong>reindex</strong> by hand.")

	w.Agent.Script(fixtures.AgentScript{Outcome: "declined", NoEdit: true, Reply: listAndCode})
	w.PR.Comment(fixtures.Post{Body: "Please drop the old table."})
	s.untilAnswers("GET "+runAPI, `"new":1`)
	w.Equal(s.order("dispatch", ""), "")
	w.Equal(w.Statuses(), "answered addressed queued") // This one would be posted.
	w.Lacks(s.get(runPage), "rendering hides")         // Our own link to the comment hides nothing.
	w.Equal(s.order("publish", `{"dispatch": %q}`, s.work()), "")
	w.Lacks(s.get(runPage), "rendering hides")
	_, thread, _ := strings.Cut(s.get(runPage), `id="thread-3"`)
	thread, _, _ = strings.Cut(thread, `id="thread-2"`)
	w.Contains(thread, `class="post ours`, "Not changed.", renderedList, "</span>: the agent declined</li>")
	w.Contains(s.get("/report"), renderedList, "Then <strong>reindex</strong> by hand.")
	w.Contains(s.get("/"), "<b>unknown", "3 dispatches reported no cost")
	w.Lacks(s.get("/")+s.get(runPage)+s.get("/report"), "$0.00")
}

func TestWaitsAndFailuresGiveTheirCause(t *testing.T) {
	w := world.New(t)
	s := serve(w, world.Keys{"feedback.publish": "ask", "feedback.max_attempts": 1})
	s.untilAnswers("GET "+runPage, "no feedback is waiting")

	w.GitHub.RevokeToken(true)
	w.Contains(s.untilAnswers("GET "+runPage, "cannot read feedback"), "This run was last read just now")
	w.Lacks(s.get(runPage), "no feedback is waiting")
	w.Contains(w.Do("explain", world.Run), "Problem: cannot read feedback")
	w.GitHub.RevokeToken(false)
	s.untilAnswers("GET "+runPage, "no feedback is waiting")

	w.Agent.Script(fixtures.AgentScript{Wait: true, Exit: 3})
	status, _ := s.call("POST "+runAPI+"/iterate", `{"text": "Close the file."}`)
	w.Equal(status, http.StatusAccepted)
	w.Until("the agent works", func() bool { return len(w.Agent.Calls()) == 1 })
	w.Agent.Release()
	failed := s.untilAnswers("GET /", "Your message failed")
	_, failed, _ = strings.Cut(failed, "Your message failed")
	failed, _, _ = strings.Cut(failed, "</article>")
	w.Contains(failed, "status 3", "log is on the run")
	s.offersNoCommand("/", runPage, "/report")

	w.Agent.Script(fixtures.AgentScript{})
	s.call("POST /api/items/1/approve", `{"version": 1}`)
	w.Equal(s.order("dispatch", ""), "")
	w.Lacks(s.get("/"), "Your message failed") // It has its fix.

	start := w.PR.Head()
	w.GitHub.Fail(fixtures.Fault{Status: http.StatusBadGateway, Count: -1})
	w.Equal(s.order("publish", `{"dispatch": %q}`, s.work()), "")
	pushWaits := func() {
		for _, path := range []string{"/", runPage} {
			s.untilAnswers("GET "+path, "he push is waiting")
			w.Lacks(s.get(path), "agent is at work", "agent at work", ">Stop", "publish failed", ">Publish<", "Review the diff")
		}
	}
	pushWaits()
	hook := filepath.Join(w.PR.GitDir(), "hooks", "pre-receive")
	w.Check(os.MkdirAll(filepath.Dir(hook), 0o700))
	w.Check(os.WriteFile(hook, []byte("#!/bin/sh\ntouch \"$0.ran\"; echo 'Internal Server Error' >&2; exit 1\n"), 0o700))
	w.GitHub.ClearFaults() // Only git is down now.
	w.Until("a push has failed", func() bool { _, err := os.Stat(hook + ".ran"); return err == nil })
	pushWaits()
	w.Check(os.Remove(hook))
	w.UntilStatuses("addressed")
	w.Equal(w.PR.Head() != start, true)
}

func TestNoOrderIsOfferedThatCouldNotStart(t *testing.T) {
	w := world.New(t)
	w.Comment("Close the file.")
	s := serve(w, world.Keys{})
	offered := func() {
		s.untilAnswers("GET /", "Dispatch 1 item")
		w.Contains(s.get(runPage), "Dispatch 1 item", "Press Dispatch", "<button>Send</button>")
	}
	refused := func(cause string) {
		s.untilAnswers("GET /", "No dispatch can start")
		for _, path := range []string{"/", runPage} {
			w.Contains(s.get(path), cause)
			w.Lacks(s.get(path), "/dispatch", "Press Dispatch", "<button>Send</button>")
		}
	}
	offered()

	w.GitHub.RevokeToken(true)
	refused("since the last sync had no token that GitHub accepts")
	w.GitHub.RevokeToken(false)
	offered()

	w.Policy(world.Keys{"server.listen": "127.0.0.1:0", "agent.command": []string{filepath.Join(w.Dir, "no-such-agent")}})
	refused("no-such-agent")
}

func TestUnderABadPolicyCommandsSayWhatGoesOn(t *testing.T) {
	w := world.New(t)
	s := serveWaiting(w, fixtures.AgentScript{Shell: tokenShape})
	w.WriteFile("home/policy.yaml", "agent: {nope: 1}")
	w.Contains(w.Refused(2, "status"), "agent.nope", "carries on with its last good policy", "reviewloop pause")
	s.operator.Kill()
	w.Lacks(w.Refused(2, "status"), "carries on")
	w.Contains(w.Do("stop", "1"), "No agent is at work", "The work that waits there is dropped")
}

func TestAWithheldReplyIsPostedFromThePage(t *testing.T) {
	w := world.New(t)
	w.Auto(nil)
	w.Comment("Close the file.")
	w.GitHub.Fail(fixtures.Fault{Method: http.MethodPost, Path: "/replies", Count: -1})
	w.Tick()
	w.GitHub.ClearFaults()
	s := serve(w, world.Keys{})
	w.Contains(s.get("/"), "Replies held back", "Review the replies")
	w.Contains(s.get(runPage), "Post the replies", "not posted yet", `id="thread-1" open`)
	w.Equal(s.order("replies", ""), "")
	w.Until("the reply is posted", func() bool { return len(w.PR.Posted()) == 1 })
	s.untilAnswers("GET /", "Nothing needs you")

	w.WriteFile("home/policy.yaml", "agent: {nope: 1}")
	s.untilAnswers("GET /", "the edited policy was refused")
}

func TestAnOrderSaysThatItWaitsItsTurn(t *testing.T) {
	w := world.New(t)
	w.Agent.Script(fixtures.AgentScript{Wait: true})
	w.Comment("Close the file.")
	w.Repo.OpenPR(fixtures.PRSpec{}).Inline(fixtures.Post{Body: "Rename it."})
	s := serve(w, world.Keys{"agent.max_concurrent": 1, "operator.schedule": "@every 1h"})
	const otherAPI = "/api/runs/acme/api/2"
	s.untilAnswers("GET /", "<title>(2) ")
	s.call("POST "+runAPI+"/dispatch", "")
	w.Until("the agent works", func() bool { return len(w.Agent.Calls()) == 1 })
	w.Contains(s.untilAnswers("GET /", "an agent is at work on this run"), "<title>(1) ")

	_, answer := s.call("POST "+otherAPI+"/dispatch", "")
	w.Contains(answer, "Waiting to send it, since agent.max_concurrent")
	for _, path := range []string{"/", "/runs/acme/api/2"} {
		w.Contains(s.get(path), "Your dispatch waits, and starts once an agent is free")
		w.Lacks(s.get(path), "/dispatch")
	}
	s.call("POST "+otherAPI+"/pause", "")
	w.Contains(s.untilAnswers("GET /", "Your dispatch failed"), "press Resume first")
	s.offersNoCommand("/", "/runs/acme/api/2")
	s.call("POST "+otherAPI+"/resume", "")
	w.Lacks(s.get("/"), "Your dispatch failed")

	s.call("POST "+runAPI+"/iterate", `{"text": "Add a test too."}`)
	s.untilAnswers("GET "+runPage, "Your message is next")
	_, answer = s.call("POST "+runAPI+"/stop", "")
	w.Contains(answer, "Your message is next.")
	w.Until("the message is sent", func() bool { return len(w.Agent.Calls()) == 2 })
	w.Until("only the message's order is left", func() bool { return strings.Count(s.get(runAPI), `"action"`) == 1 })
	w.Equal(s.order("stop", ""), "") // The first Stop has not gone on to follow this agent.
	s.untilAnswers("GET "+runAPI, `"orders":[]`)
	stopped := runPage + "/diff?dispatch=" + s.work()
	w.Contains(s.get(runPage), stopped)
	w.Contains(s.get(stopped), "fix.txt")
}
