// Package mcp is the MCP server through which an agent asks the user. Its tools only ask: none can answer.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reviewloop/reviewloop/internal/questions"
)

// Server passes an agent's questions to the operator.
type Server struct {
	Client questions.Client
	// Run is the run that the agent works on, if any.
	Run     string
	Version string
	Log     *slog.Logger
}

type feedbackArguments struct {
	ReviewerFeedback string `json:"reviewerFeedback"`
}

type approvalArguments struct {
	ToolName string          `json:"tool_name"`
	Input    json.RawMessage `json:"input"`
}

const (
	feedbackDescription = "Show a reviewer's findings, or a question, to the user and wait for their answer. " +
		"The answer is final, even against findings marked critical: drop whatever it dismisses. " +
		"An empty answer means go on with the review as it stands."
	feedbackSchema = `{"type":"object","required":["reviewerFeedback"],"properties":{` +
		`"reviewerFeedback":{"type":"string","description":"The reviewer's whole output, unchanged"}}}`

	approvalDescription = "Ask the user whether a tool may be used. This is for Claude Code's --permission-prompt-tool: calling it yourself grants nothing."
	approvalSchema      = `{"type":"object","required":["tool_name","input"],"properties":{` +
		`"tool_name":{"type":"string"},"input":{"type":"object"},"tool_use_id":{"type":"string"}}}`
)

// Serve speaks MCP until its input or ctx ends. Questions that still wait are then withdrawn.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	session, end := context.WithCancel(ctx)
	defer end()
	server := sdk.NewServer(&sdk.Implementation{Name: "permissions", Title: "reviewloop", Version: s.Version}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "review_feedback_prompt", Description: feedbackDescription, InputSchema: json.RawMessage(feedbackSchema)},
		func(ctx context.Context, call *sdk.CallToolRequest, args feedbackArguments) (*sdk.CallToolResult, any, error) {
			reply, err := s.ask(session, ctx, call, questions.Question{Kind: questions.Feedback, Text: args.ReviewerFeedback})
			if err != nil && !errors.Is(err, context.Canceled) {
				return nil, nil, fmt.Errorf("the user could not be asked: %w", err)
			}
			return text(reply.Text), nil, nil
		})
	sdk.AddTool(server, &sdk.Tool{Name: "approval_prompt", Description: approvalDescription, InputSchema: json.RawMessage(approvalSchema)},
		func(ctx context.Context, call *sdk.CallToolRequest, _ any) (*sdk.CallToolResult, any, error) {
			var args approvalArguments // The SDK's own decoding would round large numbers.
			if err := json.Unmarshal(call.Params.Arguments, &args); err != nil {
				return nil, nil, err
			}
			reply, err := s.ask(session, ctx, call, questions.Question{Kind: questions.Permission, Tool: args.ToolName, Input: args.Input})
			verdict, err := json.Marshal(verdictOf(args.Input, reply, err))
			return text(string(verdict)), nil, err
		})
	err := server.Run(session, transport(in, out, end))
	if session.Err() != nil {
		return nil
	}
	return err
}

// ask waits until the question, the call or the session ends.
func (s Server) ask(session, ctx context.Context, call *sdk.CallToolRequest, q questions.Question) (questions.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(session, cancel)()
	go reportProgress(ctx, call)
	q.Run = s.Run
	reply, err := s.Client.Ask(ctx, q)
	if reply.TimedOut {
		s.Log.Warn("a question timed out with no answer", "kind", q.Kind)
	}
	return reply, err
}

// reportProgress keeps a client from taking a long wait for a hang.
func reportProgress(ctx context.Context, call *sdk.CallToolRequest) {
	token := call.Params.GetProgressToken()
	for beats, count := time.Tick(20*time.Second), 1.0; token != nil; count++ {
		select {
		case <-ctx.Done():
			return
		case <-beats:
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: count, Message: "waiting for the user"})
		}
	}
}

// verdict is what Claude Code expects of a permission prompt.
type verdict struct {
	Behavior     string          `json:"behavior"`
	UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	Message      string          `json:"message,omitempty"`
}

func verdictOf(input json.RawMessage, reply questions.Reply, err error) verdict {
	denial := verdict{Behavior: "deny", Message: "The user denied this."}
	switch {
	case err != nil:
		denial.Message = "Denied, since the user could not be asked: " + err.Error()
	case reply.Approved:
		return verdict{Behavior: "allow", UpdatedInput: input}
	case reply.TimedOut:
		denial.Message = "Denied, since the user did not answer in time."
	case reply.Text != "":
		denial.Message = "The user denied this, and said: " + reply.Text
	}
	return denial
}

func text(s string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: s}}}
}
