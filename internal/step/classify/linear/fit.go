package linear

import (
	"maps"
	"math"
	"slices"
)

const (
	epochs       = 150
	learningRate = 0.5
	// stiffness is how hard each weight is pulled back to where it started.
	stiffness = 0.5
	// requestCost is how many times worse it is to lose a request than to let noise through.
	requestCost = 1.5
	// fewestOpenings is how often noise without a cue must start the same way, as a team's own notices do, for that to become one.
	fewestOpenings = 3
)

// input is a feature by its place among the weights.
type input struct {
	at    int
	value float64
}

// fit returns uncalibrated weights that explain the samples and stay near the start's. Nothing in it is random.
func fit(start map[string]float64, samples []sample) *Weights {
	places := map[string]int{}
	var origin []float64
	inputs := make([][][]input, len(samples))
	for i, s := range samples {
		for _, c := range s.clauses {
			row := make([]input, len(c.features))
			for j, f := range c.features {
				if _, placed := places[f.key]; !placed {
					places[f.key], origin = len(origin), append(origin, start[f.key])
				}
				row[j] = input{places[f.key], f.value}
			}
			inputs[i] = append(inputs[i], row)
		}
	}
	// Full-batch AdaGrad, which gives a rare word as large a step as a common one.
	moved, gradient, squares := make([]float64, len(origin)), make([]float64, len(origin)), make([]float64, len(origin))
	weights := slices.Clone(origin)
	for range epochs {
		for at := range gradient {
			gradient[at] = stiffness * moved[at]
		}
		for i, s := range samples {
			addGradient(gradient, weights, inputs[i], s.noise)
		}
		for at, g := range gradient {
			squares[at] += g * g
			moved[at] -= learningRate * g / math.Sqrt(squares[at]+1)
			weights[at] = origin[at] + moved[at]
		}
	}
	fitted := &Weights{Format: format, Features: map[string]float64{}}
	for _, s := range samples {
		for _, word := range s.vocabulary {
			fitted.Features[wordKey+word] = 0
		}
	}
	maps.Copy(fitted.Features, start)
	openings := map[string]int{}
	for _, s := range samples {
		if s.noise && s.clauses != nil && !hasCue(s.clauses) {
			key := openingKey(s.clauses)
			if openings[key]++; openings[key] == fewestOpenings {
				fitted.Features[key] = 0
			}
		}
	}
	for key, at := range places {
		fitted.Features[key] = rounded(weights[at])
	}
	return fitted
}

// addGradient adds one comment's log loss. A request says only that some clause of it is not
// harmless, so each clause takes the blame as far as the others look harmless.
func addGradient(gradient, weights []float64, clauses [][]input, noise bool) {
	harmless, all := make([]float64, len(clauses)), 1.0
	for i, row := range clauses {
		sum := 0.0
		for _, in := range row {
			sum += weights[in.at] * in.value
		}
		harmless[i] = sigmoid(sum)
		all *= harmless[i]
	}
	pull := -1.0
	if !noise {
		pull = requestCost * math.Exp(logit(all))
	}
	for i, row := range clauses {
		for _, in := range row {
			gradient[in.at] += pull * (1 - harmless[i]) * in.value
		}
	}
}

// rounded keeps the file short, and the last bits of a processor's arithmetic out of it.
func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }
