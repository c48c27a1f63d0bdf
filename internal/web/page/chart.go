package page

import (
	"slices"
	"time"

	"github.com/reviewloop/reviewloop/internal/store"
)

// chart is the time from comment to fix: a bar for each fix, in a box of 300 by 100.
type chart struct {
	Bars            []bar
	Median, Slowest time.Duration
	MedianY         int
}

type bar struct {
	Run                 string
	Took                time.Duration
	X, Y, Width, Height int
}

func chartOf(fixes []store.Fix) (c chart) {
	if len(fixes) == 0 {
		return c
	}
	const width, height, least, widestStep = 300, 100, 4, 20
	took := make([]time.Duration, len(fixes))
	for i, fix := range fixes {
		took[i] = max(fix.FixedAt.Sub(fix.WrittenAt), 0)
	}
	sorted := slices.Sorted(slices.Values(took))
	c.Median, c.Slowest = (sorted[(len(took)-1)/2]+sorted[len(took)/2])/2, sorted[len(took)-1]
	// One comment that waited for a weekend must not flatten all the others.
	top := max(min(c.Slowest, 4*c.Median), time.Second)
	scale := func(d time.Duration) int { return max(int(height*min(d, top).Seconds()/top.Seconds()), least) }
	step := min(width/len(fixes), widestStep)
	for i, fix := range fixes {
		tall := scale(took[i])
		c.Bars = append(c.Bars, bar{Run: fix.Run, Took: took[i], X: i * step, Y: height - tall, Width: step - 3, Height: tall})
	}
	c.MedianY = height - scale(c.Median)
	return c
}
