// Package questions carries an agent's questions to the user, and the answers back.
// The operator hosts a Server on a Unix socket. Whoever asks or answers is a Client.
package questions

import (
	"encoding/json"
	"errors"
	"time"
)

// Kind says what a question asks for.
type Kind string

// The kinds of question.
const (
	// Feedback asks for the user's words on a review.
	Feedback Kind = "feedback"
	// Permission asks whether the agent may use a tool.
	Permission Kind = "permission"
)

// Wanted names what the user is asked for.
func (k Kind) Wanted() string {
	if k == Permission {
		return "your permission"
	}
	return "your answer"
}

// Question waits for the user. Secrets in it are redacted, but it is still other people's text.
type Question struct {
	ID string `json:"id"`
	// Run is empty for an agent that reviewloop did not start.
	Run  string `json:"run"`
	Kind Kind   `json:"kind"`
	// Text is the review, or for a permission the tool and its whole input in readable form.
	Text     string          `json:"text"`
	Tool     string          `json:"tool,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"`
	AskedAt  time.Time       `json:"asked_at"`
	Deadline time.Time       `json:"deadline"`
}

// Answer is what the user says. Only Approved grants a permission; Text then gives the reason for a denial.
type Answer struct {
	Text     string `json:"text"`
	Approved bool   `json:"approved"`
}

// Reply is how a question ended.
type Reply struct {
	Answer
	TimedOut bool `json:"timed_out,omitempty"`
	// Failure says why a relayed question did not reach the user.
	Failure string `json:"failure,omitempty"`
}

var (
	// ErrNoOperator means that nobody listens on the socket.
	ErrNoOperator = errors.New("no operator is running; start `reviewloop operator`")
	// ErrTooLate means that the question no longer waits.
	ErrTooLate = errors.New("the question no longer waits: it was answered elsewhere, timed out or was withdrawn")
	// ErrTooLarge means that a message is over MaxMessage.
	ErrTooLarge = errors.New("the message is larger than 1 MiB; send a shorter one")
)
