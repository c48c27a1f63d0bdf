package feedback_test

import (
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// orderScene is a watched run that was read before, and a reading with an order of the user's from a minute ago.
type orderScene struct {
	now      time.Time
	state    *feedback.State
	snapshot feedback.Snapshot
	intake   feedback.Intake
	comment  *feedback.OrderComment
}

func newOrderScene(verb feedback.Verb) *orderScene {
	s := &orderScene{now: time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)}
	pr := feedback.PullRequest{NodeID: "PR", Repo: "acme/api", Number: 1, Open: true}
	s.state = &feedback.State{Run: feedback.Run{PR: pr, Tracking: feedback.Discovered, Orders: feedback.OrderBook{Current: true}}}
	s.snapshot = feedback.Snapshot{PR: pr, Viewer: "me", ReadAt: s.now, Orders: []feedback.OrderComment{{
		Content: feedback.Content{Key: "C", Source: feedback.Conversation, Author: feedback.Actor{Login: "Me"}, PublishedAt: s.now.Add(-time.Minute)},
		Lines:   []feedback.OrderLine{{Text: verb.Line(), Verb: verb}},
	}}}
	s.comment = &s.snapshot.Orders[0]
	return s
}

func (s *orderScene) read() { s.state.Merge(s.snapshot, s.intake, s.now) }

func (s *orderScene) finished() {
	s.read()
	s.state.Run.Orders.Close(1)
}

// waits has work begin to wait so long after the order was written.
func (s *orderScene) waits(after time.Duration, readSince bool) {
	s.state.Dispatches = []*feedback.Dispatch{{ID: "D", Stage: feedback.Awaiting}}
	s.state.NoteWaiting(s.comment.PublishedAt.Add(after))
	s.state.Run.Orders.Waiting.Read = readSince
}

func (s *orderScene) pushed(after time.Duration) {
	s.state.Dispatches = []*feedback.Dispatch{{
		ID: "D", Stage: feedback.Settled, Outcome: feedback.Completed, Commit: "abc", Result: &feedback.Result{}, SettledAt: s.comment.PublishedAt.Add(after),
	}}
}

func TestWhichOrdersAreAdmitted(t *testing.T) {
	const none, admitted, tied = "none", "admitted", "admitted for D"
	for _, row := range []struct {
		name  string
		verb  feedback.Verb
		given func(*orderScene)
		want  string
	}{
		{"the user's", "fix", func(*orderScene) {}, admitted},
		{"read twice", "fix", (*orderScene).read, admitted},
		{"read after it ran", "fix", (*orderScene).finished, none},
		{"written while the machine slept", "fix", func(s *orderScene) { s.now = s.now.Add(9 * time.Hour) }, admitted},
		{"mistyped", "", func(*orderScene) {}, "fix, publish, discard, stop, undo, ignore, pause or resume"},
		{"another person's", "fix", func(s *orderScene) { s.comment.Author.Login = "reviewer" }, none},
		{"an app's of the same name", "fix", func(s *orderScene) { s.comment.Author.Bot = true }, none},
		{"in a reply of ours", "fix", func(s *orderScene) { s.comment.Marker = feedback.NewMarker("a") }, none},
		{"hidden", "fix", func(s *orderScene) { s.comment.Minimized = true }, none},
		{"deleted before it is taken", "fix", func(s *orderScene) { s.read(); s.snapshot.Orders = nil }, none},
		{"edited in", "fix", func(s *orderScene) { s.comment.EditedAt = s.now }, "edited"},
		{"edited around after it ran", "fix", func(s *orderScene) { s.finished(); s.comment.EditedAt = s.now }, none},
		{"reworded after it ran", "fix", func(s *orderScene) { s.finished(); s.comment.EditedAt, s.comment.Lines[0].Note = s.now, "more" }, "edited"},
		{"at first sight", "fix", func(s *orderScene) { s.state.Run.Orders.Lapse() }, "before reviewloop read orders"},
		{"old at first sight", "fix", func(s *orderScene) { s.state.Run.Orders.Lapse(); s.now = s.now.Add(2 * time.Hour) }, none},
		{"from before the upgrade", "fix", func(s *orderScene) { s.state.Run.Orders = feedback.OrderBook{Since: s.now} }, "before reviewloop read orders"},
		{"from after the upgrade", "fix", func(s *orderScene) { s.state.Run.Orders = feedback.OrderBook{Since: s.now.Add(-time.Hour)} }, admitted},
		{"on a closed pull request", "fix", func(s *orderScene) { s.snapshot.PR.Open = false }, none},
		{"while its agent has access", "stop", func(s *orderScene) {
			s.state.Dispatches = []*feedback.Dispatch{{Stage: feedback.Working, GitHubAccess: true}}
		}, "may be the agent's"},
		{"while another run's had access", "fix", func(s *orderScene) {
			s.intake.Access = []feedback.Access{{From: s.now.Add(-time.Hour), Until: s.now}}
		}, "may be the agent's"},

		{"after the work began to wait", "publish", func(s *orderScene) { s.waits(-time.Minute, false) }, tied},
		{"before that", "publish", func(s *orderScene) { s.waits(10*time.Second, true) }, admitted},
		{"in the same second", "discard", func(s *orderScene) { s.waits(time.Second/2, false) }, admitted},
		{"in the same second, but after a reading", "publish", func(s *orderScene) { s.waits(time.Second/2, true) }, tied},
		{"before it by GitHub's fast clock", "publish", func(s *orderScene) { s.waits(-time.Minute, true); s.snapshot.Skew = -time.Hour }, admitted},
		{"when it waited for another reason", "publish", func(s *orderScene) {
			s.waits(-time.Minute, true)
			s.state.Dispatches[0].Holds = []feedback.Hold{{Reason: "a guard holds it"}}
		}, admitted},
		{"after the push", "undo", func(s *orderScene) { s.pushed(-time.Minute) }, tied},
		{"in a thread that the last fix was not for", "undo", func(s *orderScene) { s.pushed(-time.Minute); s.comment.ThreadID = "T" }, "not for this thread"},
		{"before the push", "undo", func(s *orderScene) { s.pushed(10 * time.Second) }, admitted},
	} {
		s := newOrderScene(row.verb)
		row.given(s)
		s.read()
		got := none
		switch open := s.state.Run.Orders.Open; {
		case len(open) > 1:
			got = "several"
		case len(open) == 0:
		case open[0].Refusal != "":
			if got = open[0].Refusal; strings.Contains(got, row.want) {
				got = row.want
			}
		case open[0].Dispatch != "":
			got = admitted + " for " + open[0].Dispatch
		default:
			got = admitted
		}
		if got != row.want {
			t.Errorf("%s %s: got %q, want %q", row.verb, row.name, got, row.want)
		}
	}
}

func TestWhenAnAgentCouldPost(t *testing.T) {
	s := newOrderScene("fix")
	s.waits(0, true)
	d, ended := s.state.Dispatches[0], s.comment.PublishedAt
	d.GitHubAccess, d.StartedAt = true, ended.Add(-time.Minute+time.Second/2)
	for after, want := range map[time.Duration]bool{-time.Minute - time.Second: false, -time.Minute: true, -time.Second: true, 0: false} {
		if got := s.state.AgentCouldPost(ended.Add(after)); got != want {
			t.Errorf("%v after its work began to wait: got %v", after, got)
		}
	}
}
