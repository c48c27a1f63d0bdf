package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"
)

// maxReported keeps a job that tries many hosts from flooding its log.
const maxReported = 100

// Serve runs an HTTP proxy on a Unix socket until it is closed, which ends every connection.
// It goes through the user's own proxy, if env names one. Blocked is told once of each entry
// that Hosts lacked, as host:port, by one goroutine at a time and never after Close.
func Serve(socket string, rules Rules, env []string, blocked func(hostPort string)) (io.Closer, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox's proxy: %w", err)
	}
	return serve(listener, newRouter(rules, env, realNetwork()), blocked), nil
}

// ServeTCP is Serve on a free port of 127.0.0.1, for a sandbox that shares this machine's loopback. See Env.
func ServeTCP(rules Rules, env []string, blocked func(hostPort string)) (port int, _ io.Closer, _ error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, nil, fmt.Errorf("start the sandbox's proxy: %w", err)
	}
	return portOf(listener), serve(listener, newRouter(rules, env, realNetwork()), blocked), nil
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

type proxy struct {
	router
	server    *http.Server
	listener  net.Listener
	transport *http.Transport
	// running ends with Close, and the tunnels with it.
	running context.Context
	stop    context.CancelFunc

	mu       sync.Mutex
	reported map[refusal]bool
	blocked  func(hostPort string)
}

// routeKey finds a request's route in its context.
type routeKey struct{}

func serve(listener net.Listener, r router, blocked func(string)) *proxy {
	p := &proxy{router: r, listener: listener, reported: map[refusal]bool{}, blocked: blocked}
	p.running, p.stop = context.WithCancel(context.Background())
	p.transport = &http.Transport{
		DisableCompression: true, IdleConnTimeout: time.Minute,
		Proxy: func(request *http.Request) (*url.URL, error) {
			return request.Context().Value(routeKey{}).(route).upstream, nil
		},
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if way := ctx.Value(routeKey{}).(route); way.upstream == nil {
				return p.open(ctx, way)
			}
			return p.dial(ctx, network, address) // That of the user's proxy.
		},
	}
	p.server = &http.Server{
		Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return p.running },
	}
	go func() { _ = p.server.Serve(listener) }() // It ends with Close.
	return p
}

func (p *proxy) Close() error {
	p.mu.Lock()
	p.stop()
	p.mu.Unlock()
	defer p.listener.Close() // The server may not have taken it yet.
	defer p.transport.CloseIdleConnections()
	return p.server.Close()
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	t, scheme := targetOf(request.URL), request.URL.Scheme
	if err := t.check(); err != nil {
		http.Error(w, "reviewloop: "+err.Error(), http.StatusBadRequest)
		return
	}
	if request.Method == http.MethodConnect {
		if scheme = "https"; t.port == "80" {
			scheme = "http"
		}
	}
	way, err := p.find(request.Context(), scheme, t)
	switch {
	case err != nil:
		p.fail(w, t, err)
	case request.Method == http.MethodConnect:
		p.tunnel(w, way)
	default:
		p.forward(w, request, way)
	}
}

func (p *proxy) forward(w http.ResponseWriter, request *http.Request, way route) {
	forwarder := httputil.ReverseProxy{
		Transport: p.transport, FlushInterval: -1, ErrorLog: p.server.ErrorLog,
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, way.target, err) },
	}
	// Otherwise an answer that starts early cuts off the request's body.
	_ = http.NewResponseController(w).EnableFullDuplex()
	forwarder.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), routeKey{}, way)))
}

func (p *proxy) tunnel(w http.ResponseWriter, way route) {
	server, err := p.open(p.running, way)
	if err != nil {
		p.fail(w, way.target, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		p.fail(w, way.target, err)
		return
	}
	defer client.Close()
	defer context.AfterFunc(p.running, func() { client.Close(); server.Close() })()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		splice(bufferedConn{client, buffered.Reader}, server)
	}
}

func (p *proxy) fail(w http.ResponseWriter, t target, err error) {
	entry, refused := errors.AsType[refusal](err)
	if !refused {
		http.Error(w, fmt.Sprintf("reviewloop: cannot reach %s: %v", t, err), http.StatusBadGateway)
		return
	}
	p.report(entry)
	http.Error(w, "reviewloop: "+entry.Error(), http.StatusForbidden)
}

func (p *proxy) report(entry refusal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.blocked != nil && p.running.Err() == nil && !p.reported[entry] && len(p.reported) < maxReported {
		p.reported[entry] = true
		p.blocked(string(entry))
	}
}
