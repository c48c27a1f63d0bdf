package home

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWriteFileSetsTheModeAndLeavesNoDraft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "token")
	for _, mode := range []os.FileMode{0o644, 0o600} {
		if err := WriteFile(path, []byte(mode.String()), mode); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode() != mode {
			t.Errorf("want mode %v, got %v, %v", mode, info, err)
		}
		if text, _ := os.ReadFile(path); string(text) != mode.String() {
			t.Errorf("the file holds %q", text)
		}
	}
	if entries, _ := os.ReadDir(filepath.Dir(path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}
