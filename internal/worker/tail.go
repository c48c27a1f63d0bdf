package worker

import (
	"bytes"
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// maxTail is how much of the log goes with each heartbeat, and with the response.
const maxTail = 32 << 10

// tail keeps the end of a job's log, without secrets.
type tail struct {
	secrets []string

	mu      sync.Mutex
	partial []byte
	text    string
	total   int64
}

// Write passes on whole lines, so that a secret is not split.
func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.partial = append(t.partial, p...)
	end := bytes.LastIndexByte(t.partial, '\n') + 1
	lines := strings.ToValidUTF8(safetext.Redact(string(t.partial[:end]), t.secrets...), "")
	if t.partial = append(t.partial[:0], t.partial[end:]...); len(t.partial) > 32*maxTail {
		t.partial = nil // A line without end, of which only the last part could be shown.
	}
	t.text += lines
	t.text, t.total = strings.ToValidUTF8(t.text[max(0, len(t.text)-maxTail):], ""), t.total+int64(len(lines))
	return len(p), nil
}

func (t *tail) read() (text string, total int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text, t.total
}
