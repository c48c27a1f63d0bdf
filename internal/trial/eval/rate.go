package eval

import (
	"fmt"
	"math"
)

// Rate is a share of the comments. Low and High bound its 95% Wilson interval, from 0 to 1.
type Rate struct {
	Count int     `json:"count"`
	Of    int     `json:"of"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func rateOf(count, of int) Rate {
	const z = 1.959964
	if of == 0 {
		return Rate{High: 1}
	}
	k, n := float64(count), float64(of)
	centre, spread := k+z*z/2, z*math.Sqrt(k*(n-k)/n+z*z/4)
	bound := func(x float64) float64 { return math.Round(1e6*max(0, x)/(n+z*z)) / 1e6 }
	return Rate{Count: count, Of: of, Low: bound(centre - spread), High: bound(centre + spread)}
}

// String is the share and its interval, for a person.
func (r Rate) String() string {
	if r.Of == 0 {
		return share(0, 0)
	}
	return fmt.Sprintf("%s, 95%% interval %.1f%% to %.1f%%", share(r.Count, r.Of), 100*r.Low, 100*r.High)
}

func share(part, whole int) string {
	if whole == 0 {
		return "0 of 0"
	}
	return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(whole))
}
