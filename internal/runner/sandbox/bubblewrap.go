package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner/sandbox/egress"
)

// InitCommand is the hidden command of reviewloop that calls Init with its arguments.
const InitCommand = "sandbox-init"

// bubblewrap is the path of bwrap.
type bubblewrap string

func findBubblewrap(env home.Env) (system, error) {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, "bwrap")); err == nil && filepath.IsAbs(path) {
			return bubblewrap(path), nil
		}
	}
	return nil, errors.New("bwrap is not on PATH: install bubblewrap, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`")
}

func (bubblewrap) base() (v view) {
	v.add(readable, "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/sys", "/nix/store", "/gnu/store", "/snap", "/var/lib/ca-certificates")
	v.add(temporary, "/tmp", "/var/tmp")
	v.add(hidden, "/run", "/home")
	return v
}

// canLayer fails where bwrap was built without overlays, and where the kernel or a file system refuses them.
func (b bubblewrap) canLayer(v view) bool {
	return makeLayers(v) == nil && exec.Command(string(b), append(bubblewrapArgs(v), "/bin/sh", "-c", ":")...).Run() == nil
}

func makeLayers(v view) (err error) {
	for _, m := range v.mounts {
		if m.access == layered {
			err = errors.Join(err, os.MkdirAll(filepath.Join(m.layer, "upper"), 0o700), os.MkdirAll(filepath.Join(m.layer, "work"), 0o700))
		}
	}
	return err
}

func (b bubblewrap) confine(c Config, v view, step Step) (Command, error) {
	inside := initOrder{Proxy: filepath.Join(c.Temp, "proxy.sock"), Hosts: step.Network.Hosts}
	order, err := json.Marshal(inside)
	accounts, accountsErr := ownAccount(c, v)
	if err := errors.Join(err, accountsErr, makeLayers(v)); err != nil {
		return Command{}, err
	}
	maskSockets(&v, c.Temp)
	proxy, err := egress.Serve(inside.Proxy, step.Network, step.ProxyEnv, step.Blocked)
	if err != nil {
		return Command{}, err
	}
	argv := slices.Concat([]string{string(b)}, bubblewrapArgs(v), accounts, []string{"--chdir", c.Worktree, c.Executable, InitCommand, string(order)}, step.Argv)
	return Command{Argv: argv, Env: append(step.Env, "TMPDIR=/tmp"), Closer: proxy}, nil
}

// userInside is the job's user id. As root, programs would expect powers that they do not have.
func userInside() (uid, gid int) {
	const ordinary = 1000
	if os.Geteuid() == 0 {
		return ordinary, ordinary
	}
	return os.Getuid(), os.Getgid()
}

// ownAccount returns the arguments for an /etc/passwd in which the job's user has the run's home.
// Java and others look there and not at HOME, and the user's own entry may be in a directory service that is out of reach.
func ownAccount(c Config, v view) ([]string, error) {
	passwd, _, found := v.resolve("/etc/passwd")
	if !found || !v.shows(passwd) {
		return nil, nil
	}
	others, err := os.ReadFile(passwd)
	if err != nil {
		return nil, err
	}
	uid, gid := userInside()
	name := cmp.Or(c.Env.Get("USER"), "reviewloop")
	if os.Geteuid() == 0 {
		name = "reviewloop"
	}
	path := filepath.Join(c.Temp, "passwd")
	// The first entry for an id or a name wins.
	return []string{"--ro-bind", path, passwd}, os.WriteFile(path, fmt.Appendf(nil, "%s:x:%d:%d::%s:/bin/sh\n%s", name, uid, gid, c.home(), others), 0o600)
}

// maskSockets covers the sockets in readable folders, which would take connections all the same. One that is listed itself stays.
func maskSockets(v *view, ours string) {
	table, _ := os.ReadFile("/proc/net/unix") // Without /proc, bwrap does not start either.
	for line := range strings.Lines(string(table)) {
		_, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !named || within("/"+path, ours) {
			continue
		}
		resolved, err := filepath.EvalSymlinks("/" + path)
		if err != nil || v.at(resolved) != readable || slices.ContainsFunc(v.mounts, func(m mount) bool { return m.path == resolved }) {
			continue
		}
		if info, err := os.Stat(resolved); err == nil && info.Mode().Type() == fs.ModeSocket {
			v.mounts = append(v.mounts, mount{path: resolved, access: masked})
		}
	}
}

// bubblewrapArgs has no --die-with-parent, which would kill a command that is given time to end. The supervisor signals each process.
func bubblewrapArgs(v view) []string {
	uid, gid := userInside()
	args := []string{"--unshare-all", "--unshare-user", "--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(gid), "--cap-drop", "ALL", "--new-session"}
	var made view
	sealed := []string{"/"}
	for _, m := range v.ordered() {
		switch m.access {
		case hidden:
			if made.at(m.path) == hidden {
				continue
			}
			args, sealed = append(args, "--tmpfs", m.path), append(sealed, m.path)
		case temporary:
			args = append(args, "--tmpfs", m.path)
		case readable:
			if made.at(m.path) == readable {
				continue
			}
			args = append(args, "--ro-bind", m.path, m.path)
		case writable:
			args = append(args, "--bind", m.path, m.path)
		case layered:
			args = append(args, "--overlay-src", m.path, "--overlay", filepath.Join(m.layer, "upper"), filepath.Join(m.layer, "work"), m.path)
		case masked:
			args = append(args, "--ro-bind", os.DevNull, m.path)
		}
		made.mounts = append(made.mounts, m)
	}
	for _, l := range v.links {
		if !v.shows(l.path) {
			args = append(args, "--symlink", l.target, l.path)
		}
	}
	args = append(args, "--dev", "/dev", "--proc", "/proc")
	for _, path := range sealed { // A write must fail, and not vanish.
		args = append(args, "--remount-ro", path)
	}
	return args
}

func (bubblewrap) remedy(output string) string {
	restricted, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") // Only Ubuntu has it.
	return bubblewrapRemedy(output, strings.TrimSpace(string(restricted)) == "1")
}

func bubblewrapRemedy(output string, appArmor bool) string {
	switch {
	case !strings.Contains(output, "bwrap:"):
		return "run `reviewloop doctor` again after an upgrade of reviewloop and bubblewrap"
	case appArmor:
		return "AppArmor keeps bwrap from making namespaces, as on Ubuntu 24.04; allow it with `sudo apt install apparmor-profiles && " +
			"sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
	}
	return "bubblewrap needs unprivileged user namespaces: allow them in the container's settings, or with the sysctl user.max_user_namespaces"
}

type initOrder struct {
	Proxy string   `json:"proxy"`
	Hosts []string `json:"hosts,omitempty"`
}

// Init is the first program inside bubblewrap. It connects the private network to the proxy, runs a command and returns its exit code.
func Init(order string, argv []string) int {
	const cannotRun, bySignal = 126, 128
	// The command gets its own SIGTERM, and keeps the network while it winds up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	var o initOrder
	var proxyEnv []string
	err := json.Unmarshal([]byte(order), &o)
	if err == nil {
		proxyEnv, err = egress.Relay(o.Proxy, o.Hosts)
	}
	if err == nil {
		cmd.Env = append(os.Environ(), proxyEnv...)
		err = cmd.Run()
	}
	if cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "reviewloop: in the sandbox:", err)
		return cannotRun
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return bySignal + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}
