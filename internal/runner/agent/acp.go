package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	// maxMessageBytes has room for a large file twice, as an edit shows it.
	maxMessageBytes = 8 << 20
	// lastWords is how long an answer that was written just before the agent's exit has to be taken in.
	lastWords = 500 * time.Millisecond
	// replayQuiet is the silence that ends a loaded session's history, which some agents send after their answer.
	replayQuiet = 200 * time.Millisecond
	// maxReminders is how often an agent that stops at a refusal is told to carry on.
	maxReminders = 10
)

// errBrokenOff is for a request that the agent left without an answer.
var errBrokenOff = errors.New("ended before it had finished its turn")

// conversation is one turn with a process that speaks the Agent Client Protocol.
type conversation struct {
	Assignment
	*dialect
	t    *transcript
	conn *acp.Connection
	// answers leads to conn. Notifications are taken in as they are read, since conn gives up when many arrive at once.
	answers *io.PipeWriter
	// end takes the agent's breach of the protocol, or errBrokenOff.
	end   context.CancelCauseFunc
	heard atomic.Bool
	turn  turn
	// refusal says why the latest request for permission was refused.
	refusal atomic.Pointer[string]
}

// converse runs the process for one turn, in the given session if the agent still has it.
func (a Assignment) converse(d *dialect, t *transcript, p Process, session string) error {
	if d.start != "" && !slices.Contains(p.Argv[1:], d.start) {
		p.Argv = slices.Insert(p.Argv, max(1, len(a.Task.Command)), d.start)
	}
	input, toAgent, err := os.Pipe()
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	fromAgent, answers := io.Pipe()
	c := &conversation{Assignment: a, dialect: d, t: t, answers: answers, end: end, turn: turn{t: t, notice: d.notice}}
	c.conn = acp.NewConnection(c.answer, deaf{toAgent}, fromAgent)
	c.conn.SetLogger(slog.New(slog.DiscardHandler))
	hangUp := sync.OnceFunc(func() { _ = toAgent.Close() })
	context.AfterFunc(ctx, hangUp)

	var outcome error
	finished := make(chan struct{})
	go func() {
		outcome = c.talk(ctx, session)
		hangUp()
		close(finished)
	}()
	stdout := &lineWriter{limit: maxMessageBytes, handle: func(line []byte) { c.receive(ctx, line) }, skipped: func() {
		end(errors.New("it broke the protocol with a line of more than 8 MiB"))
	}}
	p.LiveStdin, p.Stdout, p.Finished = input, stdout, finished
	if err = a.Execute(p); err == nil { // Otherwise an unfinished line was cut off, and is no breach.
		stdout.flush()
	}
	_ = input.Close()
	select {
	case <-finished:
	case <-time.After(lastWords):
		end(errBrokenOff)
		<-finished
	}
	_ = answers.Close()
	c.turn.close()
	return c.conclude(outcome, err)
}

// deaf hides that the agent no longer reads. How it ended says more than a broken pipe.
type deaf struct{ io.Writer }

func (d deaf) Write(p []byte) (int, error) {
	_, _ = d.Writer.Write(p)
	return len(p), nil
}

// conclude puts the turn's outcome in the transcript, and returns what still matters of how the process ended.
func (c *conversation) conclude(outcome, exit error) error {
	var refusal *acp.RequestError
	switch {
	case exit != nil && !errors.As(exit, new(ExitError)): // What it says as it is ended is not the cause.
		return exit
	case errors.Is(outcome, errBrokenOff):
		return cmp.Or(exit, outcome)
	case outcome == nil:
		c.t.concluded = true
		if c.t.report, outcome = reportFile(c.reportPath()); outcome == nil {
			c.t.claims(c.t.report)
			c.t.unreported = c.reportOptional && c.t.report == nil
		}
		if len(c.t.report) == 0 && c.recordedError != nil {
			if status, message := c.recordedError(c.Assignment); message != "" {
				c.meet(limitOfStatus(status))
				outcome = errors.New(message)
			}
		}
	case errors.As(outcome, &refusal):
		c.meet(c.limitOf(refusal))
		outcome = fmt.Errorf("%s (error %d) %s", refusal.Message, refusal.Code, refusal.Data)
	}
	if outcome != nil {
		c.t.detail(outcome.Error())
		c.t.failure = safetext.Line(safetext.RedactValues(outcome.Error(), c.t.secrets...), detailWidth)
	}
	return nil
}

func (c *conversation) meet(l limit) {
	program := filepath.Base(cmp.Or(append(slices.Clone(c.Task.Command), c.Task.Kind)...))
	c.t.limit = l.pause(cmp.Or(c.name, program), cmp.Or(c.login, program), time.Time{}, c.Now())
}

// limitOf knows the protocol's one code, for a missing login, and the HTTP statuses that agents pass on as codes.
func (d *dialect) limitOf(refusal *acp.RequestError) limit {
	if d.limit != nil {
		if met := d.limit(refusal); met != noLimit {
			return met
		}
	}
	if refusal.Code == acp.NewAuthRequired(nil).Code {
		return loggedOut
	}
	return limitOfStatus(refusal.Code)
}

func limitOfStatus(status int) limit {
	switch {
	case status == 401:
		return loggedOut
	case status == 402 || status == 429:
		return usedUp
	case status == 403 || status == 404:
		return notInPlan
	case status == 408 || status >= 500 && status < 600:
		return providerDown
	}
	return noLimit
}

// receive takes in one line of the agent's output.
func (c *conversation) receive(ctx context.Context, line []byte) {
	var message struct {
		JSONRPC, Method string
		ID, Params      json.RawMessage
	}
	c.heard.Store(true)
	switch {
	case ctx.Err() != nil:
	case json.Unmarshal(line, &message) != nil || message.JSONRPC != "2.0" || message.Method == "" && message.ID == nil:
		c.end(fmt.Errorf("it broke the protocol with a line that is no JSON-RPC message: %.100q", safetext.RedactValues(string(line), c.t.secrets...)))
	case message.Method == acp.ClientMethodSessionUpdate:
		c.turn.update(message.Params)
	case message.ID != nil || message.Method == acp.ProtocolMethodCancelRequest:
		_, _ = c.answers.Write(append(line, '\n')) // It is read until it is closed.
	}
}

// request returns the agent's answer, its refusal, or why neither came.
func request[T any](ctx context.Context, c *conversation, method string, params any) (answer T, err error) {
	raw, err := acp.SendRequest[json.RawMessage](c.conn, ctx, method, params)
	switch {
	case err != nil:
		return answer, cmp.Or(context.Cause(ctx), err)
	case len(raw) > 0 && json.Unmarshal(raw, &answer) != nil:
		return answer, fmt.Errorf("it broke the protocol with a malformed answer to %s", method)
	}
	return answer, nil
}

var badStops = map[acp.StopReason]string{
	acp.StopReasonRefusal:         "the model refused to go on",
	acp.StopReasonMaxTokens:       "the model reached its limit of tokens",
	acp.StopReasonMaxTurnRequests: "it reached its limit of requests for one turn",
}

func (c *conversation) talk(ctx context.Context, session string) error {
	hello, err := request[acp.InitializeResponse](ctx, c, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return fmt.Errorf("it speaks protocol version %d, and reviewloop speaks version %d: install a release that does too", hello.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	opened, resumed, err := c.open(ctx, session, hello.AgentCapabilities.LoadSession)
	if err != nil {
		return err
	}
	c.t.session = string(opened.SessionID)
	if err := c.chooseModel(ctx, opened); err != nil {
		return err
	}
	c.turn.begin()
	return c.work(ctx, opened.SessionID, inertPrompt(c.prompt(resumed))+c.instructions())
}

// work prompts again if a refusal has cut the turn short, as it does for some agents.
func (c *conversation) work(ctx context.Context, session acp.SessionId, prompt string) error {
	for reminders := 0; ; reminders++ {
		answer, err := request[acp.PromptResponse](ctx, c, acp.AgentMethodSessionPrompt,
			acp.PromptRequest{SessionId: session, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
		if err != nil {
			return err
		}
		if answer.Usage != nil {
			if c.runningTotal {
				c.t.total.tokens = 0
			}
			c.t.total.tokens += max(0, answer.Usage.TotalTokens)
		} else if c.tokens != nil {
			c.t.total.tokens += c.tokens(answer)
		}
		_, noReport := os.Lstat(c.reportPath())
		refusal := c.refusal.Swap(nil)
		cutShort := refusal != nil && (answer.StopReason == acp.StopReasonEndTurn || answer.StopReason == acp.StopReasonCancelled)
		if cutShort && noReport != nil {
			if reminders == maxReminders {
				return errors.New("it kept ending its turn without a report, after a use of a tool was " + *refusal)
			}
			prompt = "A use of a tool was " + *refusal + ". Carry on with the task without it." + c.instructions()
			continue
		}
		if answer.StopReason != acp.StopReasonEndTurn {
			return fmt.Errorf("%s (stop reason %.40q)", cmp.Or(badStops[answer.StopReason], "it did not finish its turn"), answer.StopReason)
		}
		return nil
	}
}

// instructions spells out what the prompt cannot know. A model sees no variable, and may have no shell to look with.
func (c *conversation) instructions() string {
	text := "\n\n`REVIEWLOOP_REPORT` is `" + c.reportPath() + "`. Write your report to that file with your tool for writing files, " +
		"not through the shell, before you end your turn. Without the report no reviewer gets your reply, and your work may be lost.\n"
	text += "\nYou may run these commands, without variables, substitutions or redirections:\n- `git status` and `git diff`\n"
	for _, command := range allowedCommands(c.Task) {
		text += "- `" + command + "`, with any arguments\n"
	}
	for _, line := range c.Verify {
		text += "- exactly `" + line + "`\n"
	}
	return text
}
