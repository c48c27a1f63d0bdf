package crash_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reviewloop/reviewloop/test/world"
)

type gitFault string

const (
	fetchRefused gitFault = "502 on a fetch"
	pushRefused  gitFault = "502 on a push"
	pushUnheard  gitFault = "answer lost after a push"
)

var gitFaults = []gitFault{fetchRefused, pushRefused, pushUnheard, pushUnheard}

// gitProxy stands between git and the simulator, whose own faults reach only the API.
type gitProxy struct {
	upstream                 string
	counts                   *tally
	pushesSent, pushesLanded atomic.Int64

	mu    sync.Mutex
	armed []gitFault
}

func newGitProxy(w *world.World, counts *tally) *gitProxy {
	p := &gitProxy{upstream: w.GitHub.URL, counts: counts}
	server := httptest.NewServer(p)
	w.T.Cleanup(server.Close)
	w.WriteFile(".gitconfig", fmt.Sprintf("[user]\nname = me\nemail = me@example.com\n[url %q]\ninsteadOf = %s/\n", server.URL+"/", p.upstream))
	return p
}

func (p *gitProxy) arm(fault gitFault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = append(p.armed, fault)
}

func (p *gitProxy) disarm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armed = nil
}

func (p *gitProxy) take(fault gitFault) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.armed, fault)
	if at >= 0 {
		p.armed = slices.Delete(p.armed, at, at+1)
		p.counts.add("faults in git: "+string(fault), 1)
	}
	return at >= 0
}

// linger is room for a kill on either side of a push.
const linger = 30 * time.Millisecond

func (p *gitProxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	push := strings.HasSuffix(req.URL.Path, "/git-receive-pack")
	if push && p.take(pushRefused) || strings.HasSuffix(req.URL.Path, "/git-upload-pack") && p.take(fetchRefused) {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	if push {
		p.pushesSent.Add(1)
		time.Sleep(linger)
	}
	answer, err := p.forward(req, body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	if push {
		p.pushesLanded.Add(1)
		time.Sleep(linger)
		if p.take(pushUnheard) {
			panic(http.ErrAbortHandler)
		}
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w) // The client may be dead.
}

// forward sees a request through even if its client dies, as a real server would.
func (p *gitProxy) forward(req *http.Request, body []byte) (*httptest.ResponseRecorder, error) {
	out, err := http.NewRequest(req.Method, p.upstream+req.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.Header = req.Header
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer := httptest.NewRecorder()
	maps.Copy(answer.Header(), response.Header)
	answer.WriteHeader(response.StatusCode)
	_, err = io.Copy(answer, response.Body)
	return answer, err
}
