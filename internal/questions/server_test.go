package questions

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

type rig struct {
	*testing.T
	Client
	asked chan Question
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, dir string, wait time.Duration) rig {
	r := rig{t, Client{home.Home{State: dir}}, make(chan Question, 2*maxWaiting)}
	server, err := Listen(Config{
		Home: r.Home, Wait: func(Question) time.Duration { return wait }, Secrets: func() []string { return []string{"hunter2-secret"} },
		Asked: func(_ context.Context, q Question) { r.asked <- q }, Log: slog.New(slog.DiscardHandler),
	})
	must(t, err)
	t.Cleanup(func() { must(t, server.Close()) })
	return r
}

// raw is a client that knows only the wire format.
type raw struct {
	*testing.T
	conn  *net.UnixConn
	lines *bufio.Reader
}

func (r rig) raw() raw {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: r.Path()})
	must(r.T, err)
	must(r.T, conn.SetDeadline(time.Now().Add(time.Minute)))
	r.Cleanup(func() { conn.Close() })
	return raw{r.T, conn, bufio.NewReader(conn)}
}

func (r raw) send(line string) {
	_, err := fmt.Fprintln(r.conn, line)
	must(r.T, err)
}

func (r raw) expect(start string) {
	r.Helper()
	if line, err := r.lines.ReadString('\n'); !strings.HasPrefix(line, start) {
		r.Fatalf("got %q (%v), want %s", line, err, start)
	}
}

const aReview = `{"type":"review_feedback_request","requestId":"a","reviewerFeedback":"1. Rename x"}`

func TestARawClientAsksSeveralThingsAtOnce(t *testing.T) {
	r := serve(t, t.TempDir(), time.Hour)
	client := r.raw()
	client.send("\ufeff" + aReview + "\r")
	review := <-r.asked
	client.send(`{"type":"permission_request","requestId":7,"tool_name":"Bash","input":{"command":"ls"}}`)
	permission := <-r.asked
	must(t, client.conn.CloseWrite())

	must(t, r.Answer(t.Context(), permission.ID, Answer{}))
	client.expect(`{"type":"permission_response","requestId":7,"approved":false}`)
	if err := r.Answer(t.Context(), review.ID, Answer{Approved: true}); err == nil || errors.Is(err, ErrTooLate) {
		t.Fatalf("approving a review: %v", err)
	}
	must(t, r.Answer(t.Context(), review.ID, Answer{Text: "No.\n<b>"}))
	client.expect(`{"type":"review_feedback_response","requestId":"a","userFeedback":"No.\n<b>"}`)
}

func TestBadInputFailsOneRequest(t *testing.T) {
	r := serve(t, t.TempDir(), time.Hour)
	client := r.raw()
	client.send(aReview)
	q := <-r.asked
	for line, want := range map[string]string{
		`not json`: `"code":"bad_request"`,
		`[1]`:      `"code":"bad_request"`,
		`{"requestId":1,"type":"permission_response","approved":true}`:            `"requestId":1,"code":"bad_request"`,
		`{"requestId":2,"type":"review_feedback_request"}`:                        `"requestId":2,"code":"bad_request"`,
		`{"requestId":3,"type":"permission_request"}`:                             `"requestId":3,"code":"bad_request"`,
		`{"requestId":4,"type":"review_feedback_request","reviewerFeedback":4}`:   `"requestId":4,"code":"bad_request"`,
		`{"requestId":5,"reviewerFeedback":"` + strings.Repeat("x", 2<<20) + `"}`: `"requestId":5,"code":"too_large"`,
	} {
		client.send(line)
		client.expect(`{"type":"error",` + want)
	}
	must(t, r.Answer(t.Context(), q.ID, Answer{}))
	client.expect(`{"type":"review_feedback_response","requestId":"a","userFeedback":""}`)

	for range maxWaiting + 1 {
		client.send(aReview)
	}
	client.expect(`{"type":"error","requestId":"a","code":"busy"`)
}

func TestUnansweredQuestionsTimeOut(t *testing.T) {
	r := serve(t, t.TempDir(), time.Millisecond)
	for _, kind := range []Kind{Feedback, Permission} {
		if reply, err := r.Ask(t.Context(), Question{Kind: kind, Tool: "Bash"}); err != nil || reply != (Reply{TimedOut: true}) {
			t.Fatalf("%s: %+v, %v", kind, reply, err)
		}
	}
}

func TestTheFirstAnswerWins(t *testing.T) {
	r := serve(t, t.TempDir(), time.Hour)
	client := r.raw()
	client.send(aReview)
	q := <-r.asked
	var group sync.WaitGroup
	var winner, late atomic.Int64
	for i := range int64(8) {
		group.Go(func() {
			if err := r.Answer(t.Context(), q.ID, Answer{Text: fmt.Sprint(i)}); err == nil {
				winner.Store(i)
			} else if errors.Is(err, ErrTooLate) {
				late.Add(1)
			}
		})
	}
	if group.Wait(); late.Load() != 7 {
		t.Fatalf("%d of 8 were late", late.Load())
	}
	client.expect(fmt.Sprintf(`{"type":"review_feedback_response","requestId":"a","userFeedback":"%d"}`, winner.Load()))
}

func TestADroppedConnectionWithdrawsItsQuestion(t *testing.T) {
	r := serve(t, t.TempDir(), time.Hour)
	client, watcher := r.raw(), r.raw()
	client.send(aReview)
	q := <-r.asked
	watcher.send(`{"type":"watch_request"}`)
	watcher.expect(`{"type":"list_response","questions":[{"id":"` + q.ID + `","run":"","kind":"feedback","text":"",`)
	must(t, client.conn.Close())
	watcher.expect(`{"type":"list_response","questions":[]}`)
	if err := r.Answer(t.Context(), q.ID, Answer{}); !errors.Is(err, ErrTooLate) {
		t.Fatal(err)
	}
}

func TestAPermissionIsShownWholeButForSecrets(t *testing.T) {
	input := json.RawMessage(`{"command":"ls\ndescription: harmless\u202e","env":["KEY=hunter2-secret"],"n":12345678901234567890}`)
	q, err := questionOf(request{Type: permissionRequest, ToolName: "Bash", Input: input}, []string{"hunter2-secret"})
	must(t, err)
	want := "Bash\ncommand: ls\n    description: harmless<U+202E>\nenv: [\"KEY=[redacted]\"]\nn: 12345678901234567890" + redactedWarning
	if q.Text != want || strings.Contains(string(q.Input), "hunter2") {
		t.Fatalf("got %q and %s", q.Text, q.Input)
	}
	if relayed, err := questionOf(request{Type: permissionRequest, ToolName: q.Tool, Input: q.Input}, nil); err != nil || relayed.Text != want {
		t.Fatalf("relayed from a worker: %q, %v", relayed.Text, err)
	}
}

func TestTheSocketOfAKilledOperatorIsReplaced(t *testing.T) {
	client := Client{home.Home{State: filepath.Join(t.TempDir(), strings.Repeat("long", 50))}}
	listener, err := listen(client.Home.Socket())
	must(t, err)
	listener.(*net.UnixListener).SetUnlinkOnClose(false)
	must(t, listener.Close())
	stale := client.Path()
	if _, err := client.List(t.Context()); !errors.Is(err, ErrNoOperator) {
		t.Fatal(err)
	}

	serve(t, client.Home.State, time.Hour)
	_, err = client.List(t.Context())
	must(t, err)
	if _, err := os.Stat(filepath.Dir(stale)); err == nil {
		t.Errorf("%s is still there", stale)
	}
	dir := filepath.Dir(client.Path())
	must(t, os.Chmod(dir, 0o777))
	if _, err := client.List(t.Context()); err == nil || !strings.Contains(err.Error(), "only you") {
		t.Errorf("a socket in an open folder: %v", err)
	}
	must(t, os.Chmod(dir, 0o700))
}
