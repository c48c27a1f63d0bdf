package questions

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// MaxMessage is the size in bytes of the longest line that the server takes.
const MaxMessage = 1 << 20

// The types of message.
const (
	feedbackRequest    = "review_feedback_request"
	feedbackResponse   = "review_feedback_response"
	permissionRequest  = "permission_request"
	permissionResponse = "permission_response"
	waitingNotice      = "waiting"
	listRequest        = "list_request"
	watchRequest       = "watch_request"
	listResponse       = "list_response"
	answerRequest      = "answer_request"
	answerResponse     = "answer_response"
	errorResponse      = "error"
)

// The codes of an error response.
const (
	codeBadRequest = "bad_request"
	codeTooLarge   = "too_large"
	codeTooLate    = "too_late"
	codeBusy       = "busy"
)

type request struct {
	Type string `json:"type"`
	// RequestID is the client's own, and is sent back as it came.
	RequestID json.RawMessage `json:"requestId,omitempty"`

	Run              string          `json:"run,omitempty"`
	Acknowledge      bool            `json:"acknowledge,omitempty"`
	ReviewerFeedback *string         `json:"reviewerFeedback,omitempty"`
	ToolName         string          `json:"tool_name,omitempty"`
	Input            json.RawMessage `json:"input,omitempty"`

	ID           string `json:"id,omitempty"`
	UserFeedback string `json:"userFeedback,omitempty"`
	Approved     bool   `json:"approved,omitempty"`
}

type response struct {
	Type      string          `json:"type"`
	RequestID json.RawMessage `json:"requestId,omitempty"`

	UserFeedback *string `json:"userFeedback,omitempty"`
	Approved     *bool   `json:"approved,omitempty"`
	Message      string  `json:"message,omitempty"`
	TimedOut     bool    `json:"timedOut,omitempty"`

	Deadline  time.Time  `json:"deadline,omitzero"`
	Questions []Question `json:"questions,omitzero"`

	Code  string `json:"code,omitempty"`
	Error string `json:"error,omitempty"`
}

func (r Reply) response(kind Kind) response {
	if r.Failure != "" {
		return refusal(errors.New(r.Failure))
	}
	if kind == Permission {
		return response{Type: permissionResponse, Approved: &r.Approved, Message: r.Text, TimedOut: r.TimedOut}
	}
	return response{Type: feedbackResponse, UserFeedback: &r.Text, TimedOut: r.TimedOut}
}

func (r response) reply() Reply {
	reply := Reply{Answer: Answer{Text: r.Message, Approved: r.Approved != nil && *r.Approved}, TimedOut: r.TimedOut}
	if r.UserFeedback != nil {
		reply.Text = *r.UserFeedback
	}
	return reply
}

func refusal(err error) response {
	code := codeBadRequest
	switch {
	case errors.Is(err, ErrTooLarge):
		code = codeTooLarge
	case errors.Is(err, ErrTooLate):
		code = codeTooLate
	case errors.Is(err, errBusy):
		code = codeBusy
	}
	return response{Type: errorResponse, Code: code, Error: err.Error()}
}

func (r response) err() error {
	switch {
	case r.Type != errorResponse:
		return nil
	case r.Code == codeTooLate:
		return ErrTooLate
	case r.Code == codeTooLarge:
		return ErrTooLarge
	}
	return errors.New("the operator refused: " + r.Error)
}

// encode returns one line of JSON. Escaping HTML would make code up to six times as long.
func encode(value any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return line.Bytes(), err
}

// ReadLine returns the next line without the space around it. It keeps no more
// than limit bytes: a longer line is read to its end, and its start returned with ErrTooLarge.
func ReadLine(r *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	tooLarge := false
	for {
		part, more, err := r.ReadLine()
		if err != nil && len(line) == 0 {
			return nil, err
		}
		if tooLarge = tooLarge || len(line)+len(part) > limit; !tooLarge {
			line = append(line, part...)
		}
		switch {
		case more:
		case tooLarge:
			return line, ErrTooLarge
		default:
			return bytes.TrimSpace(safetext.Decode(line)), nil
		}
	}
}

// FieldOf returns a field of a JSON object that may be cut short or broken further on, or nil.
func FieldOf(start []byte, name string) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(start))
	if opening, err := decoder.Token(); err != nil || opening != json.Delim('{') {
		return nil
	}
	for {
		var value json.RawMessage
		key, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		if key == name {
			return value
		}
	}
}
