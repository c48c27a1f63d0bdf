package worktree_test

import (
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

func (w *world) changedFiles(base, commit string) []worktree.ChangedFile {
	w.Helper()
	fix, err := w.ReadFix(w.Context(), base, commit, worktree.Upstream{}, safetext.NewScanner())
	w.ok(err)
	return fix.Files
}

func TestAFixIsReadFileByFile(t *testing.T) {
	type changed = []worktree.ChangedFile
	const save = "; git add -A; git commit -qm Step; "
	for name, c := range map[string]struct {
		script string
		want   changed
	}{
		"one line":          {"echo ten >> app.txt", changed{{Path: "app.txt", Added: 1, Bytes: 4}}},
		"removed":           {"rm app.txt", changed{{Path: "app.txt", Deleted: 9, Removed: true}}},
		"emptied":           {": > app.txt", changed{{Path: "app.txt", Deleted: 9, Removed: true}}},
		"a mode":            {"chmod +x app.txt", changed{{Path: "app.txt"}}},
		"new and empty":     {"touch é", changed{{Path: "é", New: true}}},
		"binary":            {`printf 'a\0\nb\n' > a`, changed{{Path: "a", Bytes: 5, Binary: true, New: true}}},
		"said to be binary": {"echo '* binary' > .gitattributes", changed{{Path: ".gitattributes", Added: 1, Bytes: 9, New: true}}},
		"renamed twice":     {"echo ten >> app.txt" + save + "mv app.txt b" + save + "mv b 'a c'", changed{{Path: "a c", From: "app.txt", Added: 1, Bytes: 4}}},
		"renamed and back":  {"mv app.txt b" + save + "mv b app.txt; touch c", changed{{Path: "c", New: true}}},
		"renamed, removed":  {"mv app.txt b" + save + "rm b", changed{{Path: "app.txt", Removed: true}}},
		"added, removed":    {"seq 3 > a" + save + "rm a; touch c", changed{{Path: "a", Bytes: 6, Undone: true}, {Path: "c", New: true}}},
		"not UTF-8":         {`echo > "$(printf 'a\377\tb')"`, changed{{Path: "a\xff\tb", Added: 1, Bytes: 1, New: true}}},
		"moved into a ticket document": {
			"mkdir reference; mv app.txt reference/99-operator-feedback.md", changed{{Path: "app.txt", Removed: true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "not UTF-8" && runtime.GOOS == "darwin" {
				t.Skip("the file system refuses such a name")
			}
			w := newWorld(t)
			if diff := cmp.Diff(c.want, w.changedFiles(w.fix(c.script))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReadingAFixNeedsNoTemporaryFolder(t *testing.T) {
	w := newWorld(struct{ testing.TB }{t}) // Not in parallel, since it sets a variable.
	base, commit := w.fix("echo > a")
	t.Setenv("TMPDIR", w.home+"/missing")
	w.equal("files", len(w.changedFiles(base, commit)), 1)
}

func TestAFixIsReadInAShallowCheckoutOfTheUsers(t *testing.T) {
	w := newWorld(t)
	w.theyPush("echo > theirs")
	w.UserDir = w.home + "/mine"
	w.git(w.home, "clone", "-q", "--depth=1", "--template=", w.URL, w.UserDir)
	w.equal("files", len(w.changedFiles(w.fix("echo > a; echo > b"))), 2)
}

func TestAFixIsReadInARepositoryOfSHA256(t *testing.T) {
	w := newWorld(t)
	w.UserDir = w.home + "/mine"
	w.git(w.home, "init", "-q", "--object-format=sha256", w.UserDir)
	base := w.agent("echo a > a; git add a; git commit -qm One; git rev-parse HEAD")
	commit := w.agent(": > a; git commit -qam Two; git rev-parse HEAD")
	w.equal("the file", w.changedFiles(base, commit)[0], worktree.ChangedFile{Path: "a", Deleted: 1, Removed: true})
}
