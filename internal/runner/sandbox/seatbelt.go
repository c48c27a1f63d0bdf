package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/runner/sandbox/egress"
)

// seatbelt is the sandbox of macOS. It has no mounts and no network of its own, only rules.
type seatbelt struct{}

func (seatbelt) base() (v view) {
	v.add(readable, "/usr", "/bin", "/sbin", "/etc", "/opt", "/nix/store", "/System", "/Library", "/Applications",
		"/private/var/db/timezone", "/private/var/db/dyld", "/private/var/db/xcode_select_link", "/private/var/select")
	v.add(hidden, "/System/Volumes/Data", "/Library/Keychains", "/Users", "/tmp")
	return v
}

func (seatbelt) canLayer(view) bool { return false }

func (seatbelt) confine(c Config, v view, step Step) (Command, error) {
	temp := filepath.Join(c.Temp, "tmp")
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return Command{}, err
	}
	v.add(writable, temp)
	var sockets []string
	for _, path := range slices.Concat([]string{c.Temp}, c.Read, c.Write) {
		if info, err := os.Stat(path); err == nil && (path == c.Temp || info.Mode().Type() == os.ModeSocket) {
			resolved, _, _ := v.resolve(path)
			sockets = append(sockets, resolved)
		}
	}
	port, proxy, err := egress.ServeTCP(step.Network, step.ProxyEnv, step.Blocked)
	if err != nil {
		return Command{}, err
	}
	profile := seatbeltProfile(v, sockets, append(egress.LoopbackPorts(step.Network.Hosts), strconv.Itoa(port)))
	return Command{
		Argv:   append([]string{"/usr/bin/sandbox-exec", "-p", profile}, step.Argv...),
		Env:    slices.Concat(step.Env, egress.Env(port), []string{"TMPDIR=" + temp, "CLAUDE_CODE_TMPDIR=" + temp}),
		Closer: proxy,
	}, nil
}

func (seatbelt) remedy(string) string {
	return "Seatbelt does not nest, so start reviewloop outside any other sandbox"
}

// seatbeltBase leaves out the keychain, the pasteboard, Apple events and the sysctl that shows other processes' environments.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "vm.") (sysctl-name-prefix "sysctl.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.ipc.") (sysctl-name-prefix "kern.proc.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64" "kern.version"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.system.notification_center" "com.apple.system.logger" "com.apple.logd" "com.apple.bsd.dirhelper" "com.apple.trustd.agent"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow file-read-metadata)
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
`

// seatbeltProfile allows the view, the Unix sockets at or below some paths, and some loopback ports. The last rule that matches decides.
func seatbeltProfile(v view, sockets, ports []string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	profile := seatbeltBase
	for _, m := range v.ordered() {
		filter := ` (subpath "` + quote(m.path) + `"))` + "\n"
		switch m.access {
		case writable:
			profile += "(allow file-read* file-write*" + filter
		case readable:
			profile += "(allow file-read*" + filter + "(deny file-write*" + filter
		default:
			profile += "(deny file-read-data file-read-xattr file-write*" + filter
		}
	}
	for _, path := range sockets {
		profile += `(allow network-bind network-outbound (subpath "` + quote(path) + `"))` + "\n"
	}
	for _, port := range ports {
		profile += `(allow network-outbound (remote ip "localhost:` + port + `"))` + "\n"
	}
	return profile
}
