package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
	socks "golang.org/x/net/proxy"
)

const (
	dialTimeout = 10 * time.Second
	// proxiedLookupTimeout is short because a network with a proxy may not answer lookups at all.
	proxiedLookupTimeout = 2 * time.Second
)

// network is the proxy's I/O.
type network struct {
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	own    func() ([]netip.Addr, error)
}

func realNetwork() network {
	return network{lookup: net.DefaultResolver.LookupNetIP, dial: (&net.Dialer{Timeout: dialTimeout}).DialContext, own: ownAddresses}
}

func ownAddresses() (own []netip.Addr, err error) {
	all, err := net.InterfaceAddrs()
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own, err
}

// refusal is the entry of Rules.Hosts that a connection lacks.
type refusal string

func (r refusal) Error() string {
	return "the sandbox blocked " + string(r) + "; to allow it, add this to the policy: " + PolicyLine(string(r))
}

// route is an allowed way to a target: through the user's own proxy, or else to one of the addresses.
type route struct {
	target    target
	upstream  *url.URL
	addresses []netip.Addr
}

// router finds and dials routes.
type router struct {
	network
	rules    Rules
	upstream func(*url.URL) (*url.URL, error)
}

func newRouter(rules Rules, env []string, n network) router {
	get := func(name string) string { return cmp.Or(getenv(env, name), getenv(env, strings.ToLower(name))) }
	config := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	return router{network: n, rules: rules, upstream: config.ProxyFunc()}
}

// getenv takes the last setting, as a started program would.
func getenv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// find looks a name up once, so that the addresses that it judges are those that get dialled.
func (r router) find(ctx context.Context, scheme string, t target) (route, error) {
	if !r.rules.admits(t) {
		return route{}, refusal(t.String())
	}
	upstream, err := r.upstream(&url.URL{Scheme: scheme, Host: t.String()})
	if err != nil {
		return route{}, err
	}
	own, err := r.own()
	if err != nil {
		return route{}, err
	}
	addresses := t.literal()
	if addresses == nil {
		if upstream != nil {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, proxiedLookupTimeout)
			defer cancel()
		}
		// The user's proxy may know a name that this machine does not.
		if addresses, err = r.lookup(ctx, "ip", t.host); err != nil && upstream == nil {
			return route{}, err
		}
	}
	found, lacking := route{target: t, upstream: upstream}, ""
	for _, address := range addresses {
		if entry := r.rules.missing(t, address, own); entry != "" {
			lacking = cmp.Or(lacking, entry)
		} else {
			found.addresses = append(found.addresses, address.Unmap())
		}
	}
	// The user's proxy could choose any of the addresses.
	if lacking != "" && (upstream != nil || found.addresses == nil) {
		return route{}, refusal(lacking)
	}
	return found, nil
}

// open returns a connection to the route's target.
func (r router) open(ctx context.Context, way route) (conn net.Conn, err error) {
	if way.upstream != nil {
		return r.openThrough(ctx, way.upstream, way.target)
	}
	err = errors.New("it has no address")
	for _, address := range way.addresses {
		if conn, err = r.dial(ctx, "tcp", net.JoinHostPort(address.String(), way.target.port)); err == nil {
			break
		}
	}
	return conn, err
}

func (r router) openThrough(ctx context.Context, upstream *url.URL, t target) (net.Conn, error) {
	if strings.HasPrefix(upstream.Scheme, "socks") {
		dialer, err := socks.FromURL(upstream, dialFunc(func(network, address string) (net.Conn, error) { return r.dial(ctx, network, address) }))
		if err != nil {
			return nil, err
		}
		return dialer.Dial("tcp", t.String())
	}
	conn, err := r.dial(ctx, "tcp", targetOf(upstream).String())
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	return connect(conn, t, upstream.User)
}

type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }

func targetOf(address *url.URL) target {
	return newTarget(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
}

// connect asks the proxy at the other end of conn for a tunnel. It closes conn if it gets none.
func connect(conn net.Conn, t target, user *url.Userinfo) (_ net.Conn, err error) {
	defer func() {
		if err != nil {
			conn.Close()
		}
	}()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.String()}, Host: t.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := errors.Join(conn.SetDeadline(time.Now().Add(time.Minute)), request.Write(conn)); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the proxy at %s answered %d", conn.RemoteAddr(), response.StatusCode)
	}
	return bufferedConn{conn, reader}, conn.SetDeadline(time.Time{})
}
