package github

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Kind is the class of a failure.
type Kind int

// The classes of failure. Other is anything that did not come from GitHub.
const (
	Other        Kind = iota
	Unauthorized      // no token, or a revoked one
	SSO               // an organization wants the token authorized
	Forbidden         // the token may not do this
	NotFound          // gone, or hidden from this token
	Rejected          // GitHub refused the request as it stands
	RateLimited       // the error is a *Throttled
	Unreachable       // the network, or a 5xx
	Malformed         // a reply that is unreadable, partial or too large
)

// Error is a failure of GitHub or of the way to it. Its text names the remedy.
type Error struct {
	Kind      Kind
	message   string
	permanent bool
	// heavy is set when asking for less may succeed.
	heavy bool
}

func (e *Error) Error() string { return e.message }

// Is matches the errors by which the steps tell a forge's failures apart.
func (e *Error) Is(target error) bool {
	switch target {
	case feedback.ErrDenied:
		return e.Kind == NotFound || e.Kind == Forbidden || e.Kind == SSO
	case feedback.ErrGone:
		return e.Kind == NotFound
	}
	return target == feedback.ErrPermanent && e.permanent
}

// Throttled means that GitHub must not be asked again before Until.
type Throttled struct{ Until time.Time }

func (t *Throttled) Error() string {
	return "GitHub's rate limit is reached: try again after " + t.Until.Local().Format(time.TimeOnly)
}

// KindOf classifies an error from this package.
func KindOf(err error) Kind {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Kind
	}
	if errors.As(err, new(*Throttled)) {
		return RateLimited
	}
	if errors.Is(err, ErrNoToken) {
		return Unauthorized
	}
	return Other
}

// TooHeavy reports whether GitHub gave up on a request, so that asking for less may succeed.
func TooHeavy(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.heavy
}

func (e *Error) asHeavy() *Error {
	e.heavy = true
	return e
}

func fail(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, message: fmt.Sprintf(format, args...)}
}

func malformed(format string, args ...any) *Error {
	return fail(Malformed, "GitHub's reply is unusable (%s): if this lasts, check github.api_url and any proxy", fmt.Sprintf(format, args...))
}

// problem is one entry of `errors`, in REST or GraphQL.
type problem struct {
	Type    string
	Code    string
	Message string
	Path    []any
}

// refusal classifies a status that is neither success nor throttling.
func refusal(host string, status int, header http.Header, said string) *Error {
	detail := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, said))
	switch {
	case status == http.StatusUnauthorized:
		return fail(Unauthorized, "%s refused the token, which is revoked or expired (%s): %s", host, detail, loginRemedy(host))
	case status == http.StatusForbidden && (header.Get("X-GitHub-SSO") != "" || strings.Contains(said, "SAML")):
		return needsSSO(host)
	case status == http.StatusForbidden:
		return forbidden(detail)
	case status == http.StatusNotFound || status == http.StatusGone:
		return notFound(detail)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		failure := fail(Unreachable, "%s is failing (%s): if this lasts, see GitHub's status page", host, detail)
		failure.heavy = status != http.StatusServiceUnavailable // Any other may be a timeout.
		return failure
	}
	return fail(Rejected, "GitHub rejected the request (%s)", detail)
}

// err classifies a GraphQL error.
func (p problem) err(host string) *Error {
	switch {
	case strings.Contains(p.Message, "SAML"):
		return needsSSO(host)
	case p.Type == "FORBIDDEN" || p.Type == "INSUFFICIENT_SCOPES":
		return forbidden(p.Message)
	case p.Type == "NOT_FOUND":
		return notFound(p.Message)
	case p.Type == "RESOURCE_LIMITS_EXCEEDED":
		return fail(Malformed, "GitHub gave up on a query that is too heavy (%s): if this lasts, untrack the pull request", p.Message).asHeavy()
	case p.Type == "UNPROCESSABLE":
		return fail(Rejected, "GitHub rejected the request (%s)", p.Message)
	}
	return malformed("%s", strings.TrimSpace(p.Type+" "+p.Message))
}

func needsSSO(host string) *Error {
	return fail(SSO, "the organization requires SSO for this token: run `gh auth refresh --hostname %s`, or authorize the token in GitHub's settings", host)
}

func forbidden(detail string) *Error {
	return fail(Forbidden, "the token is not allowed (%s): check its access with `gh auth status`", detail)
}

func notFound(detail string) *Error {
	return fail(NotFound, "not found on GitHub (%s): check the name, and the token's access with `gh auth status`", detail)
}

// quotable makes a server's words safe for an error: one short line without the token.
func quotable(text, token string) string {
	const longest = 300
	text = strings.ReplaceAll(text, token, "[token]")
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	if text = strings.Join(words, " "); len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
