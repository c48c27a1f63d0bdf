package terminal

import (
	"bytes"
	"io"
	"sync"
)

// Shared shares a terminal between a prompt and whatever else prints. While a prompt
// holds it, writes are queued for the prompt to print above itself, and never block.
type Shared struct {
	Out io.Writer

	mu     sync.Mutex
	held   bool
	queued bytes.Buffer
}

func (s *Shared) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held {
		return s.queued.Write(p)
	}
	return s.Out.Write(p)
}

// Hold queues what is written until release, which prints what is left.
func (s *Shared) Hold() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held = false
		_, _ = s.queued.WriteTo(s.Out) // The next write reports a terminal that is gone.
	}
}

// Queued counts the whole lines that wait.
func (s *Shared) Queued() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes.Count(s.queued.Bytes(), []byte("\n"))
}

// TakeLine removes the oldest whole line from the queue.
func (s *Shared) TakeLine() (line string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	end := bytes.IndexByte(s.queued.Bytes(), '\n')
	if end < 0 {
		return "", false
	}
	return string(s.queued.Next(end + 1)[:end]), true
}

// Destination returns where writes to w end up, to be asked whether it is a terminal.
func Destination(w io.Writer) io.Writer {
	if shared, ok := w.(*Shared); ok {
		return shared.Out
	}
	return w
}
