package agent

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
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
	if e.Item.Type != "" && e.Item.Type != "error" { // A request has gone through.
		t.limit = nil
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
	case "error": // It may be no more than a retry, which can go on until the job's time is up.
		t.detail(e.Message)
		t.limit = codexLimit(codexRetry.ReplaceAllString(e.Message, ""), t.now())
	case "turn.completed":
		t.concluded, t.total, t.limit = true, e.Usage.usage(), nil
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

// codexLimits is read from the top. Codex describes a failure only in prose, so these match its
// own opening words: the rest can be a server's message that quotes the prompt.
var codexLimits = []struct {
	limit   limit
	opening *regexp.Regexp
}{
	{usedUp, opening(`You['’]ve hit your usage limit`, `Quota exceeded`, `Your workspace is out of credits`, `You hit your spend cap`, codexStatus+`(402|429)`)},
	{loggedOut, opening(`Your access token could not be refreshed`, `Missing environment variable`, codexStatus+`401`)},
	{notInPlan, opening(`To use Codex with your ChatGPT plan`, `(\{.{0,90}")?The '[^']*' model is not supported when using Codex`, codexStatus+`(403|404)`)},
	// The model's own answer was too long or was filtered, which is no fault of the line.
	{noLimit, opening(`stream disconnected before completion: Incomplete response`)},
	{providerDown, opening(`Selected model is at capacity`, `We['’]re currently experiencing high demand`, `stream disconnected before completion`,
		`Connection failed`, `Error while reading the server response`, `request timed out`, codexStatus+`(408|5\d\d)`)},
}

const codexStatus = `(unexpected status|exceeded retry limit, last status:) `

var (
	codexRetry = regexp.MustCompile(`^Reconnecting\.\.\. [^(]*\(`)
	codexReset = regexp.MustCompile(`[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

func opening(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("^(" + strings.Join(patterns, "|") + ")")
}

func codexLimit(message string, now time.Time) *feedback.Pause {
	for _, row := range codexLimits {
		if row.opening.MatchString(message) {
			return row.limit.pause("Codex", "codex login", codexResets(message, now), now)
		}
	}
	return nil
}

// codexResets returns the time that a message names, or zero.
func codexResets(message string, now time.Time) time.Time {
	if m := codexReset.FindStringSubmatch(message); m != nil {
		day := cmp.Or(m[1]+m[2], now.Format("Jan 2, 2006"))
		if at, err := time.ParseInLocation("Jan 2, 2006 3:04 PM", day+" "+m[3], now.Location()); err == nil {
			return at.Add(time.Minute) // The seconds are left out.
		}
	}
	return time.Time{}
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
