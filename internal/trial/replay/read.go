package replay

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/segmentio/encoding/json" // Decoding is most of a replay, and this does it several times faster.

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/decide"
)

type decoded struct {
	run      int64
	decision feedback.Decision
	record   decide.Record
}

// readAhead reads and decodes the decisions beside follow, a bounded number ahead of it. Records are reused, so follow must not keep one.
func readAhead(history History, follow func(int64, feedback.Decision, *decide.Record) error) (err error) {
	ahead, failed := make(chan *decoded, 256), make(chan struct{})
	spare := sync.Pool{New: func() any { return new(decoded) }}
	var readErr error
	go func() {
		defer close(ahead)
		readErr = history.Decisions(func(run int64, decision feedback.Decision) error {
			next := spare.Get().(*decoded)
			clear(next.record.Items)
			*next = decoded{run, decision, decide.Record{Items: next.record.Items[:0]}}
			if err := json.Unmarshal(decision.Record, &next.record); err != nil {
				return fmt.Errorf("cannot read the decision of %s: %w", decision.At.Format(time.RFC3339), err)
			}
			next.decision.Record = nil // It was only lent.
			select {
			case ahead <- next:
				return nil
			case <-failed:
				return errors.New("no longer wanted")
			}
		})
	}()
	for next := range ahead {
		if err != nil {
			continue // The reader must end before the history does.
		}
		if err = follow(next.run, next.decision, &next.record); err != nil {
			close(failed)
		}
		spare.Put(next)
	}
	if err != nil {
		return err
	}
	return readErr
}
