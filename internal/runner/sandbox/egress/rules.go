// Package egress is a sandbox's only way to the network: a proxy outside it that
// judges each connection, and a relay inside it that leads there.
package egress

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Rules says what a sandbox may reach.
type Rules struct {
	// Hosts is spelt as policy.Sandbox has it.
	Hosts []string
	// Internet allows every public address that is not this machine's own.
	Internet bool
}

// PolicyLine words the setting that would allow what was blocked.
func PolicyLine(hostPorts ...string) string {
	quoted := make([]string, len(hostPorts))
	for i, hostPort := range hostPorts {
		quoted[i] = strconv.Quote(hostPort)
	}
	return "agent.sandbox.hosts: [" + strings.Join(quoted, ", ") + "]"
}

const localhost = "localhost"

var (
	localhostAddresses = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}
	// sharedRange is private in all but name: carriers and VPNs use it.
	sharedRange = netip.MustParsePrefix("100.64.0.0/10")
	// validName ends in a word, since some resolvers read 127.1 as an address.
	validName = regexp.MustCompile(`^([\w-]{1,63}\.)*[a-z][\w-]{0,62}$`)
)

// target is a host and port in their one spelling. In an entry of Rules.Hosts, the port may be empty.
type target struct{ host, port string }

func (t target) String() string { return net.JoinHostPort(t.host, t.port) }

func newTarget(host, port string) target {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		address = address.Unmap().WithZone("")
		if host = address.String(); slices.Contains(localhostAddresses, address) {
			host = localhost
		}
	}
	return target{host, strings.TrimLeft(port, "0")}
}

func parseEntry(entry string) target {
	if host, port, err := net.SplitHostPort(entry); err == nil {
		return newTarget(host, port)
	}
	return newTarget(entry, "")
}

// check makes sure that a job's request names a server, and so is safe to put in a log.
func (t target) check() error {
	const longestName = 253
	_, badPort := strconv.ParseUint(t.port, 10, 16)
	if badPort != nil || len(t.host) > longestName || (t.literal() == nil && !validName.MatchString(t.host)) {
		return fmt.Errorf("%.80q is not a host and port", t)
	}
	return nil
}

// literal returns the addresses of a host that needs no lookup.
func (t target) literal() []netip.Addr {
	if t.host == localhost || strings.HasSuffix(t.host, "."+localhost) {
		return localhostAddresses
	}
	if address, err := netip.ParseAddr(t.host); err == nil {
		return []netip.Addr{address}
	}
	return nil
}

func (t target) covers(other target) bool {
	domain, wild := strings.CutPrefix(t.host, "*")
	return (t.port == "" || t.port == other.port) && (t.host == other.host || (wild && strings.HasSuffix(other.host, domain)))
}

func (r Rules) lists(t target) bool {
	return slices.ContainsFunc(r.Hosts, func(entry string) bool { return parseEntry(entry).covers(t) })
}

// admits is asked before a name is looked up, since a lookup carries data out too.
func (r Rules) admits(t target) bool { return r.Internet || r.lists(t) }

// missing returns the entry that Hosts lacks for an admitted target to be dialled at an
// address, or "" if it lacks none. Own holds the addresses of this machine.
func (r Rules) missing(t target, address netip.Addr, own []netip.Addr) string {
	address = address.Unmap().WithZone("")
	dialled := newTarget(address.String(), t.port)
	switch {
	case r.lists(dialled):
		return ""
	case !address.IsGlobalUnicast() || slices.Contains(own, address):
		return dialled.String()
	case address.IsPrivate() || sharedRange.Contains(address):
		// A company's servers change their addresses, so the exact name and port will do.
		if !slices.ContainsFunc(r.Hosts, func(entry string) bool { return parseEntry(entry) == t }) {
			return t.String()
		}
	}
	return ""
}
