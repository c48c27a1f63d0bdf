package agent

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	// maxEventBytes bounds memory. It has room for the largest report twice, as Claude sends it.
	maxEventBytes = 3 << 20
	// The log shows this much of a tool's input or result.
	detailLines, detailWidth = 8, 300
)

// transcript gathers what a built-in agent said, and writes it to the log for people.
type transcript struct {
	log     io.Writer
	now     func() time.Time
	secrets []string

	session string
	// concluded is set once the CLI has said how its turn ended, and failure if that was badly.
	concluded bool
	failure   string
	// limit is set only from the CLI's own fields, never from what a model or a tool wrote.
	limit  *feedback.Pause
	resets time.Time
	report []byte
	// unreported is set for a turn that may end without a report, and did.
	unreported bool
	// total is the session's use so far, and own this process's part, where the CLI tells them apart.
	total usage
	own   *usage
	// complaint is the most telling line on stderr.
	complaint string
}

func (t *transcript) result(task feedback.AgentTask, exit error) feedback.Result {
	result := feedback.Result{Session: t.session}
	switch {
	case t.limit != nil && (exit != nil || t.failure != ""):
		result.Limit, result.Failure = t.limit, t.limit.Reason
	case t.failure != "":
		result.Failure = task.Kind + " failed: " + t.failure
	case exit != nil:
		result.Failure = strings.TrimSuffix(fmt.Sprintf("%s %v: %s", task.Kind, exit, t.complaint), ": ")
	case t.unreported:
	case !t.concluded || len(t.report) == 0:
		result.Failure = task.Kind + " ended without a report, or with one larger than 1 MiB"
	default:
		report, err := parseReport(t.report, task.ItemIDs)
		if err != nil {
			result.Failure = err.Error()
		}
		result.Report = redactReplies(report, t.secrets)
	}
	result.Failure = safetext.RedactValues(result.Failure, t.secrets...)
	return result
}

func (t *transcript) say(text string) {
	if text = strings.TrimSpace(text); text != "" {
		fmt.Fprintln(t.log, safetext.RedactValues(text, t.secrets...))
	}
}

func (t *transcript) action(tool, subject string) { t.excerpt("> "+tool+" ", subject) }
func (t *transcript) detail(text string) {
	if strings.TrimSpace(text) != "" {
		t.excerpt("  ", text)
	}
}

func (t *transcript) excerpt(prefix, text string) {
	lines := strings.SplitN(strings.TrimSpace(safetext.RedactValues(text, t.secrets...)), "\n", detailLines+1)
	if len(lines) > detailLines {
		lines[detailLines] = fmt.Sprintf("… %d more lines", strings.Count(lines[detailLines], "\n")+1)
	}
	for i, line := range lines {
		if lines[i] = fmt.Sprintf("%.*s", detailWidth, line); len(lines[i]) < len(line) {
			lines[i] += "…"
		}
	}
	fmt.Fprintln(t.log, strings.TrimRight(prefix+strings.Join(lines, "\n  "), " "))
}

// claims shows a report as a list. It reports false for text that is no report.
func (t *transcript) claims(text []byte) bool {
	report, err := decodeReport(text)
	for _, item := range report.Items {
		t.say(fmt.Sprintf("Item %s, %s: %s", item.ID, item.Outcome, item.Reply))
	}
	return err == nil
}

func (t *transcript) complain(line []byte) {
	t.detail(string(line))
	// A usage message ends with a hint, after the line that matters.
	if !strings.HasPrefix(strings.ToLower(t.complaint), "error") {
		t.complaint = fmt.Sprintf("%.*s", detailWidth, safetext.RedactValues(string(line), t.secrets...))
	}
}

func (t *transcript) skipped() { t.detail("(a line of more than 3 MiB is not shown)") }

type usage struct {
	tokens int64
	cost   float64
}

// spent is this process's own use. A CLI that was killed printed no figures, but left them in its files.
func (t *transcript) spent(before, after usage) usage {
	total := usage{max(t.total.tokens, after.tokens), max(t.total.cost, after.cost)}
	switch {
	case t.own != nil && t.concluded:
		return *t.own
	case total.tokens < before.tokens:
		return total // The CLI began to count anew.
	}
	return usage{total.tokens - before.tokens, max(0, total.cost-before.cost)}
}

// scanSession passes on those lines of a session's file that contain the needle.
func scanSession(dir, pattern, needle string, handle func(line []byte)) {
	paths, _ := fs.Glob(os.DirFS(dir), pattern) // The patterns are ours.
	for _, path := range paths {
		if info, err := os.Stat(filepath.Join(dir, path)); err != nil || !info.Mode().IsRegular() {
			continue // A job may have left a FIFO there.
		}
		file, err := os.Open(filepath.Join(dir, path))
		if err != nil {
			continue
		}
		lines := &lineWriter{limit: 64 << 10, skipped: func() {}, handle: func(line []byte) {
			if bytes.Contains(line, []byte(needle)) {
				handle(line)
			}
		}}
		_, _ = io.Copy(lines, file) // The figures are a best effort.
		lines.flush()
		_ = file.Close()
	}
}

// lineWriter splits a stream into lines. One over the limit is skipped, and reading goes on.
type lineWriter struct {
	handle  func(line []byte)
	skipped func()
	limit   int

	line    []byte
	tooLong bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		switch {
		case w.tooLong:
		case len(w.line)+len(part) > cmp.Or(w.limit, maxEventBytes):
			w.line, w.tooLong = nil, true
			w.skipped()
		default:
			w.line = append(w.line, part...)
		}
		if part[len(part)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if line := bytes.TrimSpace(w.line); len(line) > 0 {
		w.handle(line)
	}
	w.line, w.tooLong = nil, false
}
