package safetext

import (
	"unicode"
	"unicode/utf8"
)

// Sentence gives a reason a capital, for where it stands alone.
func Sentence(reason string) string {
	first, size := utf8.DecodeRuneInString(reason)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + reason[size:]
}
