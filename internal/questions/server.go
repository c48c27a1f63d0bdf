package questions

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

// Config is what a server needs of its operator. The functions are called from many goroutines.
type Config struct {
	Home home.Home
	// Wait says how long a new question waits, and Secrets what it must not show.
	Wait    func(Question) time.Duration
	Secrets func() []string
	// Asked tells the user of a new question.
	Asked func(context.Context, Question)
	Log   *slog.Logger
}

// Server holds questions until they are answered, time out, or lose their asker.
type Server struct {
	config   Config
	listener net.Listener
	broker   broker
	respond  responder
	stop     context.CancelFunc
	group    sync.WaitGroup
}

// responder takes up a request. Its error is sent back as a refusal.
type responder func(context.Context, *Server, *peer, request) error

// Listen serves the home's socket until Close. The caller must hold the home's operator lock.
func Listen(config Config) (*Server, error) { return start(config, operate) }

func start(config Config, respond responder) (*Server, error) {
	listener, err := listen(config.Home.Socket())
	if err != nil {
		return nil, fmt.Errorf("open the socket for questions: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{config: config, listener: listener, respond: respond, stop: stop}
	s.group.Go(func() { s.accept(ctx) })
	return s, nil
}

// Close drops every connection, which fails the questions that wait, and removes the socket.
func (s *Server) Close() error {
	s.stop()
	err := s.listener.Close()
	s.group.Wait()
	return errors.Join(err, removeSocket(s.config.Home.Socket()))
}

// Oldest returns the question of a run that has waited longest, or nil.
func (s *Server) Oldest(run string) *Question {
	list, _ := s.broker.list()
	if at := slices.IndexFunc(list, func(q Question) bool { return q.Run == run }); at >= 0 {
		return &list[at]
	}
	return nil
}

// Relay ends a question as another server has ended its copy. It does nothing to one that no longer waits.
func (s *Server) Relay(id string, reply Reply) { _, _ = s.broker.end(id, reply) }

func (s *Server) accept(ctx context.Context) {
	for ctx.Err() == nil {
		if conn, err := s.listener.Accept(); err == nil {
			s.group.Go(func() { s.serve(ctx, &peer{conn: conn}) })
		} else if ctx.Err() == nil {
			s.config.Log.Warn("could not take a connection for questions", "error", err)
			time.Sleep(time.Second) // Most likely there is no descriptor to spare.
		}
	}
}

func (s *Server) serve(ctx context.Context, p *peer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = p.conn.Close() })
	defer s.withdraw(p)
	for reader := bufio.NewReader(p.conn); ; {
		line, err := ReadLine(reader, MaxMessage)
		switch {
		case errors.Is(err, ErrTooLarge):
			_ = p.send(FieldOf(line, "requestId"), refusal(err))
		case errors.Is(err, io.EOF):
			// A client such as nc closes its sending side, and still listens.
			for ctx.Err() == nil && (p.watching || p.owed.Load() > 0) && p.listens() {
				time.Sleep(50 * time.Millisecond)
			}
			return
		case err != nil:
			return
		case len(line) > 0:
			s.handle(ctx, p, line)
		}
	}
}

func (s *Server) withdraw(asker *peer) {
	for _, p := range s.broker.take(func(p *pending) bool { return p.asker == asker }) {
		s.config.Log.Info("a question was withdrawn", "question", p.ID, "run", p.Run)
	}
}

func (s *Server) handle(ctx context.Context, p *peer, line []byte) {
	var r request
	err := json.Unmarshal(line, &r)
	if err != nil {
		r.RequestID, err = FieldOf(line, "requestId"), fmt.Errorf("the message is malformed (%.200s); send one JSON object on each line", err.Error())
	} else {
		err = s.respond(ctx, s, p, r)
	}
	if err != nil {
		_ = p.send(r.RequestID, refusal(err))
	}
}

// operate is the operator's responder.
func operate(ctx context.Context, s *Server, p *peer, r request) (err error) {
	switch {
	case r.Type == feedbackRequest || r.Type == permissionRequest:
		err = s.ask(ctx, p, r)
	case r.Type == answerRequest:
		err = s.answer(p, r)
	case r.Type == listRequest:
		list, _ := s.broker.list()
		_ = p.send(r.RequestID, response{Type: listResponse, Questions: list})
	case r.Type == watchRequest && p.watching:
		err = errors.New("this connection is watching already")
	case r.Type == watchRequest:
		p.watching = true
		s.group.Go(func() { s.watch(ctx, p, r) })
	default:
		err = fmt.Errorf("unknown type %.50q; use %s, %s, %s, %s or %s", r.Type, feedbackRequest, permissionRequest, answerRequest, listRequest, watchRequest)
	}
	return err
}

func (s *Server) ask(ctx context.Context, p *peer, r request) error {
	q, err := questionOf(r, s.config.Secrets())
	if err != nil {
		return err
	}
	wait := s.config.Wait(q)
	q.ID, q.AskedAt = newID(), time.Now()
	q.Deadline = q.AskedAt.Add(wait)
	acknowledged := make(chan struct{})
	deliver := func(reply Reply) error {
		<-acknowledged
		defer p.owed.Add(-1)
		return p.send(r.RequestID, reply.response(q.Kind))
	}
	err = s.broker.add(&pending{Question: q, asker: p, deliver: deliver}, wait, func() {
		if _, err := s.broker.end(q.ID, Reply{TimedOut: true}); err == nil {
			s.config.Log.Warn("a question timed out with no answer", "question", q.ID, "kind", q.Kind, "run", q.Run, "timeout", wait)
		}
	})
	if err != nil {
		return err
	}
	if p.owed.Add(1); r.Acknowledge {
		_ = p.send(r.RequestID, response{Type: waitingNotice, Deadline: q.Deadline})
	}
	close(acknowledged)
	s.group.Go(func() { s.config.Asked(context.WithoutCancel(ctx), q) })
	return nil
}

func (s *Server) answer(p *peer, r request) error {
	q, err := s.broker.end(r.ID, Reply{Answer: Answer{Text: r.UserFeedback, Approved: r.Approved}})
	if err != nil {
		return err
	}
	_ = p.send(r.RequestID, response{Type: answerResponse})
	log := s.config.Log.With("question", q.ID, "run", q.Run)
	if q.Kind == Permission {
		log = log.With("tool", q.Tool, "approved", r.Approved)
	}
	log.Info("a question was answered")
	return nil
}

func (s *Server) watch(ctx context.Context, p *peer, r request) {
	for ctx.Err() == nil {
		list, changed := s.broker.list()
		for i := range list { // Every supervisor watches, and must stay small.
			list[i].Text, list[i].Tool, list[i].Input = "", "", nil
		}
		_ = p.send(r.RequestID, response{Type: listResponse, Questions: list})
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}
