package safetext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Reveal spells out the characters that an agent would read and a person would not see, such as <U+200B>.
func Reveal(s string) string {
	var shown strings.Builder
	for _, r := range strings.ReplaceAll(s, "\r\n", "\n") {
		if invisible(r) {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func invisible(r rune) bool {
	const emojiJoiner, emojiStyle = '\u200d', '\ufe0f'
	if r == '\n' || r == '\t' || r == emojiJoiner || r == emojiStyle {
		return false
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

var unrendered = regexp.MustCompile(`(?im)<!--|<details\b|<(?:img|source)\b[^>]*\b(?:alt|title)=|^ {0,3}\[[^\]]+\]:\s*(?:#|<>)`)

// Hides reports whether a comment holds text that GitHub's page does not show, or folds away.
func Hides(s string) bool {
	return unrendered.MatchString(s) || strings.ContainsFunc(strings.ReplaceAll(s, "\r\n", "\n"), invisible)
}
