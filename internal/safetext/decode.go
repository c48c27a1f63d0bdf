package safetext

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte order mark, and turns the UTF-16 that one announces into UTF-8.
// Other bytes stay as they are, so that the caller can refuse what is not UTF-8.
func Decode[T string | []byte](data T) T {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), []byte(data)) // Broken UTF-16 gives U+FFFD, never an error.
	return T(text)
}
