package agent

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

type codexEvent struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Error         struct{ Message string }
	Usage         codexUsage
	Item          codexItem
}

type codexItem struct {
	Type, Text, Message, Command, Server, Tool string
	Output                                     string `json:"aggregated_output"`
	ExitCode                                   int    `json:"exit_code"`
	Result                                     struct{ Content resultText }
	Changes                                    []struct{ Path, Kind string }
}

// codexUsage counts cached and reasoning tokens within these two.
type codexUsage struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
}

func (c codexUsage) usage() usage { return usage{tokens: c.Input + c.Output} }

func readCodex(t *transcript, line []byte) bool {
	var e codexEvent
	if !decodeEvent(line, &e) {
		return false
	}
	switch e.Type {
	case "thread.started":
		t.session = e.ThreadID
	case "item.started":
		switch e.Item.Type {
		case "command_execution":
			t.action("Shell", e.Item.Command)
		case "mcp_tool_call":
			t.action(e.Item.Server, e.Item.Tool)
		}
	case "item.completed":
		e.Item.complete(t)
	case "error": // It may be no more than a retry.
		t.detail(e.Message)
	case "turn.completed":
		t.concluded, t.total = true, e.Usage.usage()
	case "turn.failed":
		t.concluded, t.limit = true, codexLimit(e.Error.Message, t.now())
		t.failure = fmt.Sprintf("%.300s", safetext.RedactValues(cmp.Or(e.Error.Message, "no reason given"), t.secrets...))
	}
	return e.Type != ""
}

func (item codexItem) complete(t *transcript) {
	switch item.Type {
	case "agent_message": // The last one is the report.
		if t.report = []byte(item.Text); !t.claims(t.report) {
			t.say(item.Text)
		}
	case "command_execution":
		t.detail(item.Output)
		if item.ExitCode != 0 {
			t.detail(fmt.Sprint("exit status ", item.ExitCode))
		}
	case "mcp_tool_call":
		t.detail(string(item.Result.Content))
	case "file_change":
		for _, change := range item.Changes {
			t.action("Edit", change.Path+" ("+change.Kind+")")
		}
	case "error":
		t.detail(item.Message)
	}
}

// Codex describes a failure only in prose. These match its own opening words, since
// the rest can be a server's message that quotes the prompt.
var (
	codexUsedUp = regexp.MustCompile(`^(You['’]ve hit your usage limit|Quota exceeded|Your workspace is out of credits|You hit your spend cap|` +
		`exceeded retry limit, last status: 429|unexpected status (402|429))`)
	codexLoggedOut = regexp.MustCompile(`^(unexpected status 401|exceeded retry limit, last status: 401|Your access token could not be refreshed|Missing environment variable)`)
	codexReset     = regexp.MustCompile(`[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

func codexLimit(message string, now time.Time) *feedback.Pause {
	if codexLoggedOut.MatchString(message) {
		return expiredLogin("Codex", "codex login", now)
	}
	if !codexUsedUp.MatchString(message) {
		return nil
	}
	var resets time.Time
	if m := codexReset.FindStringSubmatch(message); m != nil {
		day := cmp.Or(m[1]+m[2], now.Format("Jan 2, 2006"))
		if at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+m[3], now.Location()); err == nil {
			resets = at.Add(time.Minute) // The seconds are left out.
		}
	}
	return usageLimit("Codex", resets, now)
}

func recordedByCodex(env []string, session string) (total usage) {
	scanSession(codexDir(env), "sessions/*/*/*/rollout-*-"+session+".jsonl", `"token_count"`, func(line []byte) {
		var e struct {
			Payload struct {
				Type string
				Info *struct {
					Total codexUsage `json:"total_token_usage"`
				}
			}
		}
		if decodeEvent(line, &e) && e.Payload.Type == "token_count" && e.Payload.Info != nil {
			total = e.Payload.Info.Total.usage()
		}
	})
	return total
}
