// Package person tells how an agent asks the user, and how the user answers.
package person

import (
	"context"
	"encoding/json"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

type keys = world.Keys

const twoLines = "Skip 1.\nIt is fine."

type story struct {
	*world.World
	client questions.Client
}

func begin(t *testing.T) story {
	w := world.New(t)
	return story{w, questions.Client{Home: home.Home{State: w.Home}}}
}

// waiting returns once an operator has that many questions.
func (s story) waiting(count int) (list []questions.Question) {
	s.T.Helper()
	s.Until("the questions", func() bool {
		var err error
		list, err = s.client.List(s.T.Context())
		return err == nil && len(list) == count
	})
	return list
}

// agent is someone's own agent, with `reviewloop mcp` attached.
type agent struct {
	story
	session *sdk.ClientSession
}

func (s story) connect() agent {
	s.T.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "story"}, nil).Connect(s.T.Context(), &sdk.CommandTransport{Command: s.Command("mcp")}, nil)
	s.Check(err)
	s.T.Cleanup(func() { _ = session.Close() })
	return agent{s, session}
}

// call starts a tool call, and returns what waits for its text.
func (a agent) call(ctx context.Context, tool string, arguments keys) func() string {
	done := make(chan string, 1)
	go func() {
		switch result, err := a.session.CallTool(ctx, &sdk.CallToolParams{Name: tool, Arguments: arguments}); {
		case err != nil:
			done <- "failed: " + err.Error()
		case result.IsError:
			done <- "error: " + result.Content[0].(*sdk.TextContent).Text
		default:
			done <- result.Content[0].(*sdk.TextContent).Text
		}
	}()
	return func() string {
		a.T.Helper()
		a.Until("the tool's result", func() bool { return len(done) > 0 })
		return <-done
	}
}

func (a agent) review(text string) func() string {
	return a.call(a.T.Context(), "review_feedback_prompt", keys{"reviewerFeedback": text})
}

func (a agent) permit(command string) func() string {
	return a.call(a.T.Context(), "approval_prompt", keys{"tool_name": "Bash", "input": keys{"command": command}, "tool_use_id": "toolu_1"})
}

func (s story) encode(value any) string {
	data, err := json.Marshal(value)
	s.Check(err)
	return string(data)
}
