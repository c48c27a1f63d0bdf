package safetext

import (
	"io"

	"golang.org/x/term"
)

// Style adds colour where it is wanted. The zero value adds none.
type Style struct{ Color bool }

// StyleFor colours only a terminal, and not with NO_COLOR set or TERM=dumb.
func StyleFor(w io.Writer, getenv func(string) string) Style {
	file, ok := w.(interface{ Fd() uintptr })
	return Style{Color: ok && wantsColor(getenv) && term.IsTerminal(int(file.Fd()))}
}

func wantsColor(getenv func(string) string) bool {
	return getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
}

// Bold marks a name or a heading.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Dim marks a detail.
func (s Style) Dim(text string) string { return s.paint("2", text) }

// Red marks something broken.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green marks something that went well.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow marks something that waits for a person.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

func (s Style) paint(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
