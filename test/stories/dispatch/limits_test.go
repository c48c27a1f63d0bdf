package dispatch

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
)

func TestBotsAloneGetSoManyRoundsAndARunSoManyDispatchesADay(t *testing.T) {
	s := begin(t, keys{"feedback.max_rounds": 1, "feedback.max_dispatches_per_day": 2, "feedback.reply": false, "feedback.resolve": "never"})
	s.PR.Inline(bot)
	s.Tick()
	s.PR.Inline(fixtures.Post{Author: bot.Author, Bot: true, Body: "Close the file.", Line: 9})
	s.Contains(s.StartTick().Exit(0).Out(), "escalate_blocked", "max_rounds")
	s.Equal(len(s.Agent.Calls()), 1)

	s.Comment("The bot is right.")
	s.Tick()
	s.Comment("Name the constant.")
	s.Contains(s.StartTick().Exit(0).Out(), "escalate_blocked", "max_dispatches_per_day")
	s.Equal(s.Statuses(), "addressed addressed addressed new")
}

func TestNoMoreAgentsWorkAtOnceThanAllowed(t *testing.T) {
	s := begin(t, keys{"agent.max_concurrent": 1, "feedback.reply": false})
	s.Comment("Check the error.")
	s.Repo.OpenPR(fixtures.PRSpec{}).Inline(fixtures.Post{Body: "Close the file."})
	tick := s.MidRun(script{})
	order := s.Start("review", "sync", "--dispatch")
	s.Until("the order to wait", func() bool { return order.Err() != "" })
	s.Contains(order.Err(), "max_concurrent")
	s.Equal(len(s.Agent.Calls()), 1)

	s.finish(tick)
	order.Exit(0)
	s.Equal(s.Statuses(), "addressed addressed")
	s.Equal(len(s.Agent.Calls()), 2)
}
