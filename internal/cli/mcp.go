package cli

import (
	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/cli/mcp"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
)

func (a *app) mcpCommand() *cobra.Command {
	var printSocket bool
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the MCP tools through which an agent asks you",
		Long: `Serve review_feedback_prompt and approval_prompt over stdio. Both put a question to you
through the running operator. The built-in agents have this server already.`,
		Example: `  claude mcp add --scope user permissions -- reviewloop mcp
  codex mcp add permissions -- reviewloop mcp
  reviewloop mcp --print-socket`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			client, err := a.questionClient()
			switch {
			case err != nil:
				return err
			case printSocket:
				a.printf("%s\n", client.Path())
				return nil
			}
			server := mcp.Server{Client: client, Run: a.env.Get("REVIEWLOOP_RUN"), Version: command.Root().Version, Log: a.logger()}
			return server.Serve(command.Context(), a.stdin, a.stdout)
		},
	}
	command.Flags().BoolVar(&printSocket, "print-socket", false, "print the path of the operator's socket, and exit")
	return command
}

func (a *app) questionClient() (questions.Client, error) {
	h, err := home.Find(a.env)
	return questions.Client{Home: h}, err
}
