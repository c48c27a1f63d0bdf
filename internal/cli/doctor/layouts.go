package doctor

import (
	"maps"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// layouts warns once of each bot whose count of its findings differs from ours.
func layouts(watched []feedback.Run) (results []Result) {
	links := map[string]string{}
	for _, run := range watched {
		maps.Copy(links, run.PR.Drifted)
	}
	for _, bot := range slices.Sorted(maps.Keys(links)) {
		results = append(results, one("layouts", Warning,
			"the layout of %s has drifted: it states another number of findings than were read in %s, so that text is kept whole as one item. Upgrade reviewloop, or report the link",
			bot, links[bot])...)
	}
	return results
}
