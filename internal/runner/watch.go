package runner

import (
	"context"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/questions"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// lookEvery is how far the log and the questions of a remote job lag behind its worker's heartbeats.
const lookEvery = time.Second

// looksInQueue is how soon the caller of Await may take back a job that nobody needs any more.
const looksInQueue = 3

// Await returns when the job no longer runs, or has been in the queue for a few looks. Meanwhile it puts the agent's questions to the user.
func (r *Remote) Await(ctx context.Context, id string) error {
	f, err := folderOf(r.Dir, id)
	if err != nil || !f.has(requestFile) {
		return err
	}
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{}, 1)
	beside.Go(func() {
		r.Queue.Wait(ctx, id)
		ended <- struct{}{}
	})
	relay := relay{Remote: r, folder: f, beside: &beside}
	defer relay.close()
	for looks, ticks := 1, time.Tick(lookEvery); ; looks++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		case <-ended:
		}
		seen, err := r.look(ctx, f)
		if err != nil || seen.Stage == Ended || seen.Stage != Taken && looks >= looksInQueue {
			return err
		}
		relay.follow(ctx, seen)
	}
}

// relay asks a job's questions, one at a time. Of all that await a job, only the holder of its lock does.
type relay struct {
	*Remote
	folder folder
	beside *sync.WaitGroup
	lock   *os.File
	// asking is the id of the question that withdraw takes back.
	asking   string
	withdraw context.CancelFunc
}

func (r *relay) follow(ctx context.Context, seen QueueStatus) {
	if r.lock == nil {
		if r.lock, _ = r.folder.tryLock(lockFile, syscall.LOCK_EX); r.lock == nil {
			return
		}
	}
	q := seen.Heartbeat.Question
	if seen.Stage != Taken {
		q = nil
	}
	if r.asking != "" && (q == nil || q.ID != r.asking) {
		r.withdraw()
		r.asking = ""
	}
	if q != nil && r.asking == "" {
		r.asking = q.ID
		ctx, r.withdraw = context.WithCancel(ctx)
		r.beside.Go(func() { r.ask(ctx, *q) })
	}
}

func (r *relay) ask(ctx context.Context, q questions.Question) {
	reply, err := r.Ask(ctx, q)
	if err != nil {
		reply = questions.Reply{Failure: err.Error()}
	}
	reply.Text = safetext.Redact(reply.Text, r.Secrets()...)
	_ = poll(ctx, lookEvery, func() (bool, error) { return r.Queue.Answer(ctx, r.folder.id(), q.ID, reply) == nil, nil })
}

func (r *relay) close() {
	if r.lock != nil {
		unlock(r.lock)
	}
}

// Follow is Local's Follow, for what the workers have reported of their logs.
func (r *Remote) Follow(ctx context.Context, id string, w io.Writer, follow bool) error {
	f, err := folderOf(r.Dir, id)
	if err != nil {
		return err
	}
	var outage error
	err = f.follow(ctx, w, follow, lookEvery/2, func() (running bool, err error) {
		if !f.has(requestFile) || f.has(resultFile) {
			return false, nil
		}
		if awaited, err := f.supervised(); awaited || err != nil { // Then the log here is kept current.
			return true, err
		}
		running, outage = r.peek(ctx, f)
		return running, nil
	})
	if outage != nil && ctx.Err() == nil {
		return outage
	}
	return err
}

// peek brings the log up to date, and changes nothing else.
func (r *Remote) peek(ctx context.Context, f folder) (running bool, err error) {
	lock, err := f.tryLock(recoveryFile, syscall.LOCK_EX)
	if lock == nil {
		return true, err
	}
	defer unlock(lock)
	if f.has(resultFile) {
		return false, nil
	}
	seen, err := r.Queue.Look(ctx, f.id())
	if err != nil {
		return false, err
	}
	f.mirror(seen)
	return seen.Stage == Waiting || seen.Stage == Taken, nil
}
