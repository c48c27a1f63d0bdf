// Package spelling guesses which word was meant.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that word is a plausible typo or abbreviation of, or "".
func Nearest(word string, choices []string) string {
	return Within(max(2, len(word)/3), word, choices)
}

// Within is Nearest for at most so many edits. Letter case counts for none, and an abbreviation for two.
func Within(edits int, word string, choices []string) string {
	best, least := "", edits+1
	word = strings.ToLower(word)
	for _, choice := range choices {
		if len(word) > 2*len(choice) {
			continue
		}
		lower := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 4 && strings.HasPrefix(lower, word) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	return best
}
