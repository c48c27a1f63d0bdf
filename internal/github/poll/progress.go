package poll

import (
	"fmt"
	"log/slog"
	"time"
)

// LogProgress returns a Config.Progress that logs a long sync. A short one says nothing.
func LogProgress(log *slog.Logger, clock func() time.Time) func(done, total int) {
	const every = 2 * time.Second
	var last time.Time
	return func(done, total int) {
		switch now := clock(); {
		case done == total:
			last = time.Time{}
		case last.IsZero():
			last = now
		case now.Sub(last) >= every:
			last = now
			log.Info(fmt.Sprintf("read %d of %d pull requests", done, total))
		}
	}
}
