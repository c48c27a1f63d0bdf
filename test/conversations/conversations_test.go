// Package conversations plays random reviews against two whole operators, with the simulated
// GitHub, SQLite and git. Only the agent and the posting of replies are scripted. What must
// hold is judged from what the players did, and never by asking how reviewloop read it.
package conversations

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// -rapid.seed plays other conversations, and -rapid.checks says how many.
func TestConversationsEndAndKeepTheirPromises(t *testing.T) {
	if testing.Short() {
		t.Skip("it drives two operators and git; run it without -short")
	}
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		for name, value := range map[string]string{"rapid.seed": "20261227", "rapid.checks": "8", "rapid.nofailfile": "true"} {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		turns := rapid.SliceOfN(anyTurn, 4, 7).Draw(t, "turns")
		g := newGame(t)
		for _, turn := range turns {
			g.play(turn)
		}
		g.playOut()
		g.checkAddressed()
		g.checkNothingLost()
	})
}

// A turn is what happens before an operator's tick, and while its agent works.
type turn struct {
	Before, Meanwhile []move
	// Colleagues gives the tick to Ben's operator, not the user's.
	Colleagues bool
	// Discards has its user discard the work that waits afterwards.
	Discards bool
}

// A move is one thing that a player does. Pick chooses among the threads and wordings.
type move struct {
	Does string
	Pick int
}

// evenly spreads rapid's numbers, which favour the small, over n choices.
func evenly(t *rapid.T, n int) int {
	return int((rapid.Uint64().Draw(t, "choice") * 0x9E3779B97F4A7C15 >> 33) % uint64(n))
}

func anyOf(names ...string) *rapid.Generator[move] {
	return rapid.Custom(func(t *rapid.T) move { return move{names[evenly(t, len(names))], evenly(t, 60)} })
}

var (
	opening = anyOf("ask", "find")
	anyMove = anyOf(
		"ask", "find", "askMore", "agree", "edit", "undoEdit", "delete", "withdraw", "resolve", "reopen", "object", "stop", "answer",
		"heckle", "push", "drop", "drop", "squash",
	)
	anyTurn = rapid.Custom(func(t *rapid.T) turn {
		before := rapid.SliceOfN(anyMove, 0, 2).Draw(t, "before")
		if evenly(t, 4) < 3 {
			before = append([]move{opening.Draw(t, "opening")}, before...)
		}
		return turn{before, rapid.SliceOfN(anyMove, 0, 2).Draw(t, "meanwhile"), evenly(t, 3) == 1, evenly(t, 4) < 3}
	})
)

func (g *game) play(turn turn) {
	for _, move := range turn.Before {
		g.make(move)
	}
	seat := g.seats[0]
	if turn.Colleagues {
		seat = g.seats[1]
	}
	seat.tick(turn.Meanwhile)
	if turn.Discards {
		seat.discard()
	}
	g.botsReply()
}

// playOut leaves the operators and the bot to themselves, and they must fall silent.
func (g *game) playOut() {
	// Each operator may serve the people once more and then the bot, and a reply of one can wake the bot for the other.
	const patience = 2 * (maxRounds + 2)
	for range patience {
		before := g.activity
		for _, seat := range g.seats {
			seat.tick(nil)
			seat.discard()
			g.botsReply()
		}
		if g.activity == before {
			return
		}
	}
	g.Fatalf("agents and replies have not come to an end %d rounds after the last word of a person", patience)
}
