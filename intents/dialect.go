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

// dialect is the set of optional parameters that a server and model accept.
type dialect struct {
	limit       tokenLimit
	temperature bool
	shape       shape
}

// dialectOf is the first guess, from the model's name.
func dialectOf(config Config) dialect {
	// The library knows the reasoning models, but not behind a router's "openai/".
	probe := openai.ChatCompletionRequest{Model: path.Base(config.Model), MaxTokens: 1} //nolint:staticcheck // Its refusal is the answer sought.
	if openai.NewReasoningValidator().Validate(probe) != nil {
		return dialect{limit: maxCompletionTokens}
	}
	if config.BaseURL == "" {
		return dialect{limit: maxCompletionTokens, temperature: true}
	}
	return dialect{limit: maxTokens, temperature: true}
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
	switch d.shape {
	case countedSchema:
		chat.ResponseFormat = formatFor(allowed, items)
	case plainSchema:
		chat.ResponseFormat = formatFor(allowed, 0)
	}
	return chat
}

// after gives up the parameter that a refusal names. It only ever gives up,
// so asking again until nothing changes comes to an end.
func (d dialect) after(refusal *ServerError) dialect {
	// Some servers report a parameter that they cannot handle as a fault of their own.
	if !slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented}, refusal.Status) {
		return d
	}
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(refusal.Message), word) })
	}
	switch {
	case d.temperature && mentions("temperature"):
		d.temperature = false
	case d.limit != noTokenLimit && mentions("max_tokens", "max_completion_tokens"):
		d.limit++
	case d.shape == countedSchema && mentions("minitems", "maxitems", "min_items", "max_items"):
		d.shape = plainSchema
	case mentions("response_format", "response format", "schema", "grammar", "structured output"):
		d.shape = noSchema
	}
	return d
}
