package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/web/notify"
)

type pullRequest struct {
	URL string `json:"url"`
}

func (p pullRequest) missing() string { return ifBlank(p.URL, "url") }

type notice struct {
	Task   string `json:"task"`
	Prompt string `json:"prompt"`
}

func (n notice) missing() string { return ifBlank(n.Task, "task") }

func ifBlank(value, field string) string {
	if strings.TrimSpace(value) == "" {
		return field
	}
	return ""
}

func newAPI(c *core.Core, notices *notify.Notices, wake func()) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/project/describe", post(c, func(ctx context.Context, body pullRequest) (any, error) {
		return notices.Describe(ctx, body.URL)
	}))
	mux.Handle("/task/notify-agent", post(c, func(ctx context.Context, body notice) (any, error) {
		return notices.Notify(ctx, body.Task, body.Prompt)
	}))
	mux.Handle("/task/track", post(c, func(ctx context.Context, body pullRequest) (any, error) {
		ref, err := core.WholeName(body.URL)
		if err == nil {
			_, err = c.Track(ctx, ref, core.Tracking{TaskType: new(feedback.TaskReview)})
		}
		if err != nil {
			return nil, err
		}
		wake()
		return notices.Describe(ctx, ref.String())
	}))
	return mux
}

// post makes a route that takes a JSON object and answers with one.
func post[Body interface{ missing() string }](c *core.Core, do func(context.Context, Body) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			fail(w, http.StatusMethodNotAllowed, "this route takes a POST")
			return
		}
		var body Body
		switch err := decode(r.Body, &body); {
		case errors.As(err, new(*http.MaxBytesError)):
			tooLarge(w)
		case err != nil:
			fail(w, http.StatusBadRequest, err.Error())
		case body.missing() != "":
			fail(w, http.StatusBadRequest, fmt.Sprintf("the body has no %q", body.missing()))
		default:
			if result, err := do(r.Context(), body); err != nil {
				fail(w, statusOf(err), safetext.Redact(err.Error(), c.Secrets()...))
			} else {
				answer(w, http.StatusOK, result)
			}
		}
	})
}

func decode(body io.Reader, into any) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	if text = safetext.Decode(text); !utf8.Valid(text) {
		return errors.New("the body is not UTF-8")
	}
	err = json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return errors.New("the body must be a JSON object")
		}
		return fmt.Errorf("%q must be a string", wrong.Field)
	}
	if err != nil {
		return fmt.Errorf("the body is not JSON: %w", err)
	}
	return nil
}

func statusOf(err error) int {
	switch {
	case errors.As(err, &core.BadInput{}):
		return http.StatusBadRequest
	case errors.As(err, &core.Unknown{}):
		return http.StatusNotFound
	case errors.As(err, &core.Unfit{}):
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

func answer(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the caller has gone.
}

func fail(w http.ResponseWriter, status int, message string) {
	answer(w, status, map[string]string{"error": message})
}
