package safetext

import "testing"

func TestDecode(t *testing.T) {
	for in, want := range map[string]string{
		"":                    "",
		"é":                   "é",
		"\ufeffé":             "é",
		"\xff\xfe\xe9\x00":    "é",
		"\xfe\xff\x00\xe9":    "é",
		"\xff\xfe\xe9\x00cut": "é\u7563\ufffd",
		"\ufeffLatin-1 \xe9":  "Latin-1 \xe9",
		"n\x00o\x00":          "n\x00o\x00",
	} {
		if got := Decode(in); got != want {
			t.Errorf("Decode(%q) = %q, want %q", in, got, want)
		}
	}
}
