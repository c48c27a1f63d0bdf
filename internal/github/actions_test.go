package github

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
)

// blank is a file of zeros that takes no memory, and counts what is read of it.
type blank struct{ read atomic.Int64 }

func (b *blank) ReadAt(p []byte, _ int64) (int, error) {
	b.read.Add(int64(len(p)))
	return len(p), nil
}

func (s *scene) logOf(serve http.HandlerFunc) (Log, error) {
	s.pr.Check(fixtures.CheckSpec{Name: "unit", Result: "failure", ServeLog: serve})
	results, err := s.client().Checks(s.Context(), []string{s.pr.NodeID})
	s.must(err)
	return s.client().JobLog(s.Context(), "acme/api", results[0].Value.All[0].Job)
}

func TestOnlyTheEndOfAHugeLogIsKept(t *testing.T) {
	t.Parallel()
	var file blank
	log, err := newScene(t).logOf(func(w http.ResponseWriter, req *http.Request) {
		http.ServeContent(w, req, "log.txt", time.Time{}, io.NewSectionReader(&file, 0, 500<<20))
	})
	equal(t, "log", []any{err, len(log.Text), log.MidLine, log.Unfinished, file.read.Load() < 50<<20}, []any{nil, logWindow, true, false, true})
}

func TestAnEndlessLogEnds(t *testing.T) {
	t.Parallel()
	log, err := newScene(t).logOf(func(w http.ResponseWriter, _ *http.Request) {
		lines := []byte(strings.Repeat("again\n", 1<<18))
		for err := error(nil); err == nil; {
			_, err = w.Write(lines)
		}
	})
	equal(t, "log", []any{err, len(log.Text) <= logWindow, log.Unfinished}, []any{nil, true, true})
}

func TestTheTokenFollowsNoRedirectToALog(t *testing.T) {
	t.Parallel()
	log, err := newScene(t).logOf(func(w http.ResponseWriter, req *http.Request) {
		if !req.URL.Query().Has("moved") {
			http.Redirect(w, req, req.URL.Path+"?moved", http.StatusFound)
			return
		}
		fmt.Fprint(w, req.Header)
	})
	if text := string(log.Text); err != nil || !strings.Contains(text, "User-Agent") || strings.Contains(text, fixtures.Token) {
		t.Errorf("the log's server saw %s (%v)", text, err)
	}
}
