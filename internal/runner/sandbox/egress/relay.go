package egress

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

// Relay runs inside the sandbox's network namespace, for as long as its process does. It leads a loopback
// port to the proxy's socket, and each listed loopback port to the same port outside, for clients that know
// no proxy. It returns the variables to lay over the command's environment.
func Relay(socket string, hosts []string) (env []string, err error) {
	return relay(socket, hosts, net.Listen)
}

func relay(socket string, hosts []string, listen func(network, address string) (net.Listener, error)) ([]string, error) {
	toProxy := func() (net.Conn, error) { return net.Dial("unix", socket) }
	// These come first, so that the proxy's port cannot take one of them.
	for _, t := range onLoopback(hosts) {
		for i, address := range t.literal() {
			listener, err := listen("tcp", net.JoinHostPort(address.String(), t.port))
			if err != nil && i > 0 { // The machine may have no IPv6.
				continue
			}
			if err != nil {
				return nil, fmt.Errorf("cannot offer %s inside the sandbox (%w); move the server to a port from 1024 up, or take it out of agent.sandbox.hosts", t, err)
			}
			go lead(listener, func() (net.Conn, error) {
				conn, err := toProxy()
				if err != nil {
					return nil, err
				}
				return connect(conn, t, nil)
			})
		}
	}
	listener, err := listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the sandbox's relay: %w", err)
	}
	go lead(listener, toProxy)
	return Env(portOf(listener)), nil
}

// lead joins each connection to a new one from open.
func lead(listener net.Listener, open func() (net.Conn, error)) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if server, err := open(); err == nil {
				splice(client, server)
			}
		}()
	}
}

func onLoopback(hosts []string) (targets []target) {
	for _, entry := range hosts {
		t := parseEntry(entry)
		addresses := t.literal()
		if addresses == nil || !addresses[0].IsLoopback() || t.port == "" {
			continue
		}
		if t = newTarget(addresses[0].String(), t.port); !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets
}

// LoopbackPorts returns the listed ports of this machine, which clients dial without the proxy.
func LoopbackPorts(hosts []string) (ports []string) {
	for _, t := range onLoopback(hosts) {
		ports = append(ports, t.port)
	}
	return ports
}

// Env returns the variables that send a command to the proxy on a port of 127.0.0.1.
// Loopback is left out, so that a test reaches the servers that it starts.
func Env(port int) []string {
	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	env := []string{"NODE_USE_ENV_PROXY=1"}
	for _, pair := range []string{"HTTP_PROXY=" + address, "HTTPS_PROXY=" + address, "ALL_PROXY=" + address, "NO_PROXY=localhost,127.0.0.1,::1"} {
		env = append(env, pair, strings.ToLower(pair))
	}
	return env
}
