package extension

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyThePairingHasTheTokenAndAllIsPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "extension")
	for _, token := range []string{"first-dummy", "second-dummy"} {
		check(t, Write(dir, Pairing{GitHub: "https://git.example", Operator: "http://127.0.0.1:4000", Token: token}))
	}
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		info, err := entry.Info()
		check(t, err)
		if info.Mode().Perm() != 0o600 || strings.Contains(string(text), "second-dummy") != (entry.Name() == "pairing.json") {
			t.Errorf("%s has mode %v and holds:\n%s", entry.Name(), info.Mode(), text)
		}
	}
	manifest, err := os.ReadFile(filepath.Join(dir, "manifest.json"))
	check(t, err)
	for part, want := range map[string]int{`://`: 2, `"https://git.example/*"`: 1, `"http://127.0.0.1:4000/*"`: 1, `"permissions"`: 0, "web_accessible": 0} {
		if got := strings.Count(string(manifest), part); got != want {
			t.Errorf("%s is %d times in:\n%s", part, got, manifest)
		}
	}
}

func TestAnotherFolderIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	theirs := filepath.Join(dir, "manifest.json")
	check(t, os.WriteFile(theirs, []byte("theirs"), 0o600))
	for _, target := range []string{dir, theirs} {
		if err := Write(target, Pairing{}); err == nil || !strings.Contains(err.Error(), "new or empty") {
			t.Errorf("%s: %v", target, err)
		}
	}
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(theirs); string(text) != "theirs" || len(entries) != 1 {
		t.Errorf("the folder now has %v, and the file %q", entries, text)
	}
}
