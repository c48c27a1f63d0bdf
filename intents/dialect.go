package intents

import (
	"math"
	"net/http"
	"path"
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

// dialect is the set of optional parameters that a server and model accept.
type dialect struct {
	limit       tokenLimit
	temperature bool
	schema      bool
}

// dialectOf is the first guess, from the model's name.
func dialectOf(config Config) dialect {
	// The library knows the reasoning models, but not behind a router's "openai/".
	probe := openai.ChatCompletionRequest{Model: path.Base(config.Model), MaxTokens: 1} //nolint:staticcheck // Its refusal is the answer sought.
	if openai.NewReasoningValidator().Validate(probe) != nil {
		return dialect{limit: maxCompletionTokens, schema: true}
	}
	if config.BaseURL == "" {
		return dialect{limit: maxCompletionTokens, temperature: true, schema: true}
	}
	return dialect{limit: maxTokens, temperature: true, schema: true}
}

func (d dialect) apply(chat openai.ChatCompletionRequest) openai.ChatCompletionRequest {
	switch d.limit {
	case maxTokens:
		chat.MaxTokens = answerTokens //nolint:staticcheck // Deprecated at OpenAI only.
	case maxCompletionTokens:
		chat.MaxCompletionTokens = answerTokens
	}
	if d.temperature {
		// A true zero is left out of the request, which many servers take for 1.
		chat.Temperature = math.SmallestNonzeroFloat32
	}
	if !d.schema {
		chat.ResponseFormat = nil
	}
	return chat
}

// after gives up the parameter that a refusal names. It only ever gives up,
// so asking again until nothing changes comes to an end.
func (d dialect) after(refusal *ServerError) dialect {
	if refusal.Status != http.StatusBadRequest && refusal.Status != http.StatusUnprocessableEntity {
		return d
	}
	mentions := func(word string) bool { return strings.Contains(strings.ToLower(refusal.Message), word) }
	switch {
	case d.temperature && mentions("temperature"):
		d.temperature = false
	case d.limit != noTokenLimit && (mentions("max_tokens") || mentions("max_completion_tokens")):
		d.limit++
	case mentions("response_format") || mentions("json_schema"):
		d.schema = false
	}
	return d
}
