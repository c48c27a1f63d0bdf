package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/clock"
)

// openSession is the answer to session/new or session/load.
type openSession struct {
	SessionID     acp.SessionId
	ConfigOptions []struct{ ID, Category string }
	// Models is how agents offered a choice before the protocol had options.
	Models *struct{}
}

// open loads the session, or starts one if there is none or the agent no longer has it.
func (c *conversation) open(ctx context.Context, session string, canLoad bool) (opened openSession, resumed bool, err error) {
	if session != "" && canLoad {
		opened, err = request[openSession](ctx, c, acp.AgentMethodSessionLoad,
			acp.LoadSessionRequest{SessionId: acp.SessionId(session), Cwd: c.Worktree, McpServers: c.servers()})
		if refusal := new(acp.RequestError); !errors.As(err, &refusal) {
			opened.SessionID = acp.SessionId(session)
			c.awaitQuiet(ctx)
			return opened, true, err
		}
	}
	if session != "" {
		c.noteStale(session)
	}
	opened, err = request[openSession](ctx, c, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: c.Worktree, McpServers: c.servers()})
	if err == nil && opened.SessionID == "" {
		err = errors.New("it broke the protocol with a session that has no id")
	}
	return opened, false, err
}

func (c *conversation) awaitQuiet(ctx context.Context) {
	const longest = 25
	for range longest {
		if !c.heard.Swap(false) || clock.Sleep(ctx, replayQuiet) != nil {
			return
		}
	}
}

// servers names the variables that lead to the operator, since an agent need not pass on its own.
func (c *conversation) servers() []acp.McpServer {
	command := c.Task.Questions
	if len(command) == 0 {
		return []acp.McpServer{}
	}
	return []acp.McpServer{{Stdio: &acp.McpServerStdio{
		Name: questionServer, Command: command[0], Args: command[1:],
		Env: []acp.EnvVariable{{Name: "REVIEWLOOP_HOME", Value: c.QuestionHome}, {Name: "REVIEWLOOP_RUN", Value: c.Run}},
	}}}
}

// chooseModel fails rather than let another model work than the one that the user pays for.
func (c *conversation) chooseModel(ctx context.Context, opened openSession) error {
	if c.Task.Model == "" || c.takesModel {
		return nil
	}
	var method string
	var params any
	if opened.Models != nil {
		method, params = "session/set_model", table{"sessionId": opened.SessionID, "modelId": c.Task.Model}
	}
	for _, option := range opened.ConfigOptions {
		if option.Category == string(acp.SessionConfigOptionCategoryModel) || option.ID == "model" {
			method, params = acp.AgentMethodSessionSetConfigOption, table{"sessionId": opened.SessionID, "configId": option.ID, "value": c.Task.Model}
			break
		}
	}
	if method == "" {
		return errors.New("it offers no choice of model: remove agent.model, and name the model in agent.args or in the agent's own settings")
	}
	_, err := request[json.RawMessage](ctx, c, method, params)
	if refusal := new(acp.RequestError); errors.As(err, &refusal) && c.limitOf(refusal) == noLimit {
		return fmt.Errorf("it refused the model %q (%.150s): correct agent.model", c.Task.Model, refusal.Message)
	}
	return err
}
