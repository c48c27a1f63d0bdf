package questions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

// patience is how long the other side may take over what needs no person.
const patience = 5 * time.Second

// Client talks to the operator of a home, on a connection per call.
type Client struct{ Home home.Home }

// Path returns the address to connect to.
func (c Client) Path() string { return resolve(c.Home.Socket()) }

// List returns the waiting questions, oldest first.
func (c Client) List(ctx context.Context) ([]Question, error) {
	got, err := c.exchange(ctx, request{Type: listRequest})
	return got.Questions, err
}

// Answer returns nil once the answer has been handed to the asker. The first answer wins, and others get ErrTooLate.
func (c Client) Answer(ctx context.Context, id string, a Answer) error {
	_, err := c.exchange(ctx, request{Type: answerRequest, ID: id, UserFeedback: a.Text, Approved: a.Approved})
	return err
}

// Ask waits for the user's answer to a question, of which it reads Kind, Run, and Text or Tool and Input.
// The question is withdrawn if ctx ends.
func (c Client) Ask(ctx context.Context, q Question) (Reply, error) {
	r := request{Type: feedbackRequest, ReviewerFeedback: &q.Text}
	if q.Kind == Permission {
		r = request{Type: permissionRequest, ToolName: q.Tool, Input: q.Input}
	}
	r.Run, r.Acknowledge = q.Run, true
	call, err := c.open(ctx, r)
	if err != nil {
		return Reply{}, err
	}
	defer call.close()
	got, err := call.receive(ctx, time.Now().Add(patience))
	if err == nil && got.Type == waitingNotice {
		got, err = call.receive(ctx, got.Deadline.Add(patience))
		if errors.Is(err, errSilent) { // A suspended operator cannot say that the time is up.
			return Reply{TimedOut: true}, nil
		}
	}
	return got.reply(), err
}

// Watch calls changed with the waiting questions, without their Text, Tool and Input:
// at once, and after each change. It returns when ctx or the operator ends.
func (c Client) Watch(ctx context.Context, changed func([]Question)) error {
	call, err := c.open(ctx, request{Type: watchRequest})
	if err != nil {
		return err
	}
	defer call.close()
	for {
		got, err := call.receive(ctx, time.Time{})
		if err != nil {
			return err
		}
		changed(got.Questions)
	}
}

func (c Client) exchange(ctx context.Context, r request) (response, error) {
	call, err := c.open(ctx, r)
	if err != nil {
		return response{}, err
	}
	defer call.close()
	return call.receive(ctx, time.Now().Add(2*patience))
}

var errSilent = errors.New("the operator does not respond; if it is suspended, resume it")

type call struct {
	conn    net.Conn
	decoder *json.Decoder
	release func() bool
}

func (c Client) open(ctx context.Context, r request) (*call, error) {
	line, err := encode(r)
	if err != nil {
		return nil, err
	}
	if len(line)-len("\n") > MaxMessage {
		return nil, ErrTooLarge
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, err
	}
	call := &call{conn, json.NewDecoder(conn), context.AfterFunc(ctx, func() { _ = conn.Close() })}
	if err = conn.SetWriteDeadline(time.Now().Add(patience)); err == nil {
		_, err = conn.Write(line)
	}
	if err != nil {
		call.close()
		return nil, broken(ctx, err)
	}
	return call, nil
}

func (c Client) dial(ctx context.Context) (conn net.Conn, err error) {
	path := c.Path()
	if _, err = os.Lstat(path); err == nil {
		err = checkPrivate(filepath.Dir(path))
	}
	if err == nil {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, ErrNoOperator
	case err != nil:
		return nil, fmt.Errorf("cannot reach the operator: %w", err)
	}
	return conn, nil
}

func (c *call) receive(ctx context.Context, deadline time.Time) (got response, err error) {
	if err = c.conn.SetReadDeadline(deadline); err == nil {
		err = c.decoder.Decode(&got)
	}
	if err != nil {
		return response{}, broken(ctx, err)
	}
	return got, got.err()
}

func (c *call) close() {
	c.release()
	_ = c.conn.Close() // Nothing is buffered.
}

func broken(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errSilent
	}
	return fmt.Errorf("the connection was lost, and %w", ErrNoOperator)
}
