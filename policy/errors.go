package policy

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const maxShown = 100

// Mistake is one thing wrong with a policy.
type Mistake struct {
	// Line counts from 1. It is 0, and Key empty, for a mistake in the file as a whole.
	Line int
	// Variable names the environment variable that is at fault. Line is then 0.
	Variable string
	// Key is a path such as rules[0].when.
	Key string
	// Message gives the cause and the likely fix.
	Message string
}

// Error lists everything wrong with a policy, in the order of the file.
type Error struct {
	File     string
	Mistakes []Mistake
}

func (e *Error) Error() string {
	if len(e.Mistakes) == 1 {
		return e.Mistakes[0].in(e.File)
	}
	lines := []string{fmt.Sprintf("the policy has %d mistakes:", len(e.Mistakes))}
	for _, mistake := range e.Mistakes[:min(len(e.Mistakes), maxShown)] {
		lines = append(lines, mistake.in(e.File))
	}
	if more := len(e.Mistakes) - maxShown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n  ")
}

// in formats the mistake as file:line: key: message, which editors can follow.
func (m Mistake) in(file string) string {
	if file == "" {
		file = "policy"
	}
	if m.Line > 0 {
		file += ":" + strconv.Itoa(m.Line)
	}
	if m.Variable != "" {
		file = fmt.Sprintf("$%.200s", m.Variable)
	}
	if m.Key != "" {
		file += ": " + m.Key
	}
	return graphic(file + ": " + m.Message)
}

func graphic(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
