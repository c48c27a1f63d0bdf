package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAnUpgradeKeepsACopyAndFailsWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "reviewloop.db")
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	format, _ := s.version(t.Context())
	if err := s.Put(t.Context(), "kept", true); err != nil {
		t.Fatal(err)
	}
	upgrade := func(statements string) error {
		files := fstest.MapFS{"migrations/00999_next.sql": {Data: []byte("-- +goose Up\n" + statements)}}
		names, _ := fs.Glob(migrations, "migrations/*")
		for _, name := range names {
			data, _ := migrations.ReadFile(name)
			files[name] = &fstest.MapFile{Data: data}
		}
		return s.migrate(t.Context(), files)
	}
	holds := func(s *Store) bool {
		var kept bool
		_, err := s.Get(t.Context(), "kept", &kept)
		return kept && err == nil
	}

	if err := upgrade("DELETE FROM memory; nonsense;"); err == nil || !holds(s) {
		t.Fatalf("a failed upgrade gave %v, and the value is kept: %v", err, holds(s))
	}
	if err := upgrade("DELETE FROM memory;"); err != nil || holds(s) {
		t.Fatalf("the upgrade gave %v", err)
	}
	copies, _ := filepath.Glob(path + ".format-*")
	if len(copies) != 1 {
		t.Fatalf("copies: %v", copies)
	}
	before, err := Open(t.Context(), copies[0])
	if err != nil {
		t.Fatal(err)
	}
	defer before.Close()
	if got, _ := before.version(t.Context()); got != format || !holds(before) {
		t.Errorf("the copy has format %d, and the value: %v", got, holds(before))
	}
}

func TestACopyReplacesNothingAndLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	damaged, precious := filepath.Join(dir, "damaged.db"), filepath.Join(dir, "precious")
	for _, path := range []string{damaged, precious} {
		if err := os.WriteFile(path, []byte(strings.Repeat("not a database", 99)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for to, says := range map[string]string{precious: "exists already", dir + "/copy.db": "is damaged", dir + "/none/copy.db": "choose a folder"} {
		if err := Copy(t.Context(), damaged, to); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("copying to %s gave %v", to, err)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 2 {
		t.Errorf("left %v", files)
	}
}
