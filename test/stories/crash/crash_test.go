// Package crash_test kills the operator, its supervisors and a user's commands while feedback,
// pushes and faults arrive, and then checks what is left. A seed fixes the choices, though not
// how they interleave with the product. For a long run:
//
//	go test ./test/stories/crash -run TestCrashes -v -timeout 1h -seeds 2 -kills 56
package crash_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

var (
	kills     = flag.Int("kills", 14, "how many operators and supervisors to kill for each seed")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to run, each in a world of its own")
)

func TestMain(m *testing.M) { world.Main(m) }

func TestCrashes(t *testing.T) {
	total := newTally()
	t.Cleanup(func() { t.Log("\n" + total.String()) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			counts := newTally()
			defer total.addAll(counts)
			s := newStorm(t, seed, counts)
			s.rage(*kills)
			s.drain()

			found := s.gather()
			found.count(counts)
			violations := found.violations()
			counts.add("violations", len(violations))
			for _, violation := range violations {
				t.Error(violation)
			}
		})
	}
}

// tally counts what happened.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func newTally() *tally { return &tally{counts: map[string]int{}} }

func (t *tally) add(what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
}

func (t *tally) kill(victim, moment string) {
	t.add("kills", 1)
	t.add("kills of "+victim, 1)
	t.add("kills of "+victim+" "+moment, 1)
}

func (t *tally) get(what string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[what]
}

func (t *tally) addAll(other *tally) {
	other.mu.Lock()
	defer other.mu.Unlock()
	for what, n := range other.counts {
		t.add(what, n)
	}
}

func (t *tally) String() (text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		text += fmt.Sprintf("%6d %s\n", t.counts[what], what)
	}
	return text
}
