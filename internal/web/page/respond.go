package page

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// route answers a request with a value to render.
type route func(*http.Request) (any, error)

// done is the answer to an action. Order is set if the action goes on in the background.
type done struct {
	Message string `json:"message"`
	Order   int    `json:"order,omitempty"`
	// Undo is the request that takes the action back, if one does.
	Undo *request `json:"undo,omitempty"`
}

// request is a POST to one of the page's routes.
type request struct {
	Path string         `json:"path"`
	Body map[string]any `json:"body"`
}

// refusal is an error with a status of its own, and any typed text to hand back.
type refusal struct {
	error
	status int
	text   string
}

func (r refusal) Unwrap() error { return r.error }

func refuse(status int, format string, args ...any) error {
	return refusal{error: fmt.Errorf(format, args...), status: status}
}

func statusOf(r *http.Request, err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)), errors.Is(err, questions.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.As(err, &core.BadInput{}):
		return http.StatusBadRequest
	case errors.As(err, &core.Unknown{}):
		return http.StatusNotFound
	case r.Method == http.MethodPost:
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

// words is an error as the page says it: without secrets, and with the page's control in place of a command.
func (p *page) words(err error) string {
	return safetext.Redact(withControls(err.Error(), err), p.core.Secrets()...)
}

// withControls rewords each part of an error's text that has a form for the page.
func withControls(text string, err error) string {
	switch part := err.(type) { //nolint:errorlint // Each error of the tree is visited.
	case interface{ OnPage() string }:
		return withControls(strings.Replace(text, err.Error(), part.OnPage(), 1), errors.Unwrap(err))
	case interface{ Unwrap() error }:
		return withControls(text, part.Unwrap())
	case interface{ Unwrap() []error }:
		for _, each := range part.Unwrap() {
			text = withControls(text, each)
		}
	}
	return text
}

func (p *page) json(answer route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		if err != nil {
			p.failJSON(w, r, err)
		} else if result, _ := value.(done); result.Order != 0 {
			writeJSON(w, http.StatusAccepted, value)
		} else {
			writeJSON(w, http.StatusOK, value)
		}
	})
}

func (p *page) failJSON(w http.ResponseWriter, r *http.Request, err error) {
	body := map[string]string{"error": p.words(err)}
	if refused, _ := errors.AsType[refusal](err); refused.text != "" {
		body["text"] = refused.text
	}
	writeJSON(w, statusOf(r, err), body)
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the caller has gone.
}

// html renders a whole page. One that the browser already shows is not sent again.
func (p *page) html(name string, view route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		value, err := view(r)
		if err == nil {
			err = p.templates().ExecuteTemplate(&body, name, value)
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if err != nil {
			w.WriteHeader(statusOf(r, err))
			_ = p.templates().ExecuteTemplate(w, "failure.html", p.words(err))
			return
		}
		tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(body.Bytes()))
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		_, _ = body.WriteTo(w)
	})
}

// input holds the fields of every action. Each reads those that it needs.
type input struct {
	Version  int    `json:"version"`
	Note     string `json:"note"`
	Text     string `json:"text"`
	Approved bool   `json:"approved"`
	Dispatch string `json:"dispatch"`
	For      string `json:"for"`
	Item     int64  `json:"item"`

	AllowTokenShapes bool `json:"allow_token_shapes"`
	AllowUnchecked   bool `json:"allow_unchecked"`
}

// read decodes an action's body. An empty one is an empty object.
func read(r *http.Request) (in input, err error) {
	body, err := io.ReadAll(r.Body)
	body = bytes.TrimSpace(safetext.Decode(body))
	if err != nil || len(body) == 0 {
		return in, err
	}
	if !utf8.Valid(body) {
		return in, refuse(http.StatusBadRequest, "the body is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&in); err == nil && decoder.InputOffset() < int64(len(body)) {
		err = errors.New("more follows the object")
	}
	if err != nil {
		return in, refuse(http.StatusBadRequest, "the body is not a JSON object of this route's fields: %w", err)
	}
	return in, nil
}
