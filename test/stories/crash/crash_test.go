// Package crash_test kills the operator and its supervisors while feedback, pushes and
// faults arrive, and then checks what is left. A seed fixes the choices, though not how
// they interleave with the product. For a long run:
//
//	go test ./test/stories/crash -run TestCrashes -v -timeout 1h -parallel 4 -seeds 4 -kills 250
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
	kills     = flag.Int("kills", 10, "how many processes to kill for each seed")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1, "how many seeds to run, each in a world of its own")
)

func TestMain(m *testing.M) { world.Main(m) }

func TestCrashes(t *testing.T) {
	counts := &tally{counts: map[string]int{}}
	t.Cleanup(func() { t.Log("\n" + counts.String()) })
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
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

// tally counts what happened, over all seeds.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[what] += n
}

func (t *tally) String() (text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		text += fmt.Sprintf("%6d %s\n", t.counts[what], what)
	}
	return text
}
