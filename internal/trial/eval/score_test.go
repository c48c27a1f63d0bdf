package eval_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/trial/eval"
	"github.com/reviewloop/reviewloop/policy"
)

func row(body, label string) string {
	return fmt.Sprintf("{\"body\": %q, \"label\": %q}\n", body, label)
}

func read(t *testing.T, text string) []eval.Case {
	t.Helper()
	cases, err := eval.Read(strings.NewReader(text), "f")
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func numbered(t *testing.T, n int) []eval.Case {
	var text strings.Builder
	for i := range n {
		text.WriteString(row(fmt.Sprint("Rename x", i), "change"))
	}
	return read(t, text.String())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := row("Handle nil.\nThen é.", "change") + row("LGTM", "no_action")
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"BOM and CRLF":   "\ufeff" + strings.NewReplacer("\n", "\r\n", `\n`, `\r\n`).Replace(clean) + "\r\n \r\n",
		"joined":         strings.ReplaceAll(clean, "{", "\ufeff{"),
		"UTF-16":         inUTF16,
		"no last break":  strings.TrimSpace(clean),
		"other spelling": strings.NewReplacer("body", "Body", "no_action", " No-Action", "{", `{"id": "x", `).Replace(clean),
	} {
		if diff := cmp.Diff(read(t, clean), read(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := row("Handle nil.", "change")
	for want, text := range map[string]string{
		"has no comments":                "\n\n",
		"f:3: not one JSON object":       good + "\n[1]",
		`f:1: "body" must`:               `{"body": 7, "label": "change"}`,
		`f:2: "body" must`:               good + row(" ", "change"),
		`f:1: "label" must`:              `{"body": "x"}`,
		`f:1: unknown label "ci_failed"`: row("x", "ci_failed"),
		`f:2: unknown kind "issue"`:      good + `{"body": "x", "label": "change", "kind": "issue"}`,
		`f:1: unknown kind "7"`:          `{"body": "x", "label": "change", "kind": 7}`,
		"more lines are wrong":           strings.Repeat("x\n", 50),
		"limit of 10000 comments":        strings.Repeat(row("?", "noop"), 10_001),
		"limit of 16 MiB":                strings.Repeat(" ", 16<<20+1),
		"limit of 512 KiB":               row(strings.Repeat("x", 600<<10), "change"),
	} {
		if _, err := eval.Read(strings.NewReader(text), "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEveryKindIsScoredWithTheVeto(t *testing.T) {
	cases := read(t, `{"body": "indentation", "label": "change", "kind": "Inline"}
{"body": "Why a map?", "label": "question", "kind": " REPLY "}
{"body": "That reads well.", "label": "no_action", "kind": "conversation"}
{"body": "Neat, isn't it?", "label": "no_action", "kind": null}
{"body": "LGTM", "label": "no_action"}`)
	var kinds []intents.Kind
	scores := eval.Score(policy.Default().Operator.LLM, cases, func(c eval.Case) feedback.Label {
		kinds = append(kinds, c.Kind)
		return feedback.Label{Intent: "noop", Confidence: 1}
	})
	got := []any{kinds, scores.Lost.String(), scores.Dropped.String(), scores.Vetoed, scores.Baseline}
	want := []any{
		[]intents.Kind{intents.Inline, intents.Reply, intents.Conversation, intents.Reply},
		"1 of 2 (50.0%), 95% interval 9.5% to 90.5%", "2 of 3 (66.7%), 95% interval 20.8% to 93.9%",
		eval.Vetoes{Requests: 1, Noise: 1}, eval.Effect{Dropped: 1},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPartsDependOnTheTextAlone(t *testing.T) {
	cases := numbered(t, 200)
	tune, report := eval.Select(cases, eval.Tune, 0), eval.Select(cases, eval.Report, 0)
	seen := map[int64]bool{}
	for _, c := range slices.Concat(tune, report) {
		seen[c.ID] = true
	}
	if len(seen) != 200 || len(tune)+len(report) != 200 || len(tune) < 25 || len(tune) > 55 {
		t.Errorf("%d to tune and %d to report cover %d", len(tune), len(report), len(seen))
	}
	slices.Reverse(cases)
	if diff := cmp.Diff(tune[:5], eval.Select(cases, eval.Tune, 5)); diff != "" {
		t.Error(diff)
	}
}

func trial(url string) eval.Trial {
	p := policy.Default()
	p.Operator.LLM.BaseURL, p.Operator.LLM.Model = url, "scripted"
	return eval.Trial{Policy: p, Batch: 1, Getenv: func(string) string { return "" }, Now: time.Now, Progress: func(int, int) {}}
}

func TestATrialThatIsCutShortKeepsItsScores(t *testing.T) {
	for name, want := range map[string]struct{ scored, failures int }{"interrupted": {2, 0}, "server down": {4, 1}} {
		model, err := fixtures.NewModel(func(string) (string, float64) { return "review_feedback_ready", 1 })
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		run := trial(model.URL)
		run.Progress = func(done, _ int) {
			if done == 2 && name == "interrupted" {
				cancel()
			} else if done == 2 {
				model.Fail(http.StatusBadGateway)
			}
		}
		scores, err := run.Run(ctx, numbered(t, 20))
		if err == nil || scores.Selected != 20 || scores.Scored != want.scored || len(scores.Failures) != want.failures {
			t.Errorf("%s: got %+v, %v", name, scores, err)
		}
		cancel()
		model.Close()
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"content":%q}}]}`, `{"items":[{"id":1,"intent":"noop","confidence":1}]}`)
	}))
	defer server.Close()
	run, now := trial(server.URL), time.Time{}
	run.Now, run.Sleep = func() time.Time { return now }, func(_ context.Context, rest time.Duration) error { now = now.Add(rest); return nil }
	scores, err := run.Run(t.Context(), numbered(t, 1))
	if err != nil || scores.Results[0].Intent != "noop" || now.Second() != 7 {
		t.Errorf("got %+v, %v after %d s", scores, err, now.Second())
	}
}
