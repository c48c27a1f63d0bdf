package worktree_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestEverydayCommandsFailNoDispatch(t *testing.T) {
	inBoth(t, func(w *world) {
		w.withSubmodule()
		w.sh(w.remote, "git tag -am One v1 main")
		base := w.start()
		w.ok(w.local().BeginJob(w.Context()))
		w.agent(`git config core.hooksPath .husky/_; git submodule -q update --init --recursive; git fetch -q --tags; git describe
			echo fix > app.txt; git stash -q; git stash pop -q; git gc -q
			git remote add fork "$HOME/fork"; git config remote.origin.gh-resolved base; git config pull.rebase true
			git config branch.other.github-pr-owner-number 'acme#api#7'
			if command -v git-lfs; then git lfs install --local --skip-repo; fi`)
		commit := w.must(w.capture(base))
		w.ok(w.local().EndJob(w.Context()))
		w.ok(w.Push(w.Context(), commit, base))
		w.equal("files", w.touched(base, commit), "app.txt "+ticketDoc)
		w.equal("the next dispatch starts at", w.prepare(), commit)
		w.equal("the upstream", w.agent("git rev-parse '@{upstream}'"), commit)
	})
}

func TestASetupThatFetchesRefsRunsForEachJob(t *testing.T) {
	t.Parallel()
	for line, again := range map[string]bool{"git fetch -q --tags": true, "git fetch -q origin main": true, "git config core.hooksPath .husky/_": false} {
		t.Run(line, func(t *testing.T) {
			w := newWorld(t)
			w.sh(w.remote, "git tag v1 main")
			w.prepare()
			w.agent(line)
			w.ok(w.local().FinishSetup(t.Context(), []string{line}))
			w.ok(w.local().EndJob(t.Context()))
			needed, err := w.local().NeedsSetup(t.Context(), []string{line})
			w.ok(err)
			w.equal("runs again", needed, again)
		})
	}
}

func TestASubmodulesStashOutlivesTheWorktree(t *testing.T) {
	w := newWorld(t).withSubmodule()
	w.prepare()
	stash := w.agent("cd lib/inner; echo stashed > app.txt; git stash -q; git rev-parse refs/stash")
	w.ok(w.local().EndJob(t.Context()))
	w.ok(w.Remove(t.Context()))
	w.equal("the stash", w.show(stash+":app.txt"), "stashed")
}

func TestWhatAnUnfinishedPullHasStashedIsBackedUp(t *testing.T) {
	w := newWorld(t)
	w.prepare()
	w.theyPush("echo theirs > app.txt")
	stash := w.agent(`echo mine > app.txt; git commit -qam Mine; echo uncommitted > .gitignore
		git pull -q --rebase --autostash > /dev/null || cat "$(git rev-parse --git-path rebase-merge/autostash)"`)
	w.ok(w.local().EndJob(t.Context()))
	w.ok(w.Remove(t.Context()))
	w.equal("the stash", w.show(stash+":.gitignore"), "uncommitted")
}

func TestPruningKeepsTheEditsOfASetupOfTheFirstRelease(t *testing.T) {
	w := newWorld(t)
	base := w.releasedLayout()
	ids := strings.Fields(w.agent("git rev-parse HEAD:app.txt; echo setup >> app.txt; git hash-object -w app.txt"))
	w.write(w.GitDir(), files{"worktrees/run-1/reviewloop.json": `{"ours": true, "branch": "reviewloop/run-1", "head": "` + base + `", "setup_edits": [
		{"path": "app.txt", "old": {"mode": "100644", "id": "` + ids[0] + `"}, "new": {"mode": "100644", "id": "` + ids[1] + `"}}]}`})
	w.start()
	w.agent(`edited=$(echo fix; cat app.txt); echo "$edited" > app.txt`)
	other := w.another("run-2", "")
	other.prepare()
	w.ok(other.Remove(t.Context()))
	w.equal("the fix", w.show(w.must(w.capture(base))+":app.txt"), "fix\n1\n2\n3\n4\n5\n6\n7\n8\n9")
}

func TestAConversionThatWasKilledHalfWayCarriesOn(t *testing.T) {
	w := newWorld(t)
	base := w.releasedLayout()
	w.agent("echo a > a.txt; git add a.txt; git commit -qm A; echo b > b.txt; git update-ref --no-deref HEAD HEAD")
	w.equal("files", w.touched(base, w.must(w.capture(base))), "a.txt b.txt")
}

func TestACommitWaitsForAnotherRunsTurnToEnd(t *testing.T) {
	w := newWorld(t)
	base := w.prepare()
	w.agent("echo fix > fix.txt")
	lock, err := os.Open(filepath.Join(w.Root, "locks", filepath.Base(w.GitDir())))
	w.ok(err)
	w.ok(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	context.AfterFunc(ctx, func() { lock.Close() })
	w.equal("files", w.touched(base, w.must(w.local().Capture(ctx, "d1", base, "Fix", ticketDoc))), "fix.txt")
	w.ok(w.local().EndJob(ctx))
}

func TestOnlyTheCommitsThatTheAgentPushedAreSpared(t *testing.T) {
	inBoth(t, func(w *world) {
		base := w.prepare()
		pushed := w.agent(`echo a > a.txt; git add -A; git commit -qm 'Fixes #6'; git push -q "$(git remote get-url origin)" HEAD:topic; git rev-parse HEAD
			echo b > b.txt; git add -A; git commit -qm 'Fixes #7 [skip ci]'`)
		local := w.local()
		local.AgentPushes = true
		commit := w.must(local.Capture(w.Context(), "d1", base, "Fix", ""))
		w.equal("parent and message", w.git(w.GitDir(), "log", "-1", "--format=%P %s", commit), pushed+" refs #7")
	})
}
