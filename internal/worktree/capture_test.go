package worktree_test

import (
	"strings"
	"testing"
)

func TestCaptureCommitsTheFixAndNeverOurFolder(t *testing.T) {
	inBoth(t, func(w *world) {
		base, commit := w.fix(`echo a > a.txt; git add -f a.txt .reviewloop; git commit -qm "The agent's words" --author 'Agent <agent@example.com>'
			echo b > 'b*.txt'; rm app.txt`)
		w.equal("files", w.touched(base, commit), "a.txt app.txt b*.txt "+ticketDoc)
		w.equal("log", w.git(w.Dir(), "log", "--format=%an: %s", base+".."), "Me: Address feedback\nAgent: The agent's words")
		w.equal("checkout", w.head()+w.dirt()+w.read(".reviewloop/operator-feedback.md"), commit+"## Feedback\n")
		w.ok(w.local().EndJob(w.Context()))
		w.equal("backup", w.git(w.Dir(), "rev-parse", backup+"d1"), commit)
		w.equal("repeated", w.must(w.capture(base)), commit)
	})
}

func TestCaptureKeepsTheAgentsCommitIDs(t *testing.T) {
	w := newWorld(t)
	base := w.start()
	theirs := w.agent("echo a > a.txt; git add -A; git commit -qm Fix; git rev-parse HEAD")
	w.equal("commit", w.must(w.capture(base)), theirs)
}

func TestCaptureFindsNoFix(t *testing.T) {
	t.Parallel()
	const pull = "git pull -q --no-rebase --no-edit; "
	for name, script := range map[string]string{
		"nothing":            "",
		"feedback only":      "git add -f .reviewloop docs; git commit -qm Docs",
		"empty commit":       "git commit -q --allow-empty -m Fixed",
		"change and revert":  "echo a > app.txt; git commit -qam A; git revert --no-edit HEAD",
		"pulled":             pull,
		"merged":             "git commit -q --allow-empty -m Fixed; " + pull,
		"pulled, and undone": pull + "echo a > theirs.txt; git commit -qam A; git revert --no-edit HEAD",
	} {
		t.Run(name, func(t *testing.T) {
			w := usersWorld(t)
			base := w.start()
			w.theyPush("echo theirs > theirs.txt")
			w.agent(script)
			w.equal("commit", w.must(w.capture(base)), "")
			w.equal("checkout", w.head()+w.dirt()+w.read(ticketDoc), base+"absent")
		})
	}
}

func TestTheUsersEarlierCommitsAreNotTheAgentsFix(t *testing.T) {
	w := usersWorld(t)
	w.agent("git checkout -qb side; echo side > side.txt; git add -A; git commit -qm Side; git checkout -q topic")
	base := w.start()
	w.agent("git merge -q side")
	w.equal("commit", w.must(w.capture(base)), "")
}

func TestPullingIsNoFixInOurWorktree(t *testing.T) {
	w := newWorld(t)
	base := w.start()
	w.theyPush("echo theirs > theirs.txt")
	w.agent("git commit -q --allow-empty -m Fixed; git pull -q --rebase")
	w.equal("commit", w.must(w.capture(base)), "")
	w.equal("checkout", w.head()+w.dirt(), base)
}

func TestResolvingAMergeIsAFix(t *testing.T) {
	w := newWorld(t)
	w.theyPush("echo topic > app.txt")
	w.theyPush("git checkout -q main; echo main > app.txt")
	base, commit := w.fix("git fetch -q; ! git merge origin/main; echo both > app.txt; git commit -qam Merge")
	w.ok(w.Push(t.Context(), commit, base))
	w.equal("pushed", w.git(w.remote, "show", "topic:app.txt"), "both")
}

func TestCaptureRefusesAndSaves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, reason string }{
		"amend":  {"git commit -q --amend -m Other", "rewrote history"},
		"switch": {"git checkout -qb other", "switched away"},
		"merge":  {"git pull -q --no-rebase --no-ff --no-commit", "merge half done"},
		"stash":  {"echo a > app.txt; git stash -q; echo b > app.txt; git commit -qam B; ! git stash pop", "conflicts unresolved"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			base := w.start()
			w.theyPush("echo theirs > theirs.txt")
			w.agent(c.script + "; echo precious > work.txt")
			w.fails(errOf(w.capture(base)), c.reason)
			w.equal("saved", w.show(backup+"d1:work.txt"), "precious")
			w.must(w.Rescue(t.Context(), "d1", base))
			w.equal("checkout", w.head()+w.dirt(), base)
		})
	}
}

var setupLines = []string{"make deps"}

func (w *world) needsSetup(lines ...string) bool {
	w.Helper()
	needs, err := w.local().NeedsSetup(w.Context(), lines)
	w.ok(err)
	return needs
}

func (w *world) setUp() {
	w.Helper()
	w.prepare()
	w.equal("needs setup", w.needsSetup(setupLines...), true)
	w.agent("mkdir -p deps; echo lib > deps/lib; echo env > .env; { echo setup; git show HEAD:app.txt; } > app.txt")
	w.ok(w.local().FinishSetup(w.Context(), setupLines))
}

func TestSetupIsNeverTheFix(t *testing.T) {
	w := newWorld(t)
	w.setUp()
	w.equal("other lines", w.needsSetup("make more"), true)
	base := w.start()
	w.agent("echo cache > deps/cache; git add -A; git commit -qm All")
	w.equal("commit", w.must(w.capture(base)), "")

	base, commit := w.fix("echo fix >> app.txt; git add -A; git commit -qm All")
	w.equal("files", w.touched(base, commit), "app.txt "+ticketDoc)
	w.equal("only the agent's line", w.show(commit+":app.txt"), w.show(base+":app.txt")+"\nfix")

	w.must(w.Rescue(t.Context(), "d1", base))
	w.theyPush("echo theirs > theirs.txt")
	w.prepare()
	w.equal("what setup made", w.dirt(), "M app.txt\n?? .env\n?? deps/")
	w.equal("needs setup", w.needsSetup(setupLines...), false)

	w.theyPush("echo theirs >> app.txt")
	w.setUp()
	w.agent("rm -r deps")
	w.setUp()
	base = w.start()
	w.agent("sed 's/setup/both/' app.txt > new; mv new app.txt")
	w.fails(errOf(w.capture(base)), `same lines of "app.txt"`)
}

func TestAFolderOfSetupsMayJoinTheBranch(t *testing.T) {
	w := newWorld(t)
	w.setUp()
	w.theyPush("mkdir deps; echo theirs > deps/tracked")
	base, commit := w.fix("echo fix > deps/new")
	w.equal("files", w.touched(base, commit), "deps/new "+ticketDoc)
}

func TestAFixRebasedByTheAgentIsStillItsFix(t *testing.T) {
	w := newWorld(t)
	base := w.start()
	theirs := w.theyPush("echo theirs > theirs.txt")
	w.agent("echo fix > fix.txt; git add -A; git commit -qm Fix; git pull -q --rebase " + w.URL + " topic")
	commit := w.must(w.capture(base))
	w.equal("replayed", w.must(w.Replay(t.Context(), base, commit, theirs)), commit)
}

func TestNoSetupInTheUsersCheckout(t *testing.T) {
	w := usersWorld(t)
	w.prepare()
	w.equal("needs setup", w.needsSetup(setupLines...), false)
}

func TestAFileThatIsNoLongerIgnoredIsNoFix(t *testing.T) {
	w := newWorld(t)
	w.prepare()
	w.agent("echo cache > build.log")
	w.theyPush("rm .gitignore")
	w.equal("commit", w.must(w.capture(w.start())), "")
}

func TestWriteFeedbackAppendsUnseen(t *testing.T) {
	inBoth(t, func(w *world) {
		w.prepare()
		for _, text := range []string{"one", "two\n"} {
			w.equal("ticket document", w.must(w.local().WriteFeedback(w.Context(), text, "")), "")
		}
		w.equal("file", w.read(".reviewloop/operator-feedback.md"), "one\n\ntwo\n")
		w.equal("status", w.dirt(), "")
	})
}

func TestTicketFolders(t *testing.T) {
	w := newWorld(t)
	w.prepare()
	w.agent(`mkdir -p t/ABC-12 t/a/b/ABC-1 t/y/abc-1-late t/x/Abc-1_first t/ABC-3 t/ABC-4/reference t/sub/ABC-6 t/ABC-7 ../outside
		touch t/ABC-1.md t/sub/.git; ln -s ../../outside t/ABC-2; ln -s ../../../outside t/ABC-3/reference
		ln -s ../../../.git t/ABC-4/reference/99-operator-feedback.md`)
	for glob, folder := range map[string]string{
		"t/**/ABC-1*": "t/x/Abc-1_first", "T/*/*/abc-1*": "t/a/b/ABC-1", "**/ABC-12*": "t/ABC-12", "./t/ABC-7/": "t/ABC-7",
		"t/**/ABC-2*": "", "t/**/ABC-3*": "", "t/**/ABC-4*": "", "t/**/ABC-5*": "", "t/**/ABC-6*": "", "../*": "", "/*": "", "t/[": "",
	} {
		want := ""
		if folder != "" {
			want = folder + "/reference/99-operator-feedback.md"
		}
		w.equal(glob, strings.Join(w.local().FeedbackFiles(glob)[1:], ""), want)
		w.equal(glob, w.must(w.local().WriteFeedback(t.Context(), "text", glob)), want)
		if want != "" {
			w.equal(want, w.read(want), "text\n")
		}
	}
	w.equal("outside", w.agent("ls ../outside"), "")
}

func TestABranchCannotRedirectFeedback(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"out of the worktree": "ln -s .. .reviewloop",
		"into .git":           "mkdir .reviewloop; ln -s ../.git/config .reviewloop/operator-feedback.md",
		"a file":              "touch .reviewloop",
		"tracked":             "mkdir .reviewloop; touch .reviewloop/operator-feedback.md",
	} {
		t.Run(name, func(t *testing.T) {
			w := usersWorld(t)
			w.theyPush(script)
			w.blocked(errOf(w.Prepare(t.Context())), ".reviewloop")
			w.blocked(errOf(w.local().WriteFeedback(t.Context(), "text", "")), ".reviewloop")
			w.equal("status", w.dirt(), "")
		})
	}
}
