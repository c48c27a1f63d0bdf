package linear

import (
	"context"
	"crypto/sha256"
	_ "embed" // For the examples.
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/intents"
)

const (
	folds = 5
	// builtInSlack is 1% of the built-in requests. Many are near the cut by design, and any training moves a few.
	builtInSlack = 2
	// fewestOfEach is how many requests, and how much noise, training needs.
	fewestOfEach = 10
)

// Example is a comment and whether it asks for nothing.
type Example struct {
	intents.Item
	Noise bool
	// Screened is set when the comment is dropped before any model sees it.
	Screened bool
}

// Score is what weights do to examples at OperatingPoint, with screening and the veto.
type Score struct {
	Lost    int `json:"requests_lost"`
	Dropped int `json:"noise_dropped"`
}

// Training is new weights, and how they compare with those in force.
type Training struct {
	Weights  *Weights `json:"-"`
	Requests int      `json:"real_requests"`
	Noise    int      `json:"noise"`
	// HeldOut scores each example by weights that were fitted and calibrated without it.
	HeldOut Score `json:"held_out"`
	InForce Score `json:"in_force"`
	// BuiltInLost is how many more of the built-in requests the new weights lose. It shows labels that teach them to drop requests.
	BuiltInLost int `json:"more_built_in_requests_lost"`
}

// LosesMore reports whether the new weights lose more requests than those in force.
func (t Training) LosesMore() bool {
	return t.HeldOut.Lost > t.InForce.Lost || t.BuiltInLost > builtInSlack
}

// sample is an example as it was read. It has no clauses if no weights have a say in it.
type sample struct {
	clauses         []clause
	vocabulary      []string
	noise, screened bool
	// hash deals it to a fold. It goes by the text, so that a repeat cannot vouch for itself.
	hash [sha256.Size]byte
}

func sampleOf(e Example) sample {
	s := sample{noise: e.Noise, screened: e.Screened, hash: sha256.Sum256([]byte(e.Body))}
	s.clauses, _ = read(e.Item)
	if !e.Bot && len(e.Body) <= longestComment {
		for _, c := range clausesOf(e.Body) {
			s.vocabulary = append(s.vocabulary, c.words...)
		}
	}
	return s
}

//go:embed examples.txt
var examplesFile string

// builtIn is part of every training. Real files have few requests that get past the veto, and those are the ones to learn.
var builtIn = sync.OnceValue(func() (samples []sample) {
	noise := false
	for line := range strings.Lines(examplesFile) {
		switch line = strings.TrimSpace(line); {
		case line == "[noise]", line == "[requests]":
			noise = line == "[noise]"
		case line != "" && line[0] != '#':
			samples = append(samples, sampleOf(Example{Item: intents.Item{Body: line, Kind: intents.Reply}, Noise: noise}))
		}
	}
	return samples
})

// Train makes weights from the examples: afresh, or by adapting those in force.
func Train(ctx context.Context, examples []Example, inForce *Weights, adapt bool) (Training, error) {
	var t Training
	samples := make([]sample, len(examples))
	for i, e := range examples {
		if samples[i] = sampleOf(e); e.Noise {
			t.Noise++
		}
	}
	t.Requests = len(examples) - t.Noise
	const need = "training needs at least %d real requests and %[1]d comments that ask for nothing, and has %d and %d"
	switch {
	case len(examples) > 0 && min(t.Requests, t.Noise) == 0:
		return t, fmt.Errorf("all comments are of one class: "+need, fewestOfEach, t.Requests, t.Noise)
	case min(t.Requests, t.Noise) < fewestOfEach:
		return t, fmt.Errorf("too few comments: "+need, fewestOfEach, t.Requests, t.Noise)
	}
	slices.SortStableFunc(samples, func(a, b sample) int { return slices.Compare(a.hash[:], b.hash[:]) })
	start := priors()
	if adapt {
		start = inForce.Features
	}
	for fold := range folds {
		if ctx.Err() != nil {
			return t, ctx.Err()
		}
		rest, held := split(samples, 0, fold)
		t.HeldOut.add(calibrated(start, rest), held)
	}
	t.InForce.add(inForce, samples)
	t.Weights = calibrated(start, samples)
	t.Weights.Checksum = t.Weights.sum()
	var before, after Score
	before.add(inForce, builtIn())
	after.add(t.Weights, builtIn())
	t.BuiltInLost = max(0, after.Lost-before.Lost)
	return t, nil
}

// split sets one fold aside. Each deal is independent of the others.
func split(samples []sample, deal, fold int) (rest, held []sample) {
	for _, s := range samples {
		if int(s.hash[deal])%folds == fold {
			held = append(held, s)
		} else {
			rest = append(rest, s)
		}
	}
	return rest, held
}

const (
	// lowestCut holds where the examples have no request that comes near it, as a small set seldom has.
	lowestCut = -0.75
	margin    = 0.25
)

// calibrated fits weights, and puts OperatingPoint at the lowest cut that loses at most one in 100 held-out requests.
func calibrated(start map[string]float64, samples []sample) *Weights {
	var odds []float64
	requests := 0
	for fold := range folds {
		rest, held := split(samples, 1, fold)
		w := fit(start, slices.Concat(builtIn(), rest))
		for _, s := range held {
			if s.noise {
				continue
			}
			if requests++; w.judges(s) {
				odds = append(odds, w.logOdds(s.clauses))
			}
		}
	}
	slices.Sort(odds)
	cut := lowestCut
	if worst := len(odds) - 1 - requests/100; worst >= 0 {
		cut = max(cut, odds[worst]+margin)
	}
	w := fit(start, slices.Concat(builtIn(), samples))
	w.Shift = rounded(logit(OperatingPoint) - cut)
	return w
}

func (w *Weights) judges(s sample) bool {
	return !s.screened && s.clauses != nil && w.doubt(s.clauses) == ""
}

func (w *Weights) drops(s sample) bool {
	return s.screened || w.judges(s) && sigmoid(w.logOdds(s.clauses)+w.Shift) >= OperatingPoint
}

func (score *Score) add(w *Weights, samples []sample) {
	for _, s := range samples {
		switch {
		case !w.drops(s):
		case s.noise:
			score.Dropped++
		default:
			score.Lost++
		}
	}
}
