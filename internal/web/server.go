// Package web is the operator's loopback port: the API that the extension
// and scripts use, and the guard in front of that and the page.
package web

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/web/notify"
	"github.com/reviewloop/reviewloop/internal/web/page"
)

// retryEvery is how often a busy port is tried.
const retryEvery = 2 * time.Second

type server struct {
	core *core.Core
	api  *http.ServeMux
	page http.Handler
	open map[string]http.Handler
	work *work

	// wanted is the policy's server.listen, and hangUp is set while we have that port.
	wanted  string
	hangUp  func()
	retryAt time.Time
}

// Start serves on the policy's server.listen, wherever the operator's reloading moves that.
// Wake asks the operator for a tick, and open holds the paths that need no token. Stop returns once all has ended; agents go on.
func Start(ctx context.Context, c *core.Core, wake func(), open map[string]http.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{core: c, open: open, work: &work{ctx: ctx}}
	notices := notify.New(c, wake, s.work.start)
	if err := notices.Resume(ctx); err != nil && ctx.Err() == nil {
		c.Log.Warn("could not take up the last operator's orders; their feedback is kept", "error", err)
	}
	s.api = newAPI(c, notices, wake)
	s.page = waking(wake, page.New(c, func(order func(context.Context)) {
		s.work.start(func(ctx context.Context) {
			defer wake()
			order(ctx)
		})
	}))
	_ = os.Remove(addressFile(c.Home)) // An operator that was killed leaves it behind.
	s.follow(ctx)
	s.work.start(func(ctx context.Context) {
		for clock.Sleep(ctx, c.Policies.Due(time.Now())) == nil {
			s.follow(ctx)
		}
		s.close()
	})
	return func() {
		cancel()
		s.work.wait()
	}
}

// waking asks for a tick after each action, so that its alerts and replies go out.
func waking(wake func(), next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if next.ServeHTTP(w, r); !readsOnly(r) {
			wake()
		}
	})
}

// follow listens where the policy says. It warns once of a port that it cannot have, and keeps trying.
func (s *server) follow(ctx context.Context) {
	wanted := s.core.Policy().Server.Listen
	moved := wanted != s.wanted
	if moved {
		s.close()
		s.wanted, s.retryAt = wanted, time.Time{}
	}
	if wanted == "" || s.hangUp != nil || time.Now().Before(s.retryAt) {
		return
	}
	s.retryAt = time.Now().Add(retryEvery)
	if err := s.listen(ctx); err != nil && moved {
		s.core.Log.Warn("the page and the API are off until this is mended, or server.listen names another port; the loop goes on", "error", err)
	}
}

func (s *server) listen(ctx context.Context) error {
	h := s.core.Home
	if _, err := Token(h); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.wanted)
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	host, port, _ := net.SplitHostPort(address)
	if !net.ParseIP(host).IsLoopback() {
		return errors.Join(fmt.Errorf("%s is %s here, which is not loopback", s.wanted, host), listener.Close())
	}
	requests, endRequests := context.WithCancel(ctx)
	web := &http.Server{
		Handler: &guard{
			port: port, token: func() (string, error) { return Token(h) }, now: s.core.Now, since: s.core.Now(),
			api: s.api, page: s.page, open: s.open, redeemed: map[string]time.Time{},
		},
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 15 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: time.Minute,
		MaxHeaderBytes: 64 << 10, BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog: slog.NewLogLogger(s.core.Log.Handler(), slog.LevelWarn),
	}
	go func() { _ = web.Serve(listener) }()
	s.hangUp = func() {
		endRequests()
		// A browser opens connections ahead of need, and Shutdown would wait for those.
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_, _ = web.Shutdown(patience), web.Close()
	}
	if err := home.WriteFile(addressFile(h), []byte(address+"\n"), 0o600); err != nil {
		s.close()
		return err
	}
	s.core.Log.Info("serving the page; sign in with `reviewloop open`", "address", "http://"+address)
	return nil
}

func (s *server) close() {
	if s.hangUp != nil {
		_ = os.Remove(addressFile(s.core.Home))
		s.hangUp()
		s.hangUp = nil
	}
}

func addressFile(h home.Home) string { return filepath.Join(h.State, "address") }

// Address returns the host and port that the home's operator listens on, or "".
// An operator that was killed leaves its address behind.
func Address(h home.Home) string {
	text, _ := os.ReadFile(addressFile(h))
	return strings.TrimSpace(string(text))
}

// work runs what outlasts a request, until the server stops.
type work struct {
	ctx context.Context

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func (w *work) start(do func(context.Context)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.running.Go(func() { do(w.ctx) })
	}
}

func (w *work) wait() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.running.Wait()
}
