package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// validHost has a letter in its last label, since some resolvers read 127.1 as an address.
var validHost = regexp.MustCompile(`^(\*\.)?([\w-]{1,63}\.)*[a-z][\w-]{0,62}$`)

// sandboxHost gives an entry of agent.sandbox.hosts its one spelling.
func sandboxHost(text string) (string, error) {
	if strings.ContainsAny(text, "@?#") {
		return "", errors.New("must not hold a user, a password, a ? or a #; write only the host, like example.com or example.com:8443")
	}
	if _, err := netip.ParsePrefix(text); err == nil {
		return "", fmt.Errorf("%.60q is a range; list each address", text)
	}
	text = strings.ToLower(text)
	if !strings.Contains(text, "/") {
		return hostAndPort(text)
	}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	address, err := url.Parse(text)
	if err != nil {
		return "", errors.New("is not a host; write it like example.com or example.com:8443")
	}
	host, err := hostAndPort(address.Host)
	if err == nil && strings.Trim(address.Path, "/") != "" {
		return "", fmt.Errorf("has a path, but a host can only be allowed as a whole; write %q", host)
	}
	return host, err
}

func hostAndPort(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	hasPort := err == nil
	if !hasPort {
		host = strings.Trim(text, "[]")
	}
	host = strings.TrimSuffix(host, ".")
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.Unmap().String()
	} else if !validHost.MatchString(host) {
		return "", fmt.Errorf(`%.60q is not a host; write it like example.com, "*.example.com" or localhost:5432`, text)
	}
	if !hasPort {
		if isLoopback(host) {
			return "", fmt.Errorf("%s is this machine, whose servers are allowed one by one; add the port, as in localhost:5432", host)
		}
		return host, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", fmt.Errorf("%.60q has no valid port; write a number from 1 to 65535 after the colon", text)
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

func (r *reader) doubtSandbox(sandbox Sandbox, path string) {
	home, _ := os.UserHomeDir()
	for _, list := range []struct {
		key, harm string
		names     []string
	}{
		{".read", "read your keys and tokens", sandbox.Read},
		{".write", "change what you later run outside it", sandbox.Write},
	} {
		for _, name := range list.names {
			toHome, err := filepath.Rel(name, home)
			r.doubt(name == "/" || (err == nil && filepath.IsLocal(toHome)), path+list.key,
				name+" undoes the sandbox, since a job can then "+list.harm+"; list only the folders that it needs")
			_, err = os.Stat(name)
			r.doubt(err != nil, path+list.key, "there is nothing at "+name+"; create it, or correct the path")
		}
	}
}
