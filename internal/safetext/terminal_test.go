package safetext

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var terminalCases = map[string]string{
	"plain\ttext\nżółć 👩‍💻":          "plain\ttext\nżółć 👩‍💻",
	"\x1b[31;1mred\x1b[0m\x1b[2J":    "red",
	"\x1b]0;title\x07after":          "]0;titleafter",
	"\x1b\x1b[0m[31m":                "[31m",
	"\x1b[\nnext":                    "\nnext",
	"one\r\ntwo\rthree\u2028four":    "one\ntwo\nthree\nfour",
	"a\b\x00\x7f\u009b\u0085b":       "ab",
	"a\u202egnp.exe\u2066\u200f":     "agnp.exe",
	"raw \x9b byte and \xe2\x80 cut": "raw \ufffd byte and \ufffd\ufffd cut",
}

func TestTerminal(t *testing.T) {
	for in, want := range terminalCases {
		if got := Terminal(in); got != want {
			t.Errorf("Terminal(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzTerminalWriterAgreesWhereverWritesAreSplit(f *testing.F) {
	for in := range terminalCases {
		f.Add(in, uint8(0))
		f.Add(in, uint8(1))
	}
	f.Fuzz(func(t *testing.T, in string, step uint8) {
		in += "\n"
		var out bytes.Buffer
		w := TerminalWriter(&out)
		for rest := in; rest != ""; {
			size := min(int(step)+1, len(rest))
			if n, err := io.WriteString(w, rest[:size]); n != size || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, size, err)
			}
			rest = rest[size:]
		}
		got := out.String()
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if got != Terminal(in) || !utf8.ValidString(got) || strings.ContainsFunc(got, control) {
			t.Errorf("streamed %q, whole %q", got, Terminal(in))
		}
	})
}

func TestTerminalWriterPassesErrorsOn(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	if _, err := io.WriteString(TerminalWriter(w), "text"); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestLine(t *testing.T) {
	for _, c := range []struct {
		in   string
		max  int
		want string
	}{
		{" a\r\n\tb \x1b[1mc ", 5, "a b c"},
		{"żółćżółć", 4, "żół…"},
		{"ab cd", 4, "ab…"},
		{"ab", 1, "…"},
		{"ab", 0, ""},
	} {
		if got := Line(c.in, c.max); got != c.want {
			t.Errorf("Line(%q, %d) = %q, want %q", c.in, c.max, got, c.want)
		}
	}
}

func TestRedactedLineLeavesNoPartOfASecret(t *testing.T) {
	for _, in := range []string{"key\nhunter2hunter2 was refused", "key hunter2\x1b[0mhunter2 was refused"} {
		if got := RedactedLine(in, 12, "hunter2hunter2"); got != "key [redact…" {
			t.Errorf("%q became %q", in, got)
		}
	}
}

func TestOnlyAWillingTerminalGetsColour(t *testing.T) {
	unset := func(string) string { return "" }
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	if StyleFor(null, unset).Color || StyleFor(&bytes.Buffer{}, unset).Color {
		t.Error("colour without a terminal")
	}
	for name, value := range map[string]string{"NO_COLOR": "1", "TERM": "dumb"} {
		if wantsColor(func(key string) string { return map[string]string{name: value}[key] }) {
			t.Errorf("colour with %s=%s", name, value)
		}
	}
	if !wantsColor(unset) || (Style{}).Red("x") != "x" || (Style{Color: true}).Red("x") != "\x1b[31mx\x1b[0m" {
		t.Error("colour does not follow the style")
	}
}
