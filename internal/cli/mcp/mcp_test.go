package mcp

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
)

func TestBadInputFailsOneRequest(t *testing.T) {
	serverIn, toServer := io.Pipe()
	fromServer, serverOut := io.Pipe()
	server := Server{Client: questions.Client{Home: home.Home{State: t.TempDir()}}, Log: slog.New(slog.DiscardHandler)}
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), serverIn, serverOut) }()

	call := func(id int, tool, arguments string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
	}
	lines := bufio.NewReader(fromServer)
	for _, step := range [][]string{
		{`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\r", "permissions"},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n\nnot json", "-32700", `"id":null`},
		{`{"id":1}`, "-32600", `"id":1`},
		{call(2, "review_feedback_prompt", `{"reviewerFeedback":"`+strings.Repeat("x", maxLine)+`"}`), "1 MiB", `"id":2`},
		{call(3, "review_feedback_prompt", `{}`), "reviewerFeedback", `"isError":true`},
		{call(4, "answer", `{}`), "unknown tool"},
		{call(5, "approval_prompt", `{"tool_name":"Bash","input":{},"approved":true}`), `\"behavior\":\"deny\"`},
		{call(6, "review_feedback_prompt", `{"reviewerFeedback":"1."}`), "no operator is running", `"isError":true`},
	} {
		fmt.Fprintln(toServer, step[0])
		got, err := lines.ReadString('\n')
		for _, want := range step[1:] {
			if !strings.Contains(got, want) {
				t.Fatalf("%.100s: got %q (%v), want %s", step[0], got, err, want)
			}
		}
	}
	toServer.Close()
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
}
