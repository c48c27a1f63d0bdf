package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"
)

// Follow copies the job's log to w. With follow it goes on until the job ends or ctx does.
// For a job with no log, the error is fs.ErrNotExist.
func (l *Local) Follow(ctx context.Context, id string, w io.Writer, follow bool) error {
	f, err := l.folder(id)
	if err != nil {
		return err
	}
	return f.follow(ctx, w, follow, tick, f.supervised)
}

func (f folder) follow(ctx context.Context, w io.Writer, follow bool, every time.Duration, runs func() (bool, error)) error {
	var position int64
	return poll(ctx, every, func() (bool, error) {
		// Asked first, so that the last lines of a job that ends meanwhile are not missed.
		running, err := runs()
		if err != nil {
			return false, err
		}
		position, err = copyLog(w, f.path(logFile), position)
		if errors.Is(err, fs.ErrNotExist) {
			if !running {
				return false, fmt.Errorf("job %s has no log, since it has not started or was pruned: %w", f.id(), fs.ErrNotExist)
			}
			err = nil
		}
		return !follow || !running, err
	})
}

// copyLog copies from a position that counts every byte ever logged, and returns the next one.
func copyLog(w io.Writer, path string, position int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return position, err
	}
	defer file.Close()
	dropped, noticeSize := readNotice(file)
	if position < dropped {
		if _, err := fmt.Fprintf(w, droppedNotice, dropped-position); err != nil {
			return position, err
		}
		position = dropped
	}
	n, err := io.Copy(w, io.NewSectionReader(file, noticeSize+position-dropped, math.MaxInt64))
	return position + n, err
}
