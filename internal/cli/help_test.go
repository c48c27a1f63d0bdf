package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasASummaryAndAnExampleOfItself(t *testing.T) {
	var check func(*cobra.Command)
	check = func(command *cobra.Command) {
		if command.Short == "" || !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s: summary %q, example %q", command.CommandPath(), command.Short, command.Example)
		}
		for _, child := range command.Commands() {
			check(child)
		}
	}
	check(new(app).root("test"))
}
