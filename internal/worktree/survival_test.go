package worktree_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

const loader = `package app

import (
	"os"
)

func Load(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	return parse(f)
}

func Last(list []int) int {
	debug(list)
	return list[len(list)]
}

func Fits(n int) bool {
	return n < limit
}
`

// Scripts change files with `edit FILE SED-SCRIPT`, and commit with `save`.
const tools = `edit() { sed "$2" "$1" > edited; mv edited "$1"; }
save() { git add -A; git commit -q --allow-empty -m "${1:-Theirs}"; }
squash() { git reset -q --soft main; save Squashed; }
drop() { git reset -q --hard HEAD^; }
onMain() { git checkout -q main; eval "$1"; save Main; git checkout -q topic; }
`

const (
	closes    = "edit load.go '/return parse/i\\\n\tdefer f.Close()\n'"
	bounds    = `edit load.go 's/len(list)]/len(list)-1]/'`
	quiets    = `edit load.go /debug/d`
	shifts    = "onMain \"edit load.go '1i\\\\\n// Copyright.\n'\""
	readsFile = `edit load.go 's/f, err := os.Open/data, err := os.ReadFile/; /defer/d; s/parse(f)/parse(data)/'`
)

// pushedFix has the colleague push a fix to load.go.
func (w *world) pushedFix(script string) worktree.PushedFix {
	w.write(w.colleague, files{"load.go": loader})
	base := w.sh(w.colleague, tools+"save Loader; git branch -f main; git rev-parse HEAD")
	commit := w.moveBranch(script + "; save 'The fix'")
	w.must(w.RemoteHead(w.Context()))
	return worktree.PushedFix{Base: base, Commit: commit, Since: commit}
}

func (w *world) moveBranch(script string) string {
	return w.sh(w.colleague, tools+"{ "+script+"\n} >&2; test -z \"$(git status --porcelain)\" || save; git push -qf origin topic; git rev-parse HEAD")
}

func (w *world) survival(fix worktree.PushedFix) feedback.Survival {
	w.Helper()
	found, err := w.Survival(w.Context(), fix)
	w.ok(err)
	w.equal("head", found[0].Head, w.remoteHead())
	return found[0]
}

func TestWhatBecomesOfAFix(t *testing.T) {
	t.Parallel()
	type then = []string // The fix is checked after each.
	const present, replaced, gone = feedback.Present, feedback.Replaced, feedback.Gone
	for name, test := range map[string]struct {
		fix  string
		then then
		want feedback.Presence
	}{
		"other work":                     {closes, then{bounds}, present},
		"a squash":                       {closes, then{bounds + "; squash"}, present},
		"a rebase with shifted lines":    {closes, then{shifts + "; git rebase -q main"}, present},
		"a merge of the base":            {closes, then{shifts + "; git merge -q --no-edit main"}, present},
		"a rename":                       {closes, then{"git mv load.go read.go; edit read.go s/debug/trace/; squash"}, present},
		"a renamed new file":             {"seq 100 > new.txt", then{"git mv new.txt old.txt"}, present},
		"work on the fixed line":         {bounds, then{`edit load.go 's/list/values/g'; squash`}, present},
		"new indentation":                {closes, then{`edit load.go 's/^	/    /'; squash`}, present},
		"the line moves":                 {closes, then{"edit load.go '/defer/d; /if err/i\\\n\tdefer f.Close()\n'"}, present},
		"its function moves":             {closes, then{"sed -n 7,14p load.go >> app.txt; edit load.go 7,14d; squash"}, present},
		"a rewrite":                      {closes, then{readsFile}, replaced},
		"a rewrite that drops an import": {closes + "; edit load.go '/\"os\"/i\\\n\t\"io\"\n'", then{readsFile + `; edit load.go '/"io"/d'`}, replaced},
		"a rewrite and a rebase":         {closes, then{readsFile + "; save; " + shifts + "; git rebase -q main"}, replaced},
		"a rewrite, and then a squash":   {closes, then{readsFile, "squash"}, replaced},
		"a squash, and then a rewrite":   {closes, then{"squash", readsFile}, replaced},
		"the file is deleted":            {bounds, then{"git rm -q load.go"}, replaced},

		"git revert":                   {closes, then{"git revert --no-edit HEAD"}, gone},
		"git revert, and more":         {closes, then{"git revert --no-edit HEAD; edit load.go s/parse/decode/"}, gone},
		"a revert by hand":             {bounds, then{`edit load.go 's/-1]/]/; s/debug/trace/'`}, gone},
		"a revert after a rename":      {closes, then{"git mv load.go read.go", "edit read.go /defer/d"}, gone},
		"a revert of one hunk":         {closes + "; " + bounds, then{"edit load.go /defer/d"}, gone},
		"a revert of one commit":       {closes + "; save First; " + bounds, then{"git revert --no-edit HEAD^"}, gone},
		"a deleted line is back":       {quiets, then{"git checkout main load.go; " + bounds}, gone},
		"a deleted file is back":       {"git rm -q load.go", then{"git checkout main load.go"}, gone},
		"a new file is deleted":        {"seq 100 > new.txt", then{"git rm -q new.txt"}, gone},
		"a mode is back":               {"chmod +x load.go", then{"chmod -x load.go"}, gone},
		"spacing is back":              {`edit load.go 's/^	/  /'`, then{"git checkout main load.go"}, gone},
		"a binary file":                {`printf '\0new' > load.go`, then{"drop"}, gone},
		"a reset":                      {bounds, then{"drop"}, gone},
		"a force-push":                 {closes, then{"drop; " + bounds}, gone},
		"one that edits the next line": {closes, then{"drop; edit load.go s/parse/decode/"}, gone},
		"one that edits the same line": {`edit load.go 's/n < limit/n <= limit/'`, then{"drop; edit load.go s/limit/most/"}, gone},
		"one after a rewrite":          {closes, then{readsFile, "drop; drop"}, gone},

		"it comes back":             {closes, then{"git tag fix; drop", "git reset -q --hard fix; squash"}, present},
		"work on the reverted code": {closes, then{"git revert --no-edit HEAD", "edit load.go s/parse/decode/"}, replaced},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			fix := w.pushedFix(test.fix)
			var found feedback.Survival
			for _, script := range test.then {
				w.moveBranch(script)
				found = w.survival(fix)
				fix.Since = found.Head
			}
			w.equal("files", len(found.Files), 1)
			for path, presence := range found.Files {
				w.equal(path, presence, test.want)
			}
		})
	}
}

func TestOnlyAFixsOwnChangesAreJudged(t *testing.T) {
	inBoth(t, func(w *world) {
		fix := w.pushedFix("echo 10 >> app.txt; save Pulled; echo note > docs/99.md; mkdir -p docs/ABC-1-title/reference; echo note > " + ticketDoc + "; " + closes)
		fix.Own = []string{fix.Commit}
		w.moveBranch("git checkout main app.txt load.go; git rm -q " + ticketDoc)
		w.equal("files", fmt.Sprint(w.survival(fix).Files), fmt.Sprint(map[string]feedback.Presence{"docs/99.md": feedback.Present, "load.go": feedback.Gone}))
		if w.UserDir != "" {
			w.equal("what --force-with-lease expects", w.git(w.UserDir, "rev-parse", "origin/topic"), fix.Commit)
		}
	})
}

func TestAFixOutlivesAForcePushButNotItsClone(t *testing.T) {
	w := newWorld(t)
	fix := w.pushedFix(closes)
	w.moveBranch("drop; " + bounds)
	w.must(w.RemoteHead(w.Context()))
	other := w.Tree
	other.Name = "run-2"
	w.must(other.Prepare(w.Context()))
	w.sh(w.GitDir(), "find objects -type f -exec touch -t 202001010000 {} +")
	w.ok(other.Remove(w.Context()))
	w.equal("after another run's objects were collected", w.survival(fix).Files["load.go"], feedback.Gone)

	w.ok(os.RemoveAll(w.Root))
	w.equal("unknown", w.survival(fix).Unknown, true)
}
