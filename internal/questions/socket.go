package questions

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	// longestPath is what a socket's address holds on macOS. Linux allows a little more.
	longestPath = 103
	// A socket that does not fit in the home gets a folder of its own. TMPDIR may be long too.
	spareParent, sparePrefix = "/tmp", "reviewloop-socket-"
)

// resolve follows the link that stands in for a socket whose path would be too long.
func resolve(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return target
	}
	return path
}

// listen opens the socket in a folder that only the user can enter. The caller must be the home's only operator.
func listen(path string) (net.Listener, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(dir, 0o700), removeSocket(path)); err != nil {
		return nil, err
	}
	address := path
	if len(path) > longestPath {
		spare, err := os.MkdirTemp(spareParent, sparePrefix)
		if err != nil {
			return nil, err
		}
		address = filepath.Join(spare, filepath.Base(path))
		if err := os.Symlink(address, path); err != nil {
			return nil, errors.Join(err, os.Remove(spare))
		}
	}
	listener, err := net.Listen("unix", address)
	if err != nil {
		return nil, errors.Join(err, removeSocket(path))
	}
	if err := os.Chmod(address, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close(), removeSocket(path))
	}
	return listener, nil
}

// removeSocket removes what listen made, also for an operator that was killed.
func removeSocket(path string) error {
	address := resolve(path)
	if spare := filepath.Dir(address); strings.HasPrefix(spare, filepath.Join(spareParent, sparePrefix)) && checkPrivate(spare) == nil {
		_, _ = os.Remove(address), os.Remove(spare) // What is left there is in nobody's way.
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// checkPrivate refuses a folder in which someone else could have put a socket.
// After a reboot, anyone can take the name of one that was under /tmp.
func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a folder that only you can open; restart the operator, as this user", dir)
	}
	return nil
}
