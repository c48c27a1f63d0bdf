package agent

import (
	"cmp"
	"encoding/json"
	"io"
	"regexp"
	"sync"

	acp "github.com/coder/acp-go-sdk"
)

// toolCall is what an agent has said so far about one use of a tool.
type toolCall struct {
	name, title string
	kind        acp.ToolKind
	input       json.RawMessage
	// locations are the files that it names, and diffs those that it shows a change to.
	locations, diffs []string
	shown            bool
}

// with lays an update over the call. What the update leaves out stays.
func (c toolCall) with(update acp.ToolCallUpdate) toolCall {
	c.name, c.title = *cmp.Or(update.Name.Ptr(), &c.name), *cmp.Or(update.Title.Ptr(), &c.title)
	c.kind, c.input = *cmp.Or(update.Kind.Ptr(), &c.kind), *cmp.Or(update.RawInput.Ptr(), &c.input)
	if locations, _ := update.Locations.Value(); len(locations) > 0 { // OpenCode asks to read with an empty list.
		c.locations = nil
		for _, location := range locations {
			c.locations = append(c.locations, location.Path)
		}
	}
	if contents, ok := update.Content.Value(); ok {
		c.diffs = nil
		for _, content := range contents {
			if content.Diff != nil {
				c.diffs = append(c.diffs, content.Diff.Path)
			}
		}
	}
	return c
}

// turn logs what the agent does in answer to the prompt. What comes before that is a loaded session's history.
type turn struct {
	t  *transcript
	mu sync.Mutex
	// calls holds those that have not ended. It is nil outside the turn.
	calls map[acp.ToolCallId]toolCall
	// text joins the pieces of a message, which may split a secret.
	text lineWriter
	// notice is the dialect's.
	notice *regexp.Regexp
}

func (u *turn) begin() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.calls = map[acp.ToolCallId]toolCall{}
	u.text = lineWriter{skipped: u.t.skipped, handle: func(line []byte) { u.t.say(string(line)) }}
}

func (u *turn) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.calls = nil
	u.text.flush()
}

// update passes over what it does not know, since the protocol keeps growing.
func (u *turn) update(params json.RawMessage) {
	var head struct {
		Update struct {
			SessionUpdate string
			Content       struct{ Text string }
		}
	}
	var tool struct{ Update acp.ToolCallUpdate }
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.calls == nil || !decodeEvent(params, &head) {
		return
	}
	switch head.Update.SessionUpdate {
	case "agent_message_chunk":
		u.hear(head.Update.Content.Text)
	case "tool_call", "tool_call_update":
		if json.Unmarshal(params, &tool) == nil {
			u.note(tool.Update, false)
		}
	}
}

func (u *turn) hear(text string) {
	if u.notice != nil && u.notice.MatchString(text) {
		text = "\n" + text + "\n"
	}
	_, _ = io.WriteString(&u.text, text)
}

// asked returns all that is known of a call that the agent asks permission for. It reports false outside the turn.
func (u *turn) asked(update acp.ToolCallUpdate) (toolCall, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.calls == nil {
		return toolCall{}, false
	}
	return u.note(update, true), true
}

// note logs a call once its input is known or it is past pending, and its output when it ends.
func (u *turn) note(update acp.ToolCallUpdate, asked bool) toolCall {
	u.text.flush()
	call := u.calls[update.ToolCallId].with(update)
	status, _ := update.Status.Value()
	use := call.use()
	subject := use.command
	if use.kind != acp.ToolKindExecute {
		subject = cmp.Or(use.paths...)
	}
	if !call.shown && (asked || subject != "" || cmp.Or(status, acp.ToolCallStatusPending) != acp.ToolCallStatusPending) {
		call.shown = true
		u.t.action(cmp.Or(call.name, string(call.kind), "tool"), cmp.Or(subject, call.title))
	}
	u.calls[update.ToolCallId] = call
	if status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed {
		delete(u.calls, update.ToolCallId)
		contents, _ := update.Content.Value()
		for _, content := range contents {
			if content.Content != nil && content.Content.Content.Text != nil {
				u.t.detail(content.Content.Content.Text.Text)
			}
		}
	}
	return call
}
