package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

var update = flag.Bool("update", false, "write the end of docs/reference/commands.md")

func TestTheReferenceIsCurrent(t *testing.T) {
	const page = "../../docs/reference/commands.md"
	const marker = `<!-- The rest is generated from internal/cli by "go generate ./internal/cli". Do not edit it. -->` + "\n"
	got, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(got), marker)
	want := written + marker + commandReference(new(app).root("test"))
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if d := cmp.Diff(string(got), want); d != "" {
		t.Errorf("docs/reference/commands.md is out of date; run `go generate ./internal/cli`\n%s", d)
	}
}

func commandReference(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n## Flags of every command\n\n```\n%s```\n", root.PersistentFlags().FlagUsages())
	var describe func(*cobra.Command)
	describe = func(command *cobra.Command) {
		for _, child := range command.Commands() {
			describe(child)
		}
		if command.HasSubCommands() {
			return
		}
		fmt.Fprintf(&page, "\n### `%s`\n\n%s.\n", strings.TrimPrefix(command.Parent().CommandPath()+" "+command.Use, "reviewloop "), command.Short)
		if flags := command.LocalFlags().FlagUsages(); flags != "" {
			fmt.Fprintf(&page, "\n```\n%s```\n", flags)
		}
	}
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, command := range root.Commands() {
			if command.GroupID == group.ID {
				describe(command)
			}
		}
	}
	return page.String()
}
