package intents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sashabaranov/go-openai"
)

const defaultTimeout = 30 * time.Second

// Config says which model to ask, and what it may answer.
type Config struct {
	// BaseURL is the root of an OpenAI-compatible API. Empty means OpenAI's.
	BaseURL string
	Model   string
	// APIKey may be empty for a server that needs none.
	APIKey string
	// Guidance is the user's own advice to the model.
	Guidance string
	// Allowed narrows Labels. Empty allows them all.
	Allowed []Intent
	// Timeout bounds a whole call of Classify. Zero means 30 seconds.
	Timeout time.Duration
	// Meter, if set, is told what each answered request cost.
	Meter func(Usage)
}

// Usage is the cost of one request. The tokens are 0 if the server does not count them.
type Usage struct {
	Elapsed                    time.Duration
	PromptTokens, AnswerTokens int
}

// Request holds comments on one pull request.
type Request struct {
	Title string
	Items []Item
}

// Item is one comment to label.
type Item struct {
	ID                 int64
	Author, Path, Body string
	Bot                bool
	// Thread holds the comments before this one, oldest first.
	Thread []string
	Kind   Kind
}

// Label is the model's answer for one item.
type Label struct {
	Intent Intent
	// Confidence is from 0 to 1: the probability of the intent among the allowed ones
	// where the server gives logprobs, and otherwise the model's own estimate.
	Confidence float64
	// Reason is one short line. It comes from the model: treat it as untrusted text.
	Reason string
}

// Classifier labels review comments. It is safe for concurrent use, and worth
// keeping: it remembers which parameters its server refuses.
type Classifier struct {
	config Config
	client *openai.Client

	mu      sync.Mutex
	dialect dialect
}

// NewClassifier returns a classifier. It does not contact the server.
func NewClassifier(config Config) *Classifier {
	config.APIKey = strings.TrimSpace(config.APIKey)
	if config.Timeout <= 0 {
		config.Timeout = defaultTimeout
	}
	asked := config.Allowed
	config.Allowed = slices.DeleteFunc(Labels(), func(label Intent) bool {
		return len(asked) > 0 && !slices.Contains(asked, label)
	})

	client := openai.DefaultConfig(config.APIKey)
	client.HTTPClient = newTransport(config.APIKey)
	if config.BaseURL != "" {
		client.BaseURL = strings.TrimSuffix(strings.TrimRight(config.BaseURL, "/"), "/chat/completions")
	}
	return &Classifier{config: config, client: openai.NewClientWithConfig(client), dialect: dialectOf(config)}
}

// Classify labels the items in one request; Batch says which may share one. An item
// for which the model gave no valid answer is missing from the map. An error
// means that there is no answer for any; one from the server is a *ServerError,
// and one from the model is ErrBadAnswer.
//
// Failures are not retried. Only when the server refuses a parameter by name is
// the request sent again without it, and later calls leave it out from the start.
func (c *Classifier) Classify(ctx context.Context, request Request) (map[int64]Label, error) {
	if len(request.Items) == 0 {
		return map[int64]Label{}, nil
	}
	if _, rest := Batch(request.Items); len(rest) > 0 {
		return nil, fmt.Errorf("these %d items cannot share one request to the model: divide them with Batch", len(request.Items))
	}
	if len(c.config.Allowed) == 0 {
		return nil, fmt.Errorf("no allowed intent can describe a comment: allow some of %s", strings.Join(names(Labels()), ", "))
	}

	limited, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	start := time.Now()
	response, err := c.ask(limited, request)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && limited.Err() != nil:
		return nil, fmt.Errorf("the model did not answer within %s: %w", c.config.Timeout, limited.Err())
	case err != nil:
		return nil, err
	}
	if c.config.Meter != nil {
		c.config.Meter(Usage{Elapsed: time.Since(start), PromptTokens: response.Usage.PromptTokens, AnswerTokens: response.Usage.CompletionTokens})
	}
	content, err := contentOf(response)
	if err != nil {
		return nil, err
	}
	return readLabels(content, response.Choices[0].LogProbs, request.Items, c.config.Allowed)
}

func (c *Classifier) ask(ctx context.Context, request Request) (openai.ChatCompletionResponse, error) {
	chat := chatFor(c.config, request)
	c.mu.Lock()
	spoken := c.dialect
	c.mu.Unlock()
	for {
		response, err := c.client.CreateChatCompletion(ctx, spoken.apply(chat, c.config.Allowed, len(request.Items)))
		if err == nil {
			c.mu.Lock()
			c.dialect = spoken.hearing(response)
			c.mu.Unlock()
			return response, nil
		}
		var refusal *ServerError
		if !errors.As(err, &refusal) {
			return response, fmt.Errorf("no answer from the model's server (check that it runs, and its base URL): %s", scrub(err.Error(), c.config.APIKey))
		}
		plainer := spoken.after(refusal)
		if plainer == spoken {
			return response, refusal
		}
		spoken = plainer
	}
}
