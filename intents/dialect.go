package intents

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// answerTokens is far more than the labels need, since thinking spends it too.
const answerTokens = 4096

// tokenLimit is the parameter that bounds the answer. Each gives way to the next.
type tokenLimit int

const (
	maxTokens tokenLimit = iota // The only one that Ollama knows.
	maxCompletionTokens
	noTokenLimit
)

// coldest stands for 0, which the library would leave out and many servers then take for 1.
// It is no smaller because llama.cpp divides by it, and samples from the overflow.
const coldest = 0.0001

// shape is how closely the request prescribes the answer. Each gives way to the next.
type shape int

const (
	countedSchema shape = iota // Small models leave items out unless the schema counts them.
	plainSchema
	noSchema
)

// effort is whether the model is asked to think little. Each gives way to the next.
type effort int

const (
	notSeenToThink effort = iota // Other models refuse the parameter, or take it as a reason to start.
	lowEffort                    // The least that every reasoning model knows.
	effortRefused
)

// dialect is the set of optional parameters that a server and model accept.
type dialect struct {
	limit       tokenLimit
	temperature bool
	shape       shape
	logprobs    bool
	effort      effort
}

// dialectOf is the first guess, from the model's name.
func dialectOf(config Config) dialect {
	// The library knows the reasoning models, but not behind a router's "openai/".
	// It would refuse to send them a temperature, or to ask them for logprobs.
	probe := openai.ChatCompletionRequest{Model: path.Base(config.Model), MaxTokens: 1} //nolint:staticcheck // Its refusal is the answer sought.
	if openai.NewReasoningValidator().Validate(probe) != nil {
		return dialect{limit: maxCompletionTokens, effort: lowEffort}
	}
	if config.BaseURL == "" {
		return dialect{limit: maxCompletionTokens, temperature: true, logprobs: true}
	}
	return dialect{limit: maxTokens, temperature: true, logprobs: true}
}

func (d dialect) apply(chat openai.ChatCompletionRequest, allowed []Intent, items int) openai.ChatCompletionRequest {
	switch d.limit {
	case maxTokens:
		chat.MaxTokens = answerTokens //nolint:staticcheck // Deprecated at OpenAI only.
	case maxCompletionTokens:
		chat.MaxCompletionTokens = answerTokens
	}
	if d.temperature {
		chat.Temperature = coldest
	}
	if d.logprobs {
		chat.LogProbs, chat.TopLogProbs = true, alternatives
	}
	if d.effort == lowEffort {
		chat.ReasoningEffort = openai.ReasoningEffortLow
	}
	switch d.shape {
	case countedSchema:
		chat.ResponseFormat = formatFor(allowed, items)
	case plainSchema:
		chat.ResponseFormat = formatFor(allowed, 0)
	}
	return chat
}

// hearing learns from an answer that the model thinks, which its name did not say.
func (d dialect) hearing(response openai.ChatCompletionResponse) dialect {
	details := response.Usage.CompletionTokensDetails
	thought := details != nil && details.ReasoningTokens > 0 || slices.ContainsFunc(response.Choices, func(choice openai.ChatCompletionChoice) bool {
		return choice.Message.ReasoningContent != "" || strings.HasPrefix(strings.TrimSpace(choice.Message.Content), "<think>")
	})
	if thought && d.effort == notSeenToThink {
		d.effort = lowEffort
	}
	return d
}

// after gives up the parameter that a refusal names. It only ever gives up,
// so asking again until nothing changes comes to an end.
func (d dialect) after(refusal *ServerError) dialect {
	// Some servers report a parameter that they cannot handle as a fault of their own, or as forbidden.
	if !slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented}, refusal.Status) {
		return d
	}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(refusal.said), word) })
	}
	switch {
	case d.logprobs && mentions("logprob", "log prob", "log_prob"):
		d.logprobs = false
	case d.temperature && mentions("temperature"):
		d.temperature = false
	case d.limit != noTokenLimit && mentions("max_tokens", "max_completion_tokens"):
		d.limit++
	case d.shape == countedSchema && mentions("minitems", "maxitems", "min_items", "max_items"):
		d.shape = plainSchema
	case d.shape != noSchema && mentions("response_format", "response format", "schema", "grammar", "structured output"):
		d.shape = noSchema
	case d.effort == lowEffort && mentions("effort", "reasoning", "think"): // Last, as other refusals speak of reasoning too.
		d.effort = effortRefused
	}
	return d
}
