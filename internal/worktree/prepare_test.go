package worktree_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

func TestPrepareFollowsTheRemoteAndKeepsIgnoredFiles(t *testing.T) {
	inBoth(t, func(w *world) {
		w.equal("head", w.prepare(), w.remoteHead())
		w.agent("echo cache > build.log")
		theirs := w.theyPush("echo new > new.txt")
		w.equal("head", w.prepare(), theirs)
		w.equal("files", w.read("new.txt")+w.read("build.log"), "new\ncache\n")
		w.equal("ahead of upstream", w.agent("git rev-parse @{upstream}"), theirs)
		w.equal("backups", len(w.backups()), 0)

		w.git(w.remote, "update-ref", "-d", "refs/heads/topic")
		w.is(errOf(w.Prepare(w.Context())), worktree.ErrBranchGone)
		w.is(errOf(w.RemoteHead(w.Context())), worktree.ErrBranchGone)
	})
}

func TestPrepareSavesWhatItFindsInOurWorktree(t *testing.T) {
	t.Parallel()
	const commit = "echo precious > work.txt; git add -A; git commit -qm Mine; "
	for name, script := range map[string]string{
		"untracked file":     "echo precious > work.txt",
		"edit":               "echo precious > app.txt",
		"only staged":        "echo precious > work.txt; git add work.txt; rm work.txt",
		"commit":             commit,
		"left the branch":    commit + "git checkout -q --detach HEAD^",
		"detached commit":    "git checkout -q --detach; " + commit,
		"half a cherry-pick": commit + "echo b > work.txt; git commit -qam B; echo c > work.txt; git commit -qam C; ! git cherry-pick HEAD^",
		"half a rebase":      commit + "! git rebase --exec false HEAD^",
		"stale locks":        commit + `cd "$(git rev-parse --git-dir)"; touch -t 200001010000 index.lock HEAD.lock ../../packed-refs.lock ../../config.lock ../../worktrees/run-1/index.lock refs/heads/topic.lock`,
		"stash":              "echo precious > app.txt; git stash -q; echo later > app.txt; git stash -q",
		"another branch":     "git checkout -qb side; " + commit + "git checkout -q topic",
		"hidden edit":        "git update-index --assume-unchanged app.txt; echo precious > app.txt",
		"repository deleted": `echo precious > work.txt; rm -rf "$(git rev-parse --git-dir)"`,
		"index damaged":      `echo precious > work.txt; echo junk > "$(git rev-parse --git-dir)/index"`,
		"HEAD damaged":       commit + `echo junk > "$(git rev-parse --git-dir)/HEAD"`,
		"objects lost":       commit + `rm -rf "$(git rev-parse --git-dir)"/objects/??`,
		"a new repository":   "echo precious > work.txt; rm .git; git init -q",
		"lost .git file":     "echo precious > work.txt; rm .git",
		"deleted folder":     commit + `rm -rf "$PWD"`,
		"file became folder": "rm app.txt; mkdir app.txt; echo precious > app.txt/x; rm -r docs; ln -s app.txt docs",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			base := w.prepare()
			w.agent(script)
			w.equal("head", w.prepare(), base)
			w.equal("checkout", w.head()+w.dirt()+w.read("work.txt"), base+"absent")
			if saved := w.git(w.GitDir(), "log", "-p", "-m", "--glob="+backup+"*"); !strings.Contains(saved, "+precious") {
				t.Fatalf("the work is in no backup:\n%s", saved)
			}
			w.fix("echo fix > fix.txt")
		})
	}
}

func TestABrokenWorktreeIsSetAsideAndMadeAnew(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"clone deleted":   `rm -rf "$1"`,
		"clone damaged":   `rm "$1/HEAD"`,
		"git dir deleted": `rm -rf "$1/worktrees/run-1"`,
		"index damaged":   `echo junk > "$1/worktrees/run-1/index"`,
		"HEAD damaged":    `echo junk > "$1/worktrees/run-1/HEAD"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			base := w.prepare()
			w.sh(w.Dir(), "echo precious > work.txt; "+script, w.GitDir())
			w.equal("head", w.prepare(), base)
			w.equal("checkout", w.head()+w.dirt(), base)
			w.equal("salvaged", w.sh(w.Root, "cat salvaged/*/run-1/work.txt"), "precious")
		})
	}
}

func TestARenamedRepositoryKeepsItsWorktree(t *testing.T) {
	w := newWorld(t)
	w.prepare()
	w.agent("echo cache > build.log")
	clone := w.GitDir()
	w.ok(os.Rename(w.remote, w.home+"/acme/core.git"))
	w.remote = w.home + "/acme/core.git"
	w.Repo, w.URL = "acme/core", "file://"+w.remote
	w.prepare()
	w.equal("clone and cache", w.GitDir()+w.read("build.log"), clone+"cache\n")
	w.agent("git commit -q --allow-empty -m Fix; " + worktree.PushCommand)
	w.equal("pushed by the agent", w.remoteHead(), w.head())
}

func TestRunsShareOneCloneAndOneBranchName(t *testing.T) {
	w := newWorld(t)
	var wg sync.WaitGroup
	for i := range 4 {
		tree := w.Tree
		tree.Name = fmt.Sprint("run-", i)
		wg.Go(func() {
			if _, err := tree.Prepare(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	w.equal("layout", w.sh(w.Root, "ls clones | xargs; ls worktrees/*/app.txt | wc -l | xargs"), "acme+api.git\n4")
}

func TestTheUsersCheckoutIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, reason string }{
		"edited":         {"echo half > app.txt", "uncommitted changes"},
		"staged":         {"echo half > app.txt; git add app.txt", "uncommitted changes"},
		"untracked":      {"git config status.showUntrackedFiles no; echo note > note.txt", "untracked files"},
		"another branch": {"git checkout -q main", "another branch"},
		"detached":       {"git checkout -q --detach", "another branch"},
		"unpushed":       {"git commit -q --allow-empty -m Mine", "unpushed commits"},
		"mid-merge":      {"git checkout -qb side; git commit -q --allow-empty -m Side; git checkout -q topic; git merge --no-ff --no-commit side", "middle of a merge"},
		"locked":         {"touch -t 200001010000 .git/index.lock", "index.lock"},
		"ignored file":   {"echo secret > keys.log", "would overwrite ignored"},
		"not a checkout": {"rm -rf .git; git init -q ..", "missing"},
	} {
		t.Run(name, func(t *testing.T) {
			w := usersWorld(t)
			w.agent("git fetch -q; echo stashed > app.txt; git stash -q; " + c.script)
			w.theyPush("echo theirs > keys.log; git add -f keys.log")
			const state = `find . -type f ! -path './.git/objects/*' ! -path './.git/refs/reviewloop/*' -exec cksum {} + | sort`
			before := w.agent(state)
			_, err := w.Prepare(t.Context())
			w.blocked(err, c.reason)
			w.equal("checkout", w.agent(state), before)
			w.theyPush("")
			w.equal("the same words later", errOf(w.Prepare(t.Context())).Error(), err.Error())
		})
	}
}

func TestTheUsersBranchMayHaveAnotherName(t *testing.T) {
	w := usersWorld(t)
	w.agent("git branch -m mine")
	theirs := w.theyPush("")
	w.prepare()
	w.equal("branch", w.agent("git rev-parse mine"), theirs)
}

func TestAMissingIdentityBlocks(t *testing.T) {
	inBoth(t, func(w *world) {
		w.write(w.home, files{".gitconfig": ""})
		w.blocked(errOf(w.Prepare(w.Context())), "user.email")
	})
}

func TestRemoveBacksUpFirst(t *testing.T) {
	w := newWorld(t)
	w.ok(w.Remove(t.Context()))
	base, commit := w.fix("echo fix > fix.txt")
	w.agent("echo precious > work.txt; git init -q inner; echo nested > inner/file")
	w.ok(w.Remove(t.Context()))
	w.ok(w.Remove(t.Context()))
	w.equal("worktree", w.read("app.txt"), "absent")
	w.equal("branches", w.git(w.GitDir(), "branch"), "")
	w.equal("fix", w.git(w.GitDir(), "rev-parse", backup+"d1"), commit)
	w.equal("unsaved work", w.show(w.backups()[1]+":work.txt"), "precious")
	w.equal("nested repository", w.sh(w.Root, "cat salvaged/*/inner/file"), "nested")
	w.equal("reopened", w.prepare(), base)
}

func TestRemoveSparesTheUsersCheckout(t *testing.T) {
	w := usersWorld(t)
	base := w.prepare()
	w.ok(w.Remove(t.Context()))
	w.equal("checkout", w.head()+w.dirt(), base)
}

func TestConventionsComeFromTheBaseBranch(t *testing.T) {
	w := newWorld(t)
	w.theyPush("echo 'from the branch' > CLAUDE.md; echo branch > ONLY.md")
	w.write(w.colleague, files{"BIG.md": strings.Repeat("é", 50_000)})
	w.theyPush("git checkout -q main; echo 'from main' > AGENTS.md; ln -s AGENTS.md CLAUDE.md; ln -s ../.gitconfig OUT.md; ln -s LOOP.md LOOP.md")
	read := func(branch string, names ...string) string {
		name, text, err := w.Conventions(t.Context(), w.URL, branch, names...)
		w.ok(err)
		return name + ":" + text
	}
	w.equal("through a symlink", read("main", "ONLY.md", "CLAUDE.md", "AGENTS.md"), "CLAUDE.md:from main\n")
	w.equal("none", read("main", "OUT.md", "LOOP.md", "docs"), ":")
	w.equal("no base branch", read("gone", "CLAUDE.md"), ":")
	w.equal("bounded", read("main", "BIG.md"), "BIG.md:"+strings.Repeat("é", 32<<10)+"\n[cut after 64 KiB]\n")
}

func TestDescribe(t *testing.T) {
	w := usersWorld(t)
	describe := func() string {
		c, err := worktree.Describe(t.Context(), w.UserDir+"/docs", w.Env)
		w.ok(err)
		w.equal("top", c.Top, w.UserDir)
		return fmt.Sprint(c.Branch, " ", c.Remotes, " ", c.PushRepo)
	}
	w.agent(`git branch -m Mine; git remote add a git@example.com:me/api.git; git remote add b ssh://git@example.com:22/b/api
		git remote add c https://example.com/c/api.js.git/`)
	const remotes = " [me/api b/api c/api.js acme/api] "
	w.equal("upstream", describe(), "topic"+remotes+"acme/api")
	w.agent("git config remote.pushDefault a; git config branch.Mine.merge refs/pull/1/head")
	w.equal("fork", describe(), "Mine"+remotes+"me/api")
	tracking, _ := worktree.Describe(t.Context(), w.UserDir, w.Env)
	w.equal("a pull request's ref", fmt.Sprint(tracking.Pull), "1")
	w.agent("git config branch.Mine.pushRemote https://example.com/other/api.git")
	w.equal("URL for a remote", describe(), "Mine"+remotes+"other/api")
	w.agent("git checkout -q --detach")
	w.equal("detached", describe(), remotes+"me/api")
	_, err := worktree.Describe(t.Context(), w.home, w.Env)
	w.fails(err, "not in a git checkout")
}

func BenchmarkWarmPrepare(b *testing.B) {
	w := newWorld(b)
	w.theyPush("for i in $(seq 2000); do echo $i > docs/$i.txt; done")
	w.prepare()
	// Until the index is a second younger than the files, git reads each of them.
	time.Sleep(time.Second)
	w.dirt()
	for b.Loop() {
		w.prepare()
	}
}

func BenchmarkCaptureAndPush(b *testing.B) {
	w := newWorld(b)
	w.theyPush("for i in $(seq 2000); do echo $i > docs/$i.txt; done")
	for b.Loop() {
		b.StopTimer()
		base := w.start()
		w.agent("echo fix >> app.txt")
		b.StartTimer()
		commit := w.must(w.capture(base))
		w.ok(w.Push(b.Context(), commit, w.must(w.RemoteHead(b.Context()))))
		w.equal("confirmed", w.must(w.RemoteHead(b.Context())), commit)
	}
}
