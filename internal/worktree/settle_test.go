package worktree_test

import (
	"os"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

func (w *world) contains(head, commit string) bool {
	w.Helper()
	has, err := w.Contains(w.Context(), head, commit)
	w.ok(err)
	return has
}

func TestPushMovesOneBranch(t *testing.T) {
	inBoth(t, func(w *world) {
		w.git(w.home, "config", "--global", "push.followTags", "true")
		base, commit := w.fix("echo fix > fix.txt")
		w.agent("git tag -am Tag v1")
		w.equal("before", w.contains(w.must(w.RemoteHead(w.Context())), commit), false)
		w.ok(w.Push(w.Context(), commit, base))
		w.equal("upstream", w.agent("git rev-parse @{upstream}"), commit)
		w.ok(w.Push(w.Context(), commit, base))
		w.equal("refs", w.git(w.remote, "for-each-ref", "--format=%(refname:short)"), "main\ntopic")

		w.theyPush("git pull -q origin topic")
		w.ok(w.Push(w.Context(), commit, base))
		w.equal("after", w.contains(w.must(w.RemoteHead(w.Context())), commit), true)
		w.equal("unknown", w.contains(commit, strings.Repeat("1", 40)), false)
	})
}

func TestPushIsACompareAndSwap(t *testing.T) {
	w := newWorld(t)
	first := w.remoteHead()
	w.theyPush("echo leak > leak.txt")
	base, commit := w.fix("echo fix > fix.txt")

	w.write(w.remote, files{"hooks/pre-receive": "#!/bin/sh\nprintf 'protected \\033[31mbranch\\n'; exit 1\n"})
	w.fails(w.Push(t.Context(), commit, base), "(protected branch")
	w.ok(os.RemoveAll(w.remote + "/hooks"))

	w.git(w.remote, "update-ref", "refs/heads/topic", first)
	w.is(w.Push(t.Context(), commit, base), worktree.ErrHeadMoved)
	w.equal("removed commits stay removed", w.remoteHead(), first)

	theirs := w.theyPush("echo theirs > theirs.txt")
	w.is(w.Push(t.Context(), commit, base), worktree.ErrHeadMoved)
	w.fails(w.Push(t.Context(), commit, theirs), "does not descend")
	w.equal("their commit", w.remoteHead(), theirs)

	w.git(w.remote, "update-ref", "-d", "refs/heads/topic")
	w.is(w.Push(t.Context(), commit, base), worktree.ErrBranchGone)
	w.fails(w.Push(t.Context(), commit, ""), "not a full commit id")
	w.equal("not created again", w.git(w.remote, "branch", "--list", "topic"), "")
}

func TestSettlingOutlivesTheWorktree(t *testing.T) {
	w := newWorld(t)
	w.sh(w.home, "git config --global diff.external false; git config --global diff.x.textconv false")
	base, commit := w.fix("echo fix > fix.txt; echo '* diff=x' > .gitattributes")
	w.ok(os.RemoveAll(w.Dir()))
	w.equal("diff", strings.Contains(w.must(w.Diff(t.Context(), base, commit)), "+++ b/fix.txt\n@@ -0,0 +1 @@\n+fix\n"), true)
	w.ok(w.Push(t.Context(), commit, base))
	w.equal("pushed", w.contains(w.remoteHead(), commit), true)
}

func TestReplayTakesOnlyOurCommits(t *testing.T) {
	inBoth(t, func(w *world) {
		w.theyPush("echo leak > leak.txt")
		base := w.start()
		w.theyPush("echo pulled > pulled.txt")
		w.agent("echo a > a.txt; git add a.txt; git commit -qm A; git pull -q --no-rebase --no-edit; echo b > b.txt")
		commit := w.must(w.capture(base))
		for _, script := range []string{"git reset -q --hard main; echo forced > forced.txt", "echo more > more.txt"} {
			w.theyPush(script)
			onto := w.must(w.RemoteHead(w.Context()))
			result := w.must(w.Replay(w.Context(), base, commit, onto))
			w.equal("files", w.touched(onto, result), "a.txt b.txt "+ticketDoc)
			w.equal("checkout", w.head()+w.dirt()+w.read("leak.txt")+w.read("forced.txt"), result+"absentforced\n")
			w.equal("repeated", w.must(w.Replay(w.Context(), base, commit, onto)), result)
		}
		w.must(w.Rescue(w.Context(), "d1", base))
		w.equal("after a failed verify", w.head()+w.dirt(), base)
	})
}

func TestReplayThatFailsChangesNothing(t *testing.T) {
	inBoth(t, func(w *world) {
		base, commit := w.fix("echo ours > app.txt")
		replayOn := func(script string) error {
			w.theyPush(script)
			_, err := w.Replay(w.Context(), base, commit, w.must(w.RemoteHead(w.Context())))
			w.equal("checkout", w.head()+w.dirt(), commit)
			return err
		}
		err := replayOn("echo theirs > app.txt")
		w.is(err, worktree.ErrConflict)
		w.fails(err, `"app.txt"`)
		w.is(replayOn("echo ours > app.txt"), worktree.ErrNothingLeft)
	})
}

func TestReplayWaitsForTheUser(t *testing.T) {
	w := usersWorld(t)
	base, commit := w.fix("echo fix > fix.txt")
	w.theyPush("echo theirs > theirs.txt")
	onto := w.must(w.RemoteHead(t.Context()))
	w.agent("echo mine > app.txt")
	w.blocked(errOf(w.Replay(t.Context(), base, commit, onto)), "uncommitted")
	mine := w.agent("git commit -qam Mine; git rev-parse HEAD")
	w.blocked(errOf(w.Replay(t.Context(), base, commit, onto)), "moved on")
	w.equal("head", w.head(), mine)
}

func TestReplayFollowsAUserWhoOnlyPulled(t *testing.T) {
	w := usersWorld(t)
	base, commit := w.fix("echo fix > fix.txt")
	w.theyPush("echo theirs > theirs.txt")
	w.agent("git reset -q --hard " + w.must(w.RemoteHead(t.Context())))
	w.theyPush("echo more > theirs.txt")
	result := w.must(w.Replay(t.Context(), base, commit, w.must(w.RemoteHead(t.Context()))))
	w.equal("checkout", w.head()+w.dirt(), result)
	w.equal("files", w.read("fix.txt")+w.read("theirs.txt"), "fix\nmore\n")
}

func TestRescueSavesAndRollsBack(t *testing.T) {
	inBoth(t, func(w *world) {
		base := w.start()
		w.equal("nothing to save", w.must(w.Rescue(w.Context(), "d1", base)), "")
		w.equal("checkout", w.dirt(), "")

		w.agent("echo secret > keys.log")
		var commits []string
		for _, name := range []string{"first", "second"} {
			_, commit := w.fix("echo fix > " + name + "; git add -f keys.log")
			commits = append(commits, commit)
			for range 2 {
				w.equal("ref", w.must(w.Rescue(w.Context(), "d1", base)), backup+"d1")
			}
			w.equal("checkout", w.head()+w.dirt(), base)
			if w.UserDir != "" {
				w.equal("ignored file", w.read("keys.log"), "secret\n")
			}
			w.agent("echo secret > keys.log")
		}
		for _, commit := range commits {
			w.git(w.Dir(), "merge-base", "--is-ancestor", commit, backup+"d1")
		}
	})
}

func TestRescueAfterAKilledSupervisor(t *testing.T) {
	w := newWorld(t)
	base := w.start()
	w.agent(`echo a > a.txt; git add -A; git commit -qm A; echo b > b.txt; touch "$(git rev-parse --git-dir)/index.lock"`)
	ref := w.must(w.Rescue(t.Context(), "d1", base))
	w.equal("saved", w.touched(base, ref), "a.txt b.txt "+ticketDoc)
	w.equal("checkout", w.head()+w.dirt(), base)

	w.agent(`echo c > c.txt; git add -A; git commit -qm C; rm -rf "$PWD"`)
	w.fails(errOf(w.capture(base)), "is gone")
	w.equal("saved without the folder", w.touched(base, w.must(w.Rescue(t.Context(), "d2", base))), "c.txt")
}

func TestRescueUndoesAHalfDoneJobInTheUsersCheckout(t *testing.T) {
	w := usersWorld(t)
	base := w.start()
	w.theyPush("echo theirs > app.txt")
	w.agent("echo ours > app.txt; git commit -qam Ours; ! git pull -q --no-rebase")
	w.must(w.Rescue(t.Context(), "d0", base))
	w.equal("unseen by Capture, so perhaps the user's", strings.Contains(w.dirt(), "UU app.txt"), true)
	w.fails(errOf(w.capture(base)), "merge half done")
	w.must(w.Rescue(t.Context(), "d1", base))
	w.equal("checkout", w.head()+w.dirt(), base)

	base, _ = w.fix("echo fix > fix.txt")
	w.git(w.Dir(), "read-tree", "-m", "-u", "HEAD", base) // As a killed Rescue leaves it.
	w.must(w.Rescue(t.Context(), "d1", base))
	w.equal("checkout", w.head()+w.dirt(), base)
}

func TestRescueLeavesWhatMayBeTheUsers(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"edited":    "echo mine >> fix.txt",
		"new file":  "echo mine > mine.txt",
		"committed": "git commit -q --allow-empty -m Mine",
		"switched":  "git checkout -qb mine",
		"staged":    "echo mine >> fix.txt; git add fix.txt; echo fix > fix.txt",
	} {
		t.Run(name, func(t *testing.T) {
			w := usersWorld(t)
			base, _ := w.fix("echo fix > fix.txt")
			const state = "git status --porcelain=v2 --branch; cat *.txt"
			before := w.agent(script + "; " + state)
			ref := w.must(w.Rescue(t.Context(), "d1", base))
			saved := w.git(w.Dir(), "rev-parse", ref)
			w.equal("checkout", w.agent(state), before)
			w.equal("saved", w.show(ref+":fix.txt")+"\n", w.read("fix.txt"))
			w.equal("repeated", w.git(w.Dir(), "rev-parse", w.must(w.Rescue(t.Context(), "d1", base))), saved)
		})
	}
}

func TestRunsThatShareACheckoutLeaveEachOthersWorkAlone(t *testing.T) {
	w := usersWorld(t)
	first := w.Tree
	firstBase, firstFix := w.fix("echo one > one.txt")
	w.theyPush("git checkout -qb stacked; echo two > two.txt")
	w.agent("git fetch -q; git checkout -q stacked")
	w.Tree.Name, w.Branch = "run-2", "stacked"
	_, secondFix := w.fix("echo fix > two.txt")

	w.fails(errOf(w.capture(firstBase)), "taken over your checkout")
	w.must(first.Rescue(t.Context(), "d1", firstBase))
	w.equal("branches", w.agent("git rev-parse topic stacked; git status --porcelain"), firstFix+"\n"+secondFix)
}

func TestABranchBegunFromThePullRequestsIsAnotherBranch(t *testing.T) {
	w := usersWorld(t)
	for _, script := range []string{"git checkout -qb next origin/topic", "git checkout -qb stacked --track topic"} {
		w.agent(script)
		w.blocked(w.Check(t.Context()), "another branch")
		w.blocked(errOf(w.Prepare(t.Context())), "another branch")
	}
	w.agent("git branch -qm topic renamed; git checkout -q renamed")
	w.prepare()
}
