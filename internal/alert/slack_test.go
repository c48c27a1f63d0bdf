package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const secretPath = "/services/T0/B0/dummysecret"

var brokenEscape = regexp.MustCompile(`[<>&\x{fffd}]`)

// send returns the one message that was posted, checked against Slack's limits.
func send(t *testing.T, alerts ...feedback.Alert) (message slackMessage, shown string) {
	t.Helper()
	bodies := make(chan []byte, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	if err := (Slack{URL: server.URL + secretPath + "\n"}).Send(t.Context(), alerts); err != nil || len(bodies) != 1 {
		t.Fatalf("%d messages: %v", len(bodies), err)
	}
	message = slackMessage{Markdown: true, UnfurlLinks: true, UnfurlMedia: true}
	if err := json.Unmarshal(<-bodies, &message); err != nil {
		t.Fatal(err)
	}
	if message.Text == "" || len(message.Text) > 4000 || len(message.Blocks) > 50 || message.Markdown || message.UnfurlLinks || message.UnfurlMedia {
		t.Errorf("bad message: %+v", message)
	}
	for _, b := range message.Blocks {
		if size := len(utf16.Encode([]rune(b.Text.Text))); size == 0 || size > 3000 {
			t.Errorf("a section of %d characters", size)
		}
		bare := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "").Replace(b.Text.Text)
		if b.Text.Type == "plain_text" && brokenEscape.MatchString(bare) || b.Text.Type == "mrkdwn" && !b.Text.Verbatim {
			t.Errorf("not escaped: %+v", b)
		}
		shown += b.Text.Text + "\n"
	}
	return message, shown
}

func TestSlackShowsOneAlertInFull(t *testing.T) {
	message, shown := send(t, sample())
	want := "*Needs your judgement* <https://github.com/acme/shop/pull/12|acme/shop#12>\nPR: Add totals\n3 items are held\n" +
		"item 7, stranger on cart.go:9 (untrusted author): “Rename this. It misleads.”\nand 2 more\nNext: `reviewloop review approve 7`\n"
	if shown != want || message.Text != "acme/shop#12: Needs your judgement" {
		t.Errorf("got %q and\n%s", message.Text, shown)
	}
}

func TestSlackKeepsOtherPeoplesTextAsText(t *testing.T) {
	a := withText("THEIRS <!channel> <https://example.com|x> @here *b* &amp;")
	odd := a
	odd.URL, odd.Next = "https://example.com/THEIRS|x><!here", "x `THEIRS`"
	for _, alerts := range [][]feedback.Alert{{a}, {odd}, {a, odd}} {
		message, shown := send(t, alerts...)
		if strings.Contains(message.Text, "THEIRS") || !strings.Contains(shown, "&lt;!channel&gt;") {
			t.Errorf("got %q and\n%s", message.Text, shown)
		}
		for _, b := range message.Blocks {
			if b.Text.Type != "plain_text" && strings.Contains(b.Text.Text, "THEIRS") {
				t.Errorf("formatted: %s", b.Text.Text)
			}
		}
	}
}

func TestSlackLimitsHoldAfterEscaping(t *testing.T) {
	for _, piece := range []string{"&", "a<", "😀", " "} {
		a := withText(strings.Repeat(piece, 4000))
		a.Items = slices.Repeat(a.Items, 60)
		if _, shown := send(t, a); !strings.Contains(shown, "and 52 more") {
			t.Errorf("%q: the rest is not counted", piece)
		}
		send(t, slices.Repeat([]feedback.Alert{a}, 20)...)
	}
}

func TestDigestLeadsWithWhatNeedsAPerson(t *testing.T) {
	alerts := slices.Repeat([]feedback.Alert{sample()}, 1000)
	for i := range alerts {
		alerts[i].Run, alerts[i].Intent = fmt.Sprint("acme/shop#", i+1), "review_feedback_ready"
	}
	alerts[998].Intent, alerts[999].Intent = "escalate_guidance", "escalate_blocked"
	_, shown := send(t, alerts...)
	order := regexp.MustCompile("(?s)^.1000 alerts.*#1000>.*#999>.*#1>.*and 988 more: run `reviewloop status`")
	if !order.MatchString(shown) || alerts[0].Run != "acme/shop#1" {
		t.Errorf("got\n%s", shown)
	}
}

func failureOf(t *testing.T, err error) Failure {
	t.Helper()
	failure, ok := errors.AsType[*Failure](err)
	if !ok || strings.Contains(err.Error(), "dummysecret") {
		t.Fatalf("got %v, want a Failure with no secret", err)
	}
	return Failure{Permanent: failure.Permanent, SinkBroken: failure.SinkBroken, RetryAfter: failure.RetryAfter}
}

func TestSlackRefusals(t *testing.T) {
	for _, c := range []struct {
		status           int
		body, retryAfter string
		want             Failure
	}{
		{429, "rate_limited", "30", Failure{RetryAfter: 30 * time.Second}},
		{429, "", "999999999", Failure{RetryAfter: time.Hour}},
		{502, "no route to " + secretPath, "soon", Failure{}},
		{400, "invalid_blocks", "", Failure{Permanent: true}},
		{400, "invalid_token", "", Failure{SinkBroken: true}},
		{403, "action_prohibited", "", Failure{SinkBroken: true}},
		{404, "dummysecret", "", Failure{SinkBroken: true}},
		{410, "channel_is_archived", "", Failure{SinkBroken: true}},
		{302, "", "", Failure{SinkBroken: true}},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != secretPath {
				t.Error("followed a redirect")
			}
			w.Header().Set("Retry-After", c.retryAfter)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		if got := failureOf(t, Slack{URL: server.URL + secretPath}.Send(t.Context(), []feedback.Alert{sample()})); got != c.want {
			t.Errorf("%d %s: got %#v", c.status, c.body, got)
		}
		server.Close()
	}
}

func TestSlackOutOfReach(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	for url, want := range map[string]Failure{
		server.URL + secretPath:         {},
		server.URL + secretPath + "%zz": {SinkBroken: true},
		secretPath:                      {SinkBroken: true},
	} {
		if got := failureOf(t, Slack{URL: url}.Send(t.Context(), []feedback.Alert{sample()})); got != want {
			t.Errorf("%s: got %#v", url, got)
		}
	}
	if err := (Slack{URL: server.URL}).Send(t.Context(), nil); err != nil {
		t.Errorf("no alerts should send nothing: %v", err)
	}
}
