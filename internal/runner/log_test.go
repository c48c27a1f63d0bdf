package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheLogKeepsItsEndAndAFollowerLosesNothing(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "log")
	log := openLog(path, nil)
	defer log.close()
	var written, followed, late strings.Builder
	var position int64
	for i := range 14 {
		line := fmt.Sprintln(i, strings.Repeat("x", 500_000))
		written.WriteString(line)
		fmt.Fprint(log, line)
		var err error
		if position, err = copyLog(&followed, path, position); err != nil {
			t.Fatal(err)
		}
	}
	if followed.String() != written.String() {
		t.Errorf("followed %d of %d bytes", followed.Len(), written.Len())
	}
	kept, _ := os.ReadFile(path)
	notice, rest, _ := strings.Cut(string(kept), "\n")
	if len(kept) > maxLogBytes || !strings.HasSuffix(written.String(), rest) || notice+"\n" != fmt.Sprintf(droppedNotice, written.Len()-len(rest)) {
		t.Errorf("the log has %d bytes and starts with %.80q", len(kept), notice)
	}
	if _, err := copyLog(&late, path, 0); err != nil || late.String() != string(kept) {
		t.Errorf("a late reader got %d of %d bytes: %v", late.Len(), len(kept), err)
	}
}

func TestTheLogIsPlainTextWithoutSecrets(t *testing.T) {
	t.Parallel()
	const secret = "dummy-secret-value"
	path := filepath.Join(t.TempDir(), "log")
	log := openLog(path, []string{secret})
	for _, b := range []byte("\x1b]0;title\a\x1b[2Ja\r\nb\x00\u202e\u009b é " + secret + "\n") {
		_, _ = log.Write([]byte{b})
	}
	for range 10_000 {
		fmt.Fprint(log, secret+"é")
	}
	log.close()
	got, _ := os.ReadFile(path)
	if want := "a\nb é [redacted]\n" + strings.Repeat("[redacted]é", 10_000) + "\n"; string(got) != want {
		t.Errorf("got %d bytes, want %d: %.80q", len(got), len(want), got)
	}
}

func TestAnUnwritableLogStillGivesTheOutput(t *testing.T) {
	t.Parallel()
	log := openLog(filepath.Join(t.TempDir(), "unwritable", "log"), nil)
	defer log.close()
	log.heading("verify")
	if _, err := fmt.Fprint(log, "broken"); err != nil || log.output() != "broken\n" {
		t.Errorf("%q, %v", log.output(), err)
	}
}

func TestLimitsCountAwakeTime(t *testing.T) {
	t.Parallel()
	l := limits{total: time.Minute, idle: 10 * time.Second}
	if err := l.advance(8*time.Hour, false); err != nil {
		t.Fatalf("a night's sleep counted: %v", err)
	}
	for second := 2; second < 60; second++ {
		if err := l.advance(time.Second, second%5 == 0); err != nil {
			t.Fatalf("second %d: %v", second, err)
		}
	}
	if l.advance(time.Second, true) == nil {
		t.Error("the minute did not run out")
	}
}
