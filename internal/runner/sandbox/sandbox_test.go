package sandbox

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestTheSeatbeltProfilePutsDeeperRulesLast(t *testing.T) {
	v := view{mounts: []mount{
		{path: `/Users/me/a "b"/.git`, access: readable}, {path: `/Users/me/a "b"`, access: writable},
		{path: "/usr", access: readable}, {path: "/Users/me", access: hidden},
	}}
	got, _ := strings.CutPrefix(seatbeltProfile(v, []string{"/private/tmp/job"}, []string{"5432"}), seatbeltBase)
	const want = `(deny file-read-data file-read-xattr file-write* (subpath "/Users/me"))
(allow file-read* file-write* (subpath "/Users/me/a \"b\""))
(allow file-read* (subpath "/Users/me/a \"b\"/.git"))
(deny file-write* (subpath "/Users/me/a \"b\"/.git"))
(allow file-read* (subpath "/usr"))
(deny file-write* (subpath "/usr"))
(allow network-bind network-outbound (subpath "/private/tmp/job"))
(allow network-outbound (remote ip "localhost:5432"))
`
	if got != want {
		t.Errorf("got:\n%s", got)
	}
	if !strings.HasPrefix(seatbeltBase, "(version 1)\n(deny default)\n") || strings.Count(seatbeltBase, "(") != strings.Count(seatbeltBase, ")") {
		t.Errorf("the base is malformed:\n%s", seatbeltBase)
	}
}

func TestALinkThatAJobCouldMakeIsNotFollowed(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	if err := os.Symlink("/etc", filepath.Join(dir, "bin")); err != nil {
		t.Fatal(err)
	}
	var v view
	v.add(writable, dir)
	v.add(readable, filepath.Join(dir, "bin"))
	if _, ok := v.offer(filepath.Join(dir, "bin")); ok || len(v.mounts) != 1 {
		t.Errorf("%+v", v)
	}
}

// fakeBubblewrap returns an environment in which bwrap is a script, and the file in which that counts its runs.
func fakeBubblewrap(t *testing.T, script string) (env []string, runs string) {
	if runtime.GOOS != "linux" {
		t.Skip("bubblewrap is for Linux")
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "bwrap"), []byte("#!/bin/sh\necho >>$0.runs\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return []string{"PATH=" + dir}, filepath.Join(dir, "bwrap.runs")
}

func TestTheProbeDistrustsASandboxThatConfinesNothing(t *testing.T) {
	env, _ := fakeBubblewrap(t, `until [ "$1" = sandbox-init ]; do shift; done; shift 2; exec "$@"`)
	if err := Probe(t.Context(), os.Args[0], env); err == nil || !strings.Contains(err.Error(), "cannot be trusted") {
		t.Errorf("got %v", err)
	}
}

func TestARefusalIsRememberedWithItsRemedy(t *testing.T) {
	const refusal = "bwrap: setting up uid map: Permission denied"
	env, runs := fakeBubblewrap(t, "echo '"+refusal+"' >&2; exit 1")
	for range 3 {
		if err := Check(os.Args[0], env); err == nil || !strings.Contains(err.Error(), refusal) || !strings.Contains(err.Error(), "namespaces") {
			t.Errorf("got %v", err)
		}
	}
	if count, _ := os.ReadFile(runs); len(count) != 1 {
		t.Errorf("it probed %d times", len(count))
	}
	if remedy := bubblewrapRemedy(refusal, true); !strings.Contains(remedy, "apparmor_parser") {
		t.Errorf("on Ubuntu: %s", remedy)
	}
}
