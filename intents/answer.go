package intents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// ErrBadAnswer is in the error of a model that answered, but with nothing of use.
// It may well do better on other items.
var ErrBadAnswer = errors.New("the model's answer")

var errMalformed = fmt.Errorf("%w is not the JSON that was asked for; use a model that supports structured output", ErrBadAnswer)

func contentOf(response openai.ChatCompletionResponse) (string, error) {
	if len(response.Choices) == 0 {
		return "", errors.New("the model's server sent no answer")
	}
	choice := response.Choices[0]
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == openai.FinishReasonContentFilter:
		return "", fmt.Errorf("%w is that it refused the request", ErrBadAnswer)
	case choice.FinishReason == openai.FinishReasonLength:
		return "", fmt.Errorf("%w was cut off at its token limit; use a model that thinks less, or a larger context", ErrBadAnswer)
	}
	return choice.Message.Content, nil
}

// readLabels keeps the entries that are valid, asked for and the only one for their item.
func readLabels(content string, logprobs *openai.LogProbs, items []Item, allowed []Intent) (map[int64]Label, error) {
	answer := strings.TrimSpace(unwrap(content))
	list := fieldOf([]byte(answer), "items")
	if !json.Valid([]byte(answer)) || !bytes.HasPrefix(list.value, []byte("[")) {
		return nil, errMalformed
	}
	written := tokensOf(logprobs, answer).from(list.offset)
	entries := map[int64][]member{}
	for _, entry := range membersOf(list.value) {
		if id, ok := idOf(entry.value); ok {
			entries[id] = append(entries[id], entry)
		}
	}

	labels := map[int64]Label{}
	for _, item := range items {
		if len(entries[item.ID]) != 1 {
			continue
		}
		entry := entries[item.ID][0]
		label, ok := labelOf(entry.value)
		ok = ok && slices.Contains(allowed, label.Intent)
		name := written.from(entry.offset + fieldOf(entry.value, "intent").offset + len(`"`))
		if p, known := name.probability(label.Intent, allowed); known {
			label.Confidence = p
		}
		if label.Intent == Noop && len(item.Body) > maxBodyBytes {
			// The request may be in the part that the model did not see.
			label = Label{Intent: ReviewFeedbackReady, Reason: "too long for the model to read whole"}
			ok = ok && slices.Contains(allowed, label.Intent)
		}
		if ok {
			labels[item.ID] = label
		}
	}
	return labels, nil
}

func idOf(entry json.RawMessage) (int64, bool) {
	var fields struct {
		ID json.Number `json:"id"`
	}
	if json.Unmarshal(entry, &fields) != nil {
		return 0, false
	}
	id, err := fields.ID.Int64()
	return id, err == nil
}

func labelOf(entry json.RawMessage) (Label, bool) {
	var fields struct {
		Intent     string   `json:"intent"`
		Confidence *float64 `json:"confidence"`
		Reason     string   `json:"reason"`
	}
	if json.Unmarshal(entry, &fields) != nil || fields.Confidence == nil || *fields.Confidence < 0 || *fields.Confidence > 1 {
		return Label{}, false
	}
	intent, err := Parse(fields.Intent)
	return Label{Intent: intent, Confidence: *fields.Confidence, Reason: oneLine(fields.Reason)}, err == nil
}

// unwrap takes the JSON out of a model's thoughts and a code fence. It never
// searches for braces, since thoughts can quote an answer planted in a comment.
func unwrap(content string) string {
	if json.Valid([]byte(content)) {
		return content
	}
	const endOfThought = "</think>"
	if end := strings.LastIndex(content, endOfThought); end >= 0 {
		content = content[end+len(endOfThought):]
	}
	if json.Valid([]byte(content)) || strings.Contains(content, "<think>") {
		return content
	}
	start, end := strings.Index(content, "```"), strings.LastIndex(content, "```")
	if start < 0 || end < start+3 {
		return content
	}
	return strings.TrimLeft(content[start+3:end], "jsonJSON")
}
