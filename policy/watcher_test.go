package policy_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/policy"
)

func watch(t *testing.T, text string) (*policy.Watcher, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.yaml")
	write(t, path, text)
	w, err := policy.Watch(path, true)
	if err != nil {
		t.Fatal(err)
	}
	return w, path
}

// settle polls until the policy changes, and returns how many polls that took: 0 for never.
func settle(w *policy.Watcher) (polls int, err error) {
	for polls := 1; polls <= 40; polls++ {
		var changed bool
		if changed, err = w.Poll(); changed {
			return polls, err
		}
	}
	return 0, err
}

func TestAnEditIsTakenOnceItIsStable(t *testing.T) {
	w, path := watch(t, clean)
	for _, age := range []string{"1h", "2h", "3h"} {
		write(t, path, strings.Replace(clean, "48h", age, 1))
		if changed, err := w.Poll(); changed || err != nil {
			t.Fatalf("while the file changes: %v, %v", changed, err)
		}
	}
	now := time.Unix(7, 1e8)
	settling := w.Due(now)
	if polls, err := settle(w); polls != 1 || err != nil || w.Current().GitPR.ReviewFeedback.BacklogAge.Hours() != 3 {
		t.Errorf("got %d polls, %v", polls, err)
	}
	if idle := w.Due(now); settling != 250*time.Millisecond || idle != 900*time.Millisecond {
		t.Errorf("the next poll is due in %s while an edit settles, and then in %s", settling, idle)
	}
	if polls, err := settle(w); polls != 0 || err != nil {
		t.Errorf("with no edit: %d polls, %v", polls, err)
	}
}

func TestTheLastGoodPolicyStays(t *testing.T) {
	midLine := feedback("backlog_age: 48h") + "agent:\n  verify: make"
	loaded := midLine + " test\nrules: []\n"
	for want, text := range map[string]string{
		"unknown key":     loaded + "nonsense: 1\nmore: 1\n",
		"has no settings": "",
		"restore them":    "# later\n",
		"cut off":         midLine,
		"its last line":   strings.Replace(midLine, "48h", "1h", 1),
		"is gone":         "removed",
	} {
		t.Run(want, func(t *testing.T) {
			w, path := watch(t, loaded)
			good := w.Current()
			if write(t, path, text); text == "removed" {
				os.Remove(path)
			}
			_, err := settle(w)
			if _, again := w.Poll(); err == nil || !errors.Is(again, err) || !strings.Contains(err.Error(), want) || w.Current() != good {
				t.Fatalf("got %v, then %v", err, again)
			}
			write(t, path, loaded)
			if polls, err := settle(w); polls != 0 || err != nil {
				t.Errorf("after undoing: %d polls, %v", polls, err)
			}
		})
	}
}

func TestAFileThatLostItsEndWaitsLonger(t *testing.T) {
	short := clean[:strings.Index(clean, "rules:")]
	for _, text := range []string{short, strings.TrimSpace(short), strings.Replace(short, "48h", "1h", 1)} {
		w, path := watch(t, clean)
		write(t, path, text)
		if polls, err := settle(w); polls != 20 || err != nil || len(w.Current().Rules) != 0 {
			t.Errorf("%q: got %d polls, %v", text, polls, err)
		}
	}
}

func TestAFileThatAppearsLater(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	if _, err := policy.Watch(path, true); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("required: %v", err)
	}
	w, err := policy.Watch(path, false)
	if err != nil {
		t.Fatal(err)
	}
	if polls, err := settle(w); polls != 0 || err != nil {
		t.Errorf("missing: %d polls, %v", polls, err)
	}
	for _, step := range []struct {
		text  string
		polls int
		fails bool
	}{{"", 0, false}, {"nonsense: 1", 0, true}, {clean, 2, false}, {"", 0, true}} {
		write(t, path, step.text)
		if polls, err := settle(w); polls != step.polls || (err != nil) != step.fails {
			t.Errorf("%q: got %d polls, %v", step.text, polls, err)
		}
	}
	if w.Current().GitPR.ReviewFeedback.Mode != policy.Auto {
		t.Error("the file was not picked up")
	}
}

func TestTheKillSwitchDoesNotWaitForTheEndOfTheFile(t *testing.T) {
	short := clean[:strings.Index(clean, "rules:")]
	for _, text := range []string{strings.Replace(short, "auto", "assist", 1), feedback("mode: assist"), "{}"} {
		w, path := watch(t, clean)
		inForce := func(wantPolls int, mode string, rules int) {
			t.Helper()
			polls, err := settle(w)
			if p := w.Current(); polls != wantPolls || err != nil || p.For("acme/api").ReviewFeedback.Mode != mode || len(p.Rules) != rules {
				t.Fatalf("%q: after %d polls: %s, %d rules, %v", text, polls, p.GitPR.ReviewFeedback.Mode, len(p.Rules), err)
			}
		}
		write(t, path, text)
		inForce(2, policy.Assist, 1)
		write(t, path, clean)
		inForce(1, policy.Auto, 1)
		write(t, path, text)
		inForce(2, policy.Assist, 1)
		inForce(18, policy.Assist, 0)
	}
}

func TestAWriteThatStopsBeforeTheModeIsNoKillSwitch(t *testing.T) {
	w, path := watch(t, clean)
	write(t, path, clean[:strings.Index(clean, "git_pr:")])
	for range 10 {
		if changed, err := w.Poll(); changed || err != nil {
			t.Fatalf("got %v, %v", changed, err)
		}
	}
}

func TestAnEditIsPendingBeforeItIsInForce(t *testing.T) {
	const auto = "agent: {verify: [make]}\ngit_pr: {review_feedback: {mode: auto}}\n"
	w, path := watch(t, auto)
	for text, want := range map[string]string{
		strings.Replace(auto, "auto", "assist", 1): policy.Assist,
		auto[:strings.Index(auto, "git_pr")]:       policy.Auto, "": policy.Auto, "git_pr: {": policy.Auto,
	} {
		write(t, path, text)
		if pending, current := w.Pending().GitPR.ReviewFeedback.Mode, w.Current().GitPR.ReviewFeedback.Mode; pending != want || current != policy.Auto {
			t.Errorf("%q: pending %s, in force %s", text, pending, current)
		}
	}
}
