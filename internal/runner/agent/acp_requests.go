package agent

import (
	"cmp"
	"context"
	"encoding/json"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/questions"
)

// answer serves the one request that a client without capabilities must.
func (c *conversation) answer(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method == acp.ClientMethodFsWriteTextFile && c.mirrorsEdits {
		return acp.WriteTextFileResponse{}, nil
	}
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var asked acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &asked); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	wanted := acp.PermissionOptionKindRejectOnce
	if call, inTurn := c.turn.asked(asked.ToolCall); inTurn {
		if refusal := c.decide(ctx, call); refusal != "" {
			c.t.detail(refusal)
			c.refusal.Store(&refusal)
		} else {
			wanted = acp.PermissionOptionKindAllowOnce
			if c.reportOptional { // It went on by itself, so a missing report says nothing.
				c.refusal.Store(nil)
			}
		}
	}
	// "Always" would outlast the job, in the user's own settings.
	for _, option := range asked.Options {
		if option.Kind == wanted {
			return acp.RequestPermissionResponse{Outcome: acp.RequestPermissionOutcome{Selected: &acp.RequestPermissionOutcomeSelected{OptionId: option.OptionId}}}, nil
		}
	}
	c.t.detail("cancelled: the agent offers no answer for this once")
	return acp.RequestPermissionResponse{Outcome: acp.RequestPermissionOutcome{Cancelled: &acp.RequestPermissionOutcomeCancelled{}}}, nil
}

// decide returns "" for a call that may go ahead.
func (c *conversation) decide(ctx context.Context, call toolCall) (refusal string) {
	use := call.use()
	if c.use != nil {
		use = c.use(call, use)
	}
	if c.grant().permits(use) {
		return ""
	}
	if !asksPermission(c.Task) {
		return "refused, since it is outside the worktree, agent.allow and agent.verify"
	}
	shown := table{"title": call.title, "command": use.command, "paths": use.paths, "input": call.input}
	if use.command == "" {
		delete(shown, "command")
	}
	input, _ := json.Marshal(shown) // It was read as JSON.
	reply, err := c.Operator.Ask(ctx, questions.Question{Kind: questions.Permission, Run: c.Run, Tool: cmp.Or(call.name, string(use.kind)), Input: input})
	switch {
	case err != nil:
		return "refused, since the user could not be asked: " + err.Error()
	case reply.Approved:
		return ""
	case reply.TimedOut:
		return "refused, since the user did not answer in time"
	case reply.Text != "":
		return "refused by the user, who said: " + reply.Text
	}
	return "refused by the user"
}
