package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	usualAttempts = "3"
	retryQuestion = `My review of the fix found two things.
Critical: a retry could charge twice, so I will add an idempotency key.
Minor: the comment does not say how often to try. I would make ` + usualAttempts + ` attempts.

How many attempts do you want? Answer with a number, such as 5.`
)

// addRetries is the fix that depends on the user's answer. It returns the reply.
func addRetries(ctx context.Context, path string) (string, error) {
	fmt.Println("Asking you how many attempts to make")
	answer, err := askUser(ctx, retryQuestion)
	if err != nil {
		return "", err
	}
	attempts, why := chooseAttempts(answer)
	fmt.Printf("Your answer: %q\nSetting ATTEMPTS = %s, %s\n", answer, attempts, why)
	reply := fmt.Sprintf("A timeout is tried again now:\n\n- `ATTEMPTS` is %s, %s.\n- Each attempt has the same idempotency key, so none can charge twice.", attempts, why)
	return reply, edit(path, fmt.Sprintf(payRetried, attempts))
}

// chooseAttempts reads an answer, which is empty after a timeout too.
func chooseAttempts(answer string) (attempts, why string) {
	switch number := regexp.MustCompile(`\b[1-9]\d*\b`).FindString(answer); {
	case number != "":
		return number, "as the author chose when I asked"
	case strings.TrimSpace(answer) == "":
		return usualAttempts, "as I proposed, since the author let that stand"
	}
	return usualAttempts, "as I proposed, since the author's answer has no number from 1 up, and a script understands nothing else"
}

// askUser waits for an answer as every agent does: through `reviewloop mcp`.
func askUser(ctx context.Context, question string) (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	server := &sdk.CommandTransport{Command: exec.CommandContext(ctx, executable, "mcp")}
	server.Command.Stderr = os.Stderr // It logs a timeout.
	session, err := sdk.NewClient(&sdk.Implementation{Name: AgentCommand}, nil).Connect(ctx, server, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "review_feedback_prompt", Arguments: map[string]string{"reviewerFeedback": question}})
	if err != nil {
		return "", err
	}
	var answer string
	for _, content := range result.Content {
		if text, ok := content.(*sdk.TextContent); ok {
			answer += text.Text
		}
	}
	if result.IsError {
		return "", errors.New(answer)
	}
	return answer, nil
}
