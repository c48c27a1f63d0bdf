package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

type claudeEvent struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	Message       struct{ Content []claudeBlock }
	// Error is the CLI's own name for a failed request, and APIError a finer one. A retry has its own name for the status.
	Error         string
	APIError      string `json:"api_error"`
	Status        int    `json:"api_error_status"`
	RetryStatus   int    `json:"error_status"`
	RateLimitInfo struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError          bool `json:"is_error"`
	Result           string
	Errors           []string
	StructuredOutput json.RawMessage `json:"structured_output"`
	ModelUsage       claudeUsage
	OwnUsage         claudeUsage `json:"model_usage_since_last_result"`
}

type claudeBlock struct {
	Type, Text, Name string
	Input            json.RawMessage
	Content          resultText
}

// resultText is a tool's result, which is a string or a list of blocks.
type resultText string

func (c *resultText) UnmarshalJSON(data []byte) error {
	var blocks []struct{ Text string }
	if json.Unmarshal(data, (*string)(c)) != nil && json.Unmarshal(data, &blocks) == nil {
		for _, block := range blocks {
			*c += resultText(block.Text + "\n")
		}
	}
	return nil
}

// claudeUsage is keyed by model.
type claudeUsage map[string]struct {
	InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
	CostUSD                                                                   float64
}

func (c claudeUsage) addTo(sum usage) usage {
	for _, model := range c {
		sum.tokens += model.InputTokens + model.OutputTokens + model.CacheReadInputTokens + model.CacheCreationInputTokens
		sum.cost += model.CostUSD
	}
	return sum
}

// decodeEvent tolerates a field of an unexpected type, since the CLIs' formats keep growing.
func decodeEvent(line []byte, event any) bool {
	var wrongType *json.UnmarshalTypeError
	err := json.Unmarshal(line, event)
	return err == nil || errors.As(err, &wrongType)
}

func readClaude(t *transcript, line []byte) bool {
	var e claudeEvent
	if !decodeEvent(line, &e) {
		return false
	}
	switch e.Type {
	case "system":
		switch e.Subtype {
		case "init":
			t.session, t.concluded = e.SessionID, false
		case "api_retry":
			t.detail("retrying after an API error: " + e.Error)
			e.noteLimit(t)
		}
	case "rate_limit_event":
		if e.RateLimitInfo.Status == "rejected" {
			t.resets = time.Unix(e.RateLimitInfo.ResetsAt, 0)
		}
	case "assistant":
		t.concluded = false
		e.noteLimit(t)
		e.show(t)
	case "user":
		e.show(t)
	case "result":
		e.conclude(t)
	}
	return e.Type != ""
}

// claudeLimits is keyed by Claude Code's names for a failed request.
var claudeLimits = map[string]limit{
	"rate_limit": usedUp, "billing_error": usedUp,
	"authentication_failed": loggedOut, "cloud_credential_error": loggedOut, "verification_required": loggedOut,
	"request_forbidden": notInPlan, "model_not_found": notInPlan, "oauth_org_not_allowed": notInPlan, "account_on_hold": notInPlan,
	"server_error": providerDown, "overloaded": providerDown, "connection_failed": providerDown, "unexpected_response": providerDown,
}

// noteLimit also forgets a limit, once a later request has gone through.
func (e claudeEvent) noteLimit(t *transcript) {
	met := cmp.Or(claudeLimits[e.APIError], claudeLimits[e.Error])
	if status := cmp.Or(e.Status, e.RetryStatus); met == noLimit && (status >= 500 || status == 408) {
		met = providerDown
	}
	t.limit = met.pause("Claude Code", "claude auth login", t.resets, t.now())
}

func (e claudeEvent) show(t *transcript) {
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "text":
			t.say(block.Text)
		case block.Type == "tool_result":
			t.detail(string(block.Content))
		case block.Type == "tool_use" && (block.Name != "StructuredOutput" || !t.claims(block.Input)):
			var input struct {
				Command, Pattern, Description, ReviewerFeedback string
				FilePath                                        string `json:"file_path"`
			}
			decodeEvent(block.Input, &input)
			t.action(block.Name, cmp.Or(input.Command, input.FilePath, input.Pattern, input.Description, input.ReviewerFeedback))
		}
	}
}

// conclude may run twice: a background command that ends late adds a result, which need not repeat the report.
func (e claudeEvent) conclude(t *transcript) {
	t.concluded, t.failure, t.total = true, "", e.ModelUsage.addTo(usage{})
	if e.OwnUsage != nil {
		own := e.OwnUsage.addTo(*cmp.Or(t.own, &usage{}))
		t.own = &own
	}
	if len(e.StructuredOutput) > 0 && string(e.StructuredOutput) != "null" {
		t.report = e.StructuredOutput
	}
	switch {
	case e.Subtype == "error_max_budget_usd":
		t.failure = "it spent what was left of agent.daily_budget_usd"
	case e.IsError:
		if t.limit == nil {
			e.noteLimit(t)
		}
		t.failure = fmt.Sprintf("%.300s", safetext.RedactValues(cmp.Or(strings.Join(e.Errors, "; "), e.Result, e.Subtype, "no reason given"), t.secrets...))
	}
}

func recordedByClaude(env []string, session string) (total usage) {
	scanSession(claudeDir(env), "projects/*/"+session+".jsonl", `"cost-state"`, func(line []byte) {
		var e claudeEvent
		if decodeEvent(line, &e) && e.Type == "cost-state" {
			total = e.ModelUsage.addTo(usage{})
		}
	})
	return total
}
