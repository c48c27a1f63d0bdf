package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// bench is a proxy on a made-up network. Whatever it dials, it gets the test's own server.
type bench struct {
	socket string
	proxy  *proxy
	client *http.Client

	mu                         sync.Mutex
	lookedUp, dialled, blocked []string
}

var names = map[string][]string{
	"public.test": {"203.0.113.1"}, "a.b.public.test": {"203.0.113.1"}, "notpublic.test": {"203.0.113.2"},
	"loop.test": {"::ffff:127.0.0.1"}, "own.test": {"203.0.113.9"}, "db.corp.test": {"10.0.0.5"}, "mixed.test": {"10.0.0.5", "203.0.113.1"},
}

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func socketPath(t *testing.T) string {
	dir := must[string](t)(os.MkdirTemp("", "egress")) // A test's own folder is too long for a socket.
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "proxy")
}

func newBench(t *testing.T, rules Rules, server string, env ...string) *bench {
	b := &bench{socket: socketPath(t)}
	note := func(list *[]string, text string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		*list = append(*list, text)
	}
	fake := network{
		lookup: func(_ context.Context, _, host string) (found []netip.Addr, err error) {
			note(&b.lookedUp, host)
			for _, address := range names[host] {
				found = append(found, netip.MustParseAddr(address))
			}
			if found == nil {
				return nil, errors.New("no such host")
			}
			return found, nil
		},
		dial: func(_ context.Context, _, address string) (net.Conn, error) {
			note(&b.dialled, address)
			return net.Dial("tcp", server)
		},
		own: func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr("203.0.113.9")}, nil },
	}
	b.proxy = serve(must[net.Listener](t)(net.Listen("unix", b.socket)), newRouter(rules, env, fake), func(entry string) { note(&b.blocked, entry) })
	t.Cleanup(func() { b.proxy.Close() })
	b.client = clientOf(b.socket)
	return b
}

func clientOf(socket string) *http.Client {
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		Proxy:       http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy"}),
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) },
	}}
}

func (b *bench) tunnel(t *testing.T, hostPort string) (net.Conn, error) {
	conn, err := connect(must[net.Conn](t)(net.Dial("unix", b.socket)), parseEntry(hostPort), nil)
	if err == nil {
		t.Cleanup(func() { conn.Close() })
	}
	return conn, err
}

func (b *bench) seen(list *[]string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(slices.Compact(slices.Clone(*list)), " ")
}

func get(t *testing.T, client *http.Client, address string) (int, string) {
	t.Helper()
	response, err := client.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, string(must[[]byte](t)(io.ReadAll(response.Body)))
}

func webServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func sayRequest(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.RequestURI) }

// greeter speaks first, as some databases do, and answers once its client has finished writing.
func greeter(t *testing.T) string {
	listener := must[net.Listener](t)(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprint(conn, "hello ")
			said, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "%s", said)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func converse(t *testing.T, conn net.Conn) {
	t.Helper()
	fmt.Fprint(conn, "job")
	if err := closeWrite(conn); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(conn); string(got) != "hello job" {
		t.Errorf("heard %q, %v", got, err)
	}
}

func TestWhatIsDialledAndWhatIsBlocked(t *testing.T) {
	server := webServer(t, sayRequest)
	listing, internet := func(hosts ...string) Rules { return Rules{Hosts: hosts} }, Rules{Internet: true}
	for _, c := range []struct {
		rules                    Rules
		target, dialled, blocked string
	}{
		{listing(), "public.test:80", "", "public.test:80"},
		{listing("public.test"), "PUBLIC.test.:81", "203.0.113.1:81", ""},
		{listing("public.test:80"), "public.test:81", "", "public.test:81"},
		{listing("public.test"), "203.0.113.1:80", "", "203.0.113.1:80"},
		{listing("*.public.test"), "a.b.public.test:80", "203.0.113.1:80", ""},
		{listing("*.public.test"), "public.test:80", "", "public.test:80"},
		{listing("*.public.test"), "notpublic.test:80", "", "notpublic.test:80"},
		{listing("localhost:81"), "127.0.0.1:81", "127.0.0.1:81", ""},
		{listing("localhost:81"), "[::1]:82", "", "localhost:82"},
		{listing("loop.test:81"), "loop.test:81", "", "localhost:81"},
		{listing("loop.test", "127.0.0.1:81"), "loop.test:81", "127.0.0.1:81", ""},
		{listing("*.corp.test:81", "db.corp.test"), "db.corp.test:81", "", "db.corp.test:81"},
		{listing("db.corp.test:81"), "db.corp.test:81", "10.0.0.5:81", ""},
		{listing("10.0.0.5"), "10.0.0.5:81", "10.0.0.5:81", ""},
		{internet, "public.test:80", "203.0.113.1:80", ""},
		{internet, "mixed.test:80", "203.0.113.1:80", ""},
		{internet, "loop.test:80", "", "localhost:80"},
		{internet, "app.localhost:80", "", "localhost:80"},
		{internet, "own.test:80", "", "203.0.113.9:80"},
		{internet, "db.corp.test:80", "", "db.corp.test:80"},
	} {
		b := newBench(t, c.rules, server)
		status, body := get(t, b.client, "http://"+c.target)
		_, err := b.tunnel(t, c.target)
		if dialled, blocked := b.seen(&b.dialled), b.seen(&b.blocked); dialled != c.dialled || blocked != c.blocked || len(b.blocked) > 1 {
			t.Errorf("%+v: dialled %q and reported %q", c, dialled, b.blocked)
		}
		refused := status == http.StatusForbidden && strings.Contains(body, `agent.sandbox.hosts: ["`+c.blocked+`"]`)
		if want := c.blocked != ""; refused != want || (err != nil) != want {
			t.Errorf("%+v: got %d %q, and for a tunnel %v", c, status, body, err)
		}
	}
}

func TestTheInternetLeavesOutLocalRanges(t *testing.T) {
	for _, text := range []string{"0.0.0.0", "::", "127.0.0.2", "169.254.1.1", "fe80::1%eth0", "fd12::1", "172.16.0.1", "::ffff:192.168.0.1", "100.64.0.1", "224.0.0.1"} {
		if (Rules{Internet: true}).missing(target{"any.test", "80"}, netip.MustParseAddr(text), nil) == "" {
			t.Errorf("%s is allowed", text)
		}
	}
}

func TestUnlistedAndMalformedNamesAreNotLookedUp(t *testing.T) {
	b := newBench(t, Rules{Hosts: []string{"public.test"}}, "")
	for host, want := range map[string]int{"data.other.test": 403, "127.1": 400, "a,b.test": 400, "public.test:99999": 400} {
		if status, _ := get(t, b.client, "http://"+host); status != want {
			t.Errorf("%s gives %d, want %d", host, status, want)
		}
	}
	if names, blocked := b.seen(&b.lookedUp), b.seen(&b.blocked); names != "" || blocked != "data.other.test:80" {
		t.Errorf("looked up %q and reported %q", names, blocked)
	}
}

func TestAHostThatIsDownIsNotReportedAsBlocked(t *testing.T) {
	b := newBench(t, Rules{Internet: true}, "")
	if status, body := get(t, b.client, "http://unknown.test"); status != http.StatusBadGateway || b.seen(&b.blocked) != "" {
		t.Errorf("got %d %q", status, body)
	}
}

func TestEventsArriveWhileTheAnswerIsOpen(t *testing.T) {
	b := newBench(t, Rules{Internet: true}, webServer(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "data:", r.Host, r.RequestURI)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	response, err := b.client.Get("http://public.test/a%2Fb?c;d")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "data: public.test /a%2Fb?c;d\n" {
		t.Errorf("got %q, %v", line, err)
	}
}

func TestCloseEndsTunnels(t *testing.T) {
	b := newBench(t, Rules{Internet: true}, webServer(t, sayRequest))
	conn := must[net.Conn](t)(b.tunnel(t, "public.test:443"))
	if err := errors.Join(b.proxy.Close(), conn.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestTheUsersOwnProxyIsHonoured(t *testing.T) {
	asked := make(chan string, 10)
	upstream := webServer(t, func(_ http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization")
	})
	b := newBench(t, Rules{Internet: true}, upstream, "http_proxy=http://me:pw@10.0.0.1:3128", "HTTPS_PROXY=me:pw@10.0.0.2:3128", "NO_PROXY=public.test")
	get(t, b.client, "http://unknown.test/")
	must[net.Conn](t)(b.tunnel(t, "unknown.test:443"))
	get(t, b.client, "http://public.test/")
	get(t, b.client, "http://loop.test/")
	get(t, b.client, "http://mixed.test/")
	for _, want := range []string{"GET http://unknown.test/ Basic bWU6cHc=", "CONNECT unknown.test:443 Basic bWU6cHc=", "GET / "} {
		if got := <-asked; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if dialled, blocked := b.seen(&b.dialled), b.seen(&b.blocked); dialled != "10.0.0.1:3128 10.0.0.2:3128 203.0.113.1:80" || blocked != "localhost:80 mixed.test:80" {
		t.Errorf("dialled %q and blocked %q", dialled, blocked)
	}
}

func TestServeTCP(t *testing.T) {
	listed, other := webServer(t, sayRequest), webServer(t, sayRequest)
	port, proxy, err := ServeTCP(Rules{Hosts: []string{listed}}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer proxy.Close()
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(must[*url.URL](t)(url.Parse(getenv(Env(port), "http_proxy"))))}}
	for server, want := range map[string]int{listed: 200, other: 403} {
		if status, body := get(t, client, "http://"+server); status != want {
			t.Errorf("got %d %q, want %d", status, body, want)
		}
	}
}

func TestTheRelayLeadsToTheProxyAndToListedPorts(t *testing.T) {
	socket, database, web := socketPath(t), greeter(t), webServer(t, sayRequest)
	hosts := []string{database, strings.Replace(database, "127.0.0.1", "localhost", 1), web, "public.test:443"}
	defer must[io.Closer](t)(Serve(socket, Rules{Hosts: hosts}, nil, nil)).Close()
	// The test has no namespace of its own, so the ports inside are others than those asked for.
	inside := map[string]string{}
	env := must[[]string](t)(relay(socket, hosts, func(network, address string) (net.Listener, error) {
		if strings.HasPrefix(address, "[") || inside[address] != "" {
			return nil, errors.New("cannot listen")
		}
		listener := must[net.Listener](t)(net.Listen(network, "127.0.0.1:0"))
		t.Cleanup(func() { listener.Close() })
		inside[address] = listener.Addr().String()
		return listener, nil
	}))
	conn := must[net.Conn](t)(net.Dial("tcp", inside[database]))
	defer conn.Close()
	converse(t, conn)

	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(must[*url.URL](t)(url.Parse(getenv(env, "HTTPS_PROXY"))))}}
	if _, body := get(t, client, "http://"+web+"/x"); body != web+" /x" || len(inside) != 3 || !strings.Contains(getenv(env, "no_proxy"), "127.0.0.1") {
		t.Errorf("got %q, with listeners %v and %q", body, inside, env)
	}
}
