// Package browser tells the stories of the operator's port and the Chrome extension.
package browser

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/web"
	"github.com/reviewloop/reviewloop/internal/web/notify"
	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

// served is a world with a running operator that ticks only when it is woken.
type served struct {
	*world.World
	operator       *world.Process
	address, token string
}

func listenOn(address string) world.Keys {
	return world.Keys{"server.listen": address, "operator.schedule": "@every 1h"}
}

func serve(w *world.World, keys world.Keys) *served {
	w.T.Helper()
	w.Policy(keys)
	s := &served{World: w, operator: w.Start("operator", "--json"), token: strings.TrimSpace(w.Do("token"))}
	s.awaitAddress()
	return s
}

func (s *served) awaitAddress() {
	s.T.Helper()
	before := s.address
	s.Until("the server", func() bool {
		s.address = web.Address(home.Home{State: s.Home})
		return s.address != "" && s.address != before
	})
}

func takePort(w *world.World) net.Listener {
	w.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.Check(err)
	w.T.Cleanup(func() { _ = listener.Close() })
	return listener
}

type body = map[string]any

// post sends a body as JSON, or a string as it is, and ends the story unless the answer has the status.
func (s *served) post(status int, path string, body any) string {
	s.T.Helper()
	text, raw := body.(string)
	if !raw {
		encoded, err := json.Marshal(body)
		s.Check(err)
		text = string(encoded)
	}
	request, err := http.NewRequest(http.MethodPost, "http://"+s.address+path, strings.NewReader(text))
	s.Check(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	s.Check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if s.Check(err); response.StatusCode != status {
		s.T.Fatalf("%s answered %d, want %d: %s", path, response.StatusCode, status, answer)
	}
	return string(answer)
}

const (
	describe    = "/project/describe"
	notifyRoute = "/task/notify-agent"
	track       = "/task/track"
)

func (s *served) notifyRoute(task, prompt string) notify.Receipt {
	s.T.Helper()
	return world.Decode[notify.Receipt](s.World, s.post(http.StatusOK, notifyRoute, body{"task": task, "prompt": prompt}))
}

// untilDescribed waits for the first run's description to hold every part.
func (s *served) untilDescribed(parts ...string) {
	s.T.Helper()
	s.Until("the description "+strings.Join(parts, ", "), func() bool {
		return holds(s.post(http.StatusOK, describe, body{"url": world.Run}), parts...)
	})
}

func (s *served) untilPrinted(parts ...string) {
	s.T.Helper()
	s.Until("the output "+strings.Join(parts, ", "), func() bool { return holds(s.operator.Out()+s.operator.Err(), parts...) })
}

func holds(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// batches returns what each start of the agent was given.
func (s *served) batches() (batches [][]string) {
	for _, call := range s.Agent.Calls() {
		var bodies []string
		for _, item := range call.Items {
			bodies = append(bodies, item.Body)
		}
		batches = append(batches, bodies)
	}
	return batches
}

func mine(text string) fixtures.Post { return fixtures.Post{Author: fixtures.Viewer, Body: text} }
