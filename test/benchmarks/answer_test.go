package benchmarks

import (
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/questions"
)

// BenchmarkAnswer times an answer until the agent's MCP client has it: from a prompt that is
// open already, and from the start of the process `reviewloop answer --text`.
func BenchmarkAnswer(b *testing.B) {
	w := releaseWorld(b)
	w.Start("operator")
	client := questions.Client{Home: home.Home{State: w.Home}}
	w.Until("the operator", func() bool { _, err := client.List(b.Context()); return err == nil })
	agent, err := sdk.NewClient(&sdk.Implementation{Name: "benchmark"}, nil).Connect(b.Context(), &sdk.CommandTransport{Command: w.Command("mcp")}, nil)
	w.Check(err)
	defer agent.Close()

	const text = "Skip 1.\nIt is fine."
	measure := func(answer func(id string)) time.Duration {
		var result *sdk.CallToolResult
		var arrived time.Time
		done := make(chan error)
		go func() {
			var err error
			result, err = agent.CallTool(b.Context(), &sdk.CallToolParams{Name: "review_feedback_prompt", Arguments: map[string]any{"reviewerFeedback": "1. Rename x"}})
			arrived = time.Now()
			done <- err
		}()
		var waiting []questions.Question
		w.Until("the question", func() bool { waiting, _ = client.List(b.Context()); return len(waiting) > 0 })
		began := time.Now()
		answer(waiting[0].ID)
		w.Check(<-done)
		w.Equal(result.Content[0].(*sdk.TextContent).Text, text)
		return arrived.Sub(began)
	}
	times := map[string][]time.Duration{}
	for b.Loop() {
		times["prompt"] = append(times["prompt"], measure(func(id string) { w.Check(client.Answer(b.Context(), id, questions.Answer{Text: text})) }))
		times["command"] = append(times["command"], measure(func(string) { w.Do("answer", "--text", text) }))
	}
	b.ReportMetric(0, "ns/op")
	for name, list := range times {
		slices.Sort(list)
		b.ReportMetric(milliseconds(list[len(list)/2]), name+"-median-ms")
	}
}
