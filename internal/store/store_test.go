package store_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

func TestReopeningAndCopyingKeepEverythingPrivately(t *testing.T) {
	path := newPath(t)
	first := open(t, path)
	key := keep(t, first, reading(1, noon, "Add a test."))
	must(t, first.Put(t.Context(), "cursor", "etag"))
	must(t, store.Copy(t.Context(), path, path+".copy"))

	files, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	equal(t, "database, log, index, lock and copy", len(files), 5)
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		equal(t, file.Name(), info.Mode().Perm(), os.FileMode(0o600))
	}
	must(t, first.Close())

	for _, again := range []*store.Store{open(t, path), open(t, path+".copy")} {
		equal(t, "items", bodies(stateOf(t, again, key)), []string{"Add a test."})
		var cursor string
		_, err := again.Get(t.Context(), "cursor", &cursor)
		must(t, err)
		equal(t, "value", cursor, "etag")
	}
}

func TestAnUnusableDatabaseIsRefusedAndUntouched(t *testing.T) {
	rewrite := func(change func([]byte) []byte) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			content, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, change(content), 0o600))
		}
	}
	for name, test := range map[string]struct {
		spoil func(t *testing.T, path string)
		says  string
	}{
		"newer": {func(t *testing.T, path string) {
			execSQL(t, path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
		}, "upgrade reviewloop"},
		"overwritten": {rewrite(func([]byte) []byte { return bytes.Repeat([]byte("no database "), 500) }), "damaged"},
		"emptied":     {rewrite(func([]byte) []byte { return nil }), "damaged"},
		"cut short":   {rewrite(func(content []byte) []byte { return content[:len(content)/2] }), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "state.db")
			must(t, open(t, path).Close())
			test.spoil(t, path)
			before, err := os.ReadFile(path)
			must(t, err)
			_, err = store.Open(t.Context(), path)
			wantError(t, err, path, test.says)
			after, err := os.ReadFile(path)
			must(t, err)
			equal(t, "untouched", bytes.Equal(before, after), true)
		})
	}
}

func TestNothingIsWrittenOnceABadPageIsFound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	s := open(t, path)
	must(t, s.Put(t.Context(), "long", strings.Repeat("filler ", 10_000)))
	must(t, s.Check(t.Context()))
	must(t, s.Close())
	content, err := os.ReadFile(path)
	must(t, err)
	const page = 4096
	clear(content[len(content)-4*page:][:page])
	must(t, os.WriteFile(path, content, 0o600))

	s = open(t, path)
	wantError(t, s.Check(t.Context()), path, "damaged")
	wantError(t, s.Put(t.Context(), "short", 1), path, "damaged")
}

func TestProcessesThatOpenAndWriteAtOnceLoseNothing(t *testing.T) {
	const processes, writes = 4, 5
	path, snapshot := newPath(t), reading(1, noon, "Add a test.")
	var group sync.WaitGroup
	for range processes {
		group.Go(func() {
			s, err := store.Open(t.Context(), path)
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			for range writes {
				if err := s.Upsert(t.Context(), snapshot, func(state *feedback.State) error {
					state.Merge(snapshot, feedback.Intake{Limit: 1}, noon)
					state.Items[0].Attempts++
					return nil
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	states, err := open(t, path).Watched(t.Context())
	must(t, err)
	equal(t, "runs, items and writes", []int{len(states), len(states[0].Items), states[0].Items[0].Attempts}, []int{1, 1, processes * writes})
}
