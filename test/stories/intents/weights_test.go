package intents

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestDamagedWeightsLoseNothingAndAreAProblemUntilReset(t *testing.T) {
	w := world.New(t)
	w.Policy(world.Keys{"operator.llm": world.Keys{"mode": "auto", "provider": "builtin"}})
	w.WriteFile("home/weights.json", "{oops")
	w.Comment("Ah, I see, that makes sense. Thanks for explaining!")
	w.Tick()
	w.Equal(w.Statuses(), "new")
	w.Contains(w.Do("status"), "the file is damaged")
	w.Do("intents", "train", "--reset")
	w.Lacks(w.Do("status"), "damaged")
}
