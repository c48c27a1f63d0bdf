package alert

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func script(text string, env ...string) Command {
	return Command{Argv: []string{"sh", "-c", text}, Env: append(env, "PATH="+os.Getenv("PATH"))}
}

func TestCommandReadsTheAlertAsJSON(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	want := withText("$(exit 1) \"quoted\"\n")
	if err := script(`cat > "$OUT"`, "OUT="+out).Send(t.Context(), want); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Event string
		feedback.Alert
	}
	data, _ := os.ReadFile(out)
	if err := json.Unmarshal(data, &got); err != nil || got.Event != "alert" || !cmp.Equal(got.Alert, want) {
		t.Errorf("got %s: %v", data, err)
	}
}

func TestCommandNeedNotReadItsInput(t *testing.T) {
	if err := script("exit 0").Send(t.Context(), withText(strings.Repeat("x", 100_000))); err != nil {
		t.Error(err)
	}
}

func TestCommandFailureQuotesABoundedStderr(t *testing.T) {
	err := script(`printf '\033[31mno route\n' >&2; yes | head -c 200000 >&2; exit 3`).Send(t.Context(), sample())
	if failureOf(t, err) != (Failure{}) || len(err.Error()) > 1000 || !strings.Contains(err.Error(), "(exit status 3), saying “no route") {
		t.Errorf("got %v", err)
	}
}

func TestCommandFailureQuotesNoSecret(t *testing.T) {
	const secret = "a-key-of-no-known-shape"
	command := script(`echo "refused $KEY" >&2; exit 1`, "KEY="+secret)
	command.Secrets = []string{secret}
	if err := command.Send(t.Context(), sample()); err == nil || !strings.Contains(err.Error(), "refused") || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v", err)
	}
}

func TestCommandThatCannotStartIsABrokenSink(t *testing.T) {
	for _, argv := range [][]string{nil, {"echo with no shell"}, {filepath.Join(t.TempDir(), "absent")}} {
		err := Command{Argv: argv}.Send(t.Context(), sample())
		if !failureOf(t, err).SinkBroken || !strings.Contains(err.Error(), "alerts.command") {
			t.Errorf("%q: got %v", argv, err)
		}
	}
}

func TestCommandTimesOut(t *testing.T) {
	command := script("sleep 600")
	command.Timeout = 50 * time.Millisecond
	if err := command.Send(t.Context(), sample()); failureOf(t, err) != (Failure{}) || !strings.Contains(err.Error(), "within 50ms") {
		t.Errorf("got %v", err)
	}
}

func TestEndingACommandEndsItsChildren(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- script(`(sleep 20; echo survived) > "$FIFO" & wait`, "FIFO="+fifo).Send(ctx, sample()) }()
	child, err := os.Open(fifo) // Returns once the child runs.
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	cancel()
	if said, _ := io.ReadAll(child); len(said) > 0 || failureOf(t, <-done) != (Failure{}) {
		t.Errorf("the child said %q", said)
	}
}
