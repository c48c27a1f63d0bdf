package questions

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

// Forward serves the socket of a stand-in home to a job that must not reach the operator's, where whoever connects
// may do anything. The job can ask in its own run's name, and can neither see nor answer a question.
func Forward(standIn home.Home, operator Client, run string) (io.Closer, error) {
	return start(Config{Home: standIn, Log: slog.New(slog.DiscardHandler)}, func(ctx context.Context, s *Server, p *peer, r request) error {
		if r.Type != feedbackRequest && r.Type != permissionRequest {
			return errors.New("a job in the sandbox can only ask")
		}
		if p.owed.Load() >= maxWaiting {
			return errBusy
		}
		r.Run = run
		p.owed.Add(1)
		s.group.Go(func() {
			defer p.owed.Add(-1)
			if operator.forward(ctx, p, r) != nil {
				_ = p.conn.Close() // As the asker would find it with no operator.
			}
		})
		return nil
	})
}

// forward passes on what the operator says to a question, up to its reply or refusal.
func (c Client) forward(ctx context.Context, asker *peer, r request) error {
	call, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer call.close()
	for {
		got, err := call.receive(ctx, time.Time{})
		if got.Type == "" {
			return err
		}
		if err := asker.send(r.RequestID, got); err != nil || got.Type != waitingNotice {
			return err
		}
	}
}
