package person

import (
	"strconv"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

// Left to itself, the text field drops each line break after the 99th line.
func TestALongAnswerKeepsEveryTypedLineBreak(t *testing.T) {
	s := begin(t)
	s.Start("operator")
	s.waiting(0)
	result := s.connect().review("1. Rename x")
	s.waiting(1)

	lines := make([]string, 105)
	for i := range lines {
		lines[i] = strconv.Itoa(i + 1)
	}
	typed := strings.Join(lines, newLine)
	terminal := s.InTerminal("answer")
	terminal.Expect("Your answer")
	terminal.Type(typed, world.Enter)
	terminal.Exit(0)
	s.Equal(result(), typed)
}
