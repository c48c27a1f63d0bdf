// Package setup tells the stories of a new user: init, doctor and the service.
package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }

func read(w *world.World, path string) string {
	w.T.Helper()
	data, err := os.ReadFile(path)
	w.Check(err)
	return string(data)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// program puts a script first on the world's PATH.
func program(w *world.World, name, script string) {
	w.T.Helper()
	path := w.WriteFile(filepath.Join("bin", name), "#!/bin/sh\n"+script+"\n")
	w.Check(os.Chmod(path, 0o700))
	w.Env = append(w.Env, "PATH="+filepath.Dir(path)+":"+os.Getenv("PATH"))
}
