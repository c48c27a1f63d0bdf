package questions

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxWaiting bounds the memory that questions can take.
const maxWaiting = 100

var errBusy = fmt.Errorf("%d questions are waiting already; answer some with `reviewloop answer`", maxWaiting)

// pending is a question and the way back to its asker.
type pending struct {
	Question
	asker   *peer
	timer   *time.Timer
	deliver func(Reply) error
}

// broker holds the waiting questions. Whoever takes one out decides how it ends.
type broker struct {
	mu      sync.Mutex
	waiting []*pending
	// changed is closed at the next change.
	changed chan struct{}
}

// newID is random, so that an id from before a restart names no other question.
func newID() string { return strings.ToLower(rand.Text()[:8]) }

func (b *broker) add(p *pending, wait time.Duration, expire func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) >= maxWaiting {
		return errBusy
	}
	b.waiting, p.timer = append(b.waiting, p), time.AfterFunc(wait, expire)
	b.announce()
	return nil
}

func (b *broker) announce() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *broker) take(matches func(*pending) bool) (taken []*pending) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(p *pending) bool {
		if !matches(p) {
			return false
		}
		p.timer.Stop()
		taken = append(taken, p)
		return true
	})
	if len(taken) > 0 {
		b.announce()
	}
	return taken
}

// end hands the reply to the asker, unless the question has ended before.
func (b *broker) end(id string, reply Reply) (Question, error) {
	err := ErrTooLate
	taken := b.take(func(p *pending) bool {
		if p.ID == id && reply.Approved && p.Kind != Permission {
			err = errors.New("that question asks for words, not for an approval")
			return false
		}
		return p.ID == id
	})
	if len(taken) == 0 || taken[0].deliver(reply) != nil {
		return Question{}, err
	}
	return taken[0].Question, nil
}

// list returns the questions, oldest first, and a channel that is closed when they change.
func (b *broker) list() ([]Question, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	list := make([]Question, len(b.waiting))
	for i, p := range b.waiting {
		list[i] = p.Question
	}
	return list, b.changed
}
