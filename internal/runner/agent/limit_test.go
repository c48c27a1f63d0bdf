package agent

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestWhatNoAgentCanMendIsALimit(t *testing.T) {
	const down, plan, old = "overloaded or cannot be reached", "does not include", "too old"
	failed := func(message string) string { return `{"type":"turn.failed","error":{"message":"` + message + `"}}` }
	const reconnecting = `{"type":"error","message":"Reconnecting... 2/5 (unexpected status 503)"}` + "\n"
	for _, c := range []struct{ kind, stdout, stderr, reason string }{
		{kind: "claude", stdout: `{"type":"assistant","error":"overloaded"}`, reason: down},
		{kind: "claude", stdout: `{"type":"system","subtype":"api_retry","error":"unknown","error_status":503}`, reason: down},
		{kind: "claude", stdout: `{"type":"assistant","error":"unknown"}` + "\n" + `{"type":"result","is_error":true,"api_error_status":502}`, reason: down},
		{kind: "claude", stdout: `{"type":"assistant","error":"oauth_org_not_allowed"}`, reason: plan},
		{kind: "claude", stdout: `{"type":"result","is_error":true,"api_error_status":400,"result":"API Error: 529"}`},
		{kind: "claude", stderr: "error: unknown option '--restricted'", reason: old},
		{kind: "claude", stderr: "error: option '--permission-mode <mode>' argument 'manual' is invalid.", reason: old},
		{kind: "claude", stdout: `{"type":"system","subtype":"init","session_id":"s"}`, stderr: "error: unknown option '--of-a-helper'"},
		{kind: "codex", stdout: failed("Selected model is at capacity."), reason: down},
		{kind: "codex", stdout: failed("Connection failed: no route"), reason: down},
		{kind: "codex", stdout: failed("request timed out"), reason: down},
		{kind: "codex", stdout: reconnecting, reason: down},
		{kind: "codex", stdout: reconnecting + `{"type":"item.started","item":{"type":"command_execution"}}`},
		{kind: "codex", stdout: failed("stream disconnected before completion: Incomplete response returned, reason: content_filter")},
		{kind: "codex", stdout: failed("To use Codex with your ChatGPT plan, upgrade"), reason: plan},
		{kind: "codex", stdout: failed(`{\"detail\":\"The 'm' model is not supported when using Codex with a ChatGPT account.\"}`), reason: plan},
		{kind: "codex", stdout: failed("unexpected status 400: Selected model is at capacity")},
		{kind: "codex", stderr: "WARNING: first\nerror: unexpected argument '--ignore-rules' found\n\nUsage: codex", reason: old},
	} {
		got := Run(assignment(t, c.kind, io.Discard, func(p Process) error {
			_, _ = io.WriteString(p.Stdout, c.stdout)
			_, _ = io.WriteString(p.Stderr, c.stderr)
			return errors.New("exited with status 1")
		}))
		if got.Failure == "" || (got.Limit != nil) != (c.reason != "") || got.Limit != nil && !strings.Contains(got.Limit.Reason, c.reason) {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}
