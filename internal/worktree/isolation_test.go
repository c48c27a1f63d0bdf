package worktree_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

// plant has the repository of the present folder run $HOME/tool on every file.
const plant = `git config filter.x.clean "$HOME/tool"; git config filter.x.smudge "$HOME/tool"
	info=$(git rev-parse --git-common-dir)/info; mkdir -p "$info"; echo '* filter=x' > "$info/attributes"
`

// withTool writes a filter that notes each of its runs.
func (w *world) withTool() *world {
	w.write(w.home, files{"tool": "#!/bin/sh\necho \"$PWD\" >> " + w.home + "/ran\nexec cat\n"})
	return w
}

func (w *world) toolNeverRan() {
	w.Helper()
	w.equal("where the tool ran", w.sh(w.home, "touch ran; cat ran"), "")
}

// another is a second run, on a branch of its own.
func (w *world) another(name, script string) *world {
	other := *w
	other.Tree.Name, other.Branch = name, name
	w.theyPush("git checkout -qb " + name + " main; " + script)
	w.git(w.colleague, "checkout", "-q", "topic")
	return &other
}

func (w *world) withSubmodule() *world {
	w.sh(w.home, `git config --global protocol.file.allow always; git clone -q --bare acme/api.git acme/inner.git
		git clone -q acme/api.git lib; cd lib; git submodule -q add "$PWD/../acme/inner.git" inner; git commit -qm Inner; git clone -q --bare . ../acme/lib.git`)
	w.theyPush("git submodule -q add ../lib.git lib")
	return w
}

func TestWhatAJobConfiguresRunsInNoCommandOfOurs(t *testing.T) {
	t.Parallel()
	const touch = "; touch -t 200001010000 app.txt"
	for name, script := range map[string]string{
		"its repository":     plant,
		"an included file":   `printf '[filter "x"]\nclean = %s\n' "$HOME/tool" > more.log; git config include.path "$PWD/more.log"; echo '* filter=x' > .gitattributes`,
		"a replaced .git":    "rm .git; git init -q; " + plant,
		"a redirected .git":  `git init -q "$HOME/decoy"; echo "gitdir: $HOME/decoy/.git" > .git; ` + plant,
		"a submodule":        "cd lib; " + plant + "true" + touch,
		"a nested submodule": "cd lib/inner; " + plant + "true" + touch,
		"a submodule's .git": "cd lib; rm .git; git init -q; git fetch -q ../../../../acme/lib.git topic; git reset -q FETCH_HEAD; " + plant + "true" + touch,
		"a nested repository": `git clone -q "$HOME/acme/api.git" nested; git add nested 2> /dev/null; cd nested; ` + plant +
			"true" + touch + "; cd ..; echo nested > .gitignore",
		"another remote": `git config "url.$HOME/nowhere.insteadOf" "$(git remote get-url origin)"; git config core.sshCommand "$HOME/tool"
			git config credential.helper "!$HOME/tool"; git config remote.origin.receivepack "$HOME/tool"`,
		"a signing program": `git config commit.gpgSign true; git config gpg.program "$HOME/tool"; git config user.name Impostor`,
		"our state":         `echo '{"kept": ["fix.txt"]}' > "$(git rev-parse --git-dir)/reviewloop.json"`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t).withTool().withSubmodule()
			base, commit := w.fix("echo fix > fix.txt; " + script)
			w.equal("the fix", w.git(w.GitDir(), "log", "-1", "--format=%cn", commit, "--", "fix.txt"), "Me")
			_, err := w.local().State(t.Context())
			w.ok(err)
			if err := w.Push(t.Context(), commit, base); name == "a nested repository" {
				w.fails(err, `submodule "nested"`)
			} else {
				w.ok(err)
				w.equal("pushed", w.remoteHead(), commit)
			}
			w.must(w.Rescue(t.Context(), "d1", base))
			w.wholeDispatch("git status; echo more > more.txt")
			w.ok(w.Remove(t.Context()))
			w.toolNeverRan()
		})
	}
}

func TestNothingOfAJobReachesAnotherRunOrTheNextJob(t *testing.T) {
	w := newWorld(t)
	other := w.another("run-2", "")
	other.prepare()
	base := w.start()
	w.agent(`echo stashed > app.txt; git stash -q; git tag v1; git branch side; git config my.key value; git update-index --skip-worktree app.txt
		hooks=$(git rev-parse --git-path hooks); mkdir -p "$hooks"; touch "$hooks/pre-commit"`)
	const traces = `git stash list; git tag; git branch --list side; git config my.key || true; git ls-files -v app.txt | grep -v ^H || true
		ls "$(git rev-parse --git-path hooks)" 2> /dev/null || true`
	w.equal("in another run", other.agent(traces), "")
	w.must(w.capture(base))
	w.equal("later in the job", w.agent("git config my.key; git stash list | wc -l | xargs"), "value\n1")
	w.ok(w.local().EndJob(t.Context()))
	w.equal("after the job", w.agent(traces), "")
	w.equal("the stash is backed up", w.show(w.backups()[0]+":app.txt"), "stashed")
}

func TestAJobsGlobalSettingsAreItsOwn(t *testing.T) {
	w := newWorld(t)
	w.prepare()
	job := *w
	var err error
	job.Env, err = worktree.WithOwnGlobal(w.Env, w.home+"/job/gitconfig")
	w.ok(err)
	w.equal("in the job", job.agent("git config --global my.key value; git config my.key; git config user.name"), "value\nMe")
	w.equal("outside", w.agent("git config my.key || true"), "")
}

func TestASparseCheckoutDeletesNothing(t *testing.T) {
	w := newWorld(t)
	base := w.prepare()
	w.agent("git sparse-checkout set elsewhere; test ! -e docs; echo fix > app.txt")
	w.equal("files", w.touched(base, w.must(w.capture(base))), "app.txt")
}

func TestAJobCannotForgeAnObject(t *testing.T) {
	w := newWorld(t)
	base := w.start()
	good := w.agent(`cd "$(git rev-parse --git-dir)"; at() { echo "objects/$(echo "$1" | sed 's|..|&/|')"; }
		good=$(echo good | git hash-object -w --stdin); cp -f "$(at "$(echo evil | git hash-object -w --stdin)")" "$(at "$good")"
		git update-index --add --cacheinfo "100644,$good,good.txt"; echo "$good"`)
	w.fails(errOf(w.capture(base)), "damaged its git repository")
	w.equal("in the clone", w.sh(w.GitDir(), `git cat-file -t "$1" 2> /dev/null || true`, good), "")
	w.must(w.Rescue(t.Context(), "d1", base))
	w.fix("echo fix > fix.txt")
}

func TestAJobMayAddASubmodule(t *testing.T) {
	w := newWorld(t).withSubmodule()
	w.wholeDispatch("git submodule -q add ../inner.git more")
	w.equal("status", w.dirt()+w.agent("git -C more log -1 --format=%s"), "Start")
}

func TestAPersonMergesABackupAndPushes(t *testing.T) {
	w := newWorld(t)
	base, commit := w.fix("echo fix > fix.txt")
	w.agent("git merge -q " + w.must(w.Rescue(t.Context(), "d1", base)) + "; git push -q")
	w.equal("pushed", w.remoteHead(), commit)
}

func TestMountsLetAJobWriteOnlyItsOwnRepository(t *testing.T) {
	inBoth(t, func(w *world) {
		w.prepare()
		readOnly, writable, err := w.local().Mounts(w.Context())
		w.ok(err)
		own := w.agent("git rev-parse --absolute-git-dir")
		want := []any{[]string{own}, []string(nil)}
		if w.UserDir == "" {
			want = []any{[]string{w.Dir() + "/.git", w.GitDir() + "/objects"}, []string{own}}
		}
		w.equal("mounts", fmt.Sprint(readOnly, writable), fmt.Sprint(want...))
	})
}

func (w *world) stores(object string) bool {
	return w.sh(w.GitDir(), `git cat-file -t "$1" 2> /dev/null || true`, object) != ""
}

func TestAClosedRunsObjectsAreFreedAndNoOneElses(t *testing.T) {
	w := newWorld(t)
	closed := w.another("closed", "echo only > only.txt; echo shared > shared.txt")
	_, backedUp := closed.fix("echo kept > kept.txt; git rm -q only.txt")
	w.ok(closed.Remove(t.Context()))
	w.equal("a backup", w.show(backedUp+":kept.txt"), "kept")

	w.git(w.GitDir(), "update-ref", "-d", backup+"d1")
	only := w.git(w.GitDir(), "rev-parse", closed.prepare()+":only.txt")
	base, earlier := w.fix("echo draft > draft.txt")
	w.must(w.Rescue(t.Context(), "d1", base))
	draft := w.must(w.Squash(t.Context(), base, earlier, nil, w.start()))
	w.agent("echo shared > shared.txt; git add -A; git commit -qm Borrowed")
	w.ok(closed.Remove(t.Context()))
	w.equal("the closed run's file", w.stores(only), false)
	w.equal("work that waits", w.stores(draft), true)
	w.agent("git fsck --no-dangling")
	w.equal("the job at work", w.show(w.must(w.capture(base))+":shared.txt"), "shared")
	w.git(w.GitDir(), "fsck", "--no-dangling")
}

func TestAClosedRunsLFSObjectsAreFreed(t *testing.T) {
	need(t, "git-lfs")
	w := newWorld(t)
	w.sh(w.colleague, `git lfs install --local; git remote set-url origin "$1"`, w.URL)
	closed := w.another("closed", "git lfs track '*.bin' > /dev/null; echo closed > a.bin")
	w.theyPush("git lfs track '*.bin' > /dev/null; echo open > a.bin")
	closed.prepare()
	w.wholeDispatch(`echo committed > b.bin; git add -A; git commit -qm B; git config lfs.url "file://$HOME/nowhere"
		rm a.bin; git checkout -q a.bin; grep -q open a.bin`)
	w.equal("uploaded", w.sh(w.remote, "cat lfs/objects/*/*/* | sort | xargs"), "closed committed open")
	w.ok(closed.Remove(t.Context()))
	w.equal("stored", w.sh(w.GitDir(), "cat lfs/objects/*/*/* | sort | xargs"), "committed open")
}

// releasedLayout makes the run's clone and worktree as the first release did.
func (w *world) releasedLayout() (base string) {
	base = w.remoteHead()
	w.write(w.Root, files{"runs/run-1": filepath.Base(w.GitDir())})
	w.sh(w.home, `git init -q --bare --template= "$1"; cd "$1"; git config core.logAllRefUpdates true; git config push.default upstream
		git remote add origin "$3"; git fetch -q; git worktree add -q --track -b reviewloop/run-1 "$2" origin/topic
		git -C "$2" submodule -q update --init --recursive`, w.GitDir(), w.Dir(), w.URL)
	w.write(w.GitDir(), files{"worktrees/run-1/reviewloop.json": `{"ours": true, "branch": "reviewloop/run-1", "head": "` + base + `"}`})
	return base
}

func TestACloneOfTheFirstReleaseCarriesOnWithoutWhatWasPlanted(t *testing.T) {
	w := newWorld(t).withTool().withSubmodule()
	base := w.releasedLayout()
	w.agent("(cd lib; " + plant + "touch -t 200001010000 app.txt); " + plant + `git config "url.$HOME/nowhere.pushInsteadOf" "$(git remote get-url origin)"`)
	other := w.another("run-2", "")
	other.wholeDispatch("echo fix > fix.txt")
	w.ok(other.Remove(t.Context()))

	w.agent("echo a > a.txt; git add a.txt; git -c diff.ignoreSubmodules=all commit -qm A; git push -q --no-recurse-submodules; echo b > b.txt; rm -f \"$HOME/ran\"")
	w.equal("the agent that still runs has pushed", w.remoteHead(), w.head())
	w.equal("files", w.touched(base, w.must(w.local().Capture(t.Context(), "d2", base, "Fix", ""))), "a.txt b.txt")
	w.wholeDispatch("git status; echo c > c.txt")
	w.toolNeverRan()
	w.equal("private branches", w.git(w.GitDir(), "branch"), "")
}

func TestWhatAJobChangesInTheUsersRepositoryBlocks(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, named, undo string }{
		"a filter":    {plant, `".git/info/attributes", "filter.x.clean", "filter.x.smudge"`, "git config --remove-section filter.x; rm .git/info/attributes"},
		"a submodule": {"cd lib; " + plant, `"lib: filter.x.clean"`, "git -C lib config --remove-section filter.x; rm .git/modules/lib/info/attributes"},
		"an include":  {`printf '[core]\nsshCommand = %s\n' "$HOME/tool" > .git/mine`, `"core.sshcommand"`, "rm .git/mine"},
		"another URL": {"git remote set-url origin elsewhere", `"remote.origin.url"`, `git remote set-url origin "file://$HOME/acme/api.git"`},
		"a removal":   {"git config --unset user.name", `"user.name"`, "git config user.name Local"},
		"accepted":    {"git config my.key value", `"my.key"`, `rm "$HOME"/data/checkouts/*`},
	} {
		t.Run(name, func(t *testing.T) {
			w := usersWorld(t).withTool().withSubmodule()
			w.agent("git pull -q; git submodule -q update --init; git config user.name Local; git config include.path mine")
			base := w.start()
			w.ok(w.local().BeginJob(t.Context()))
			w.agent("echo fix > fix.txt; " + c.script)
			w.blocked(errOf(w.capture(base)), c.named)
			w.ok(w.local().EndJob(t.Context()))
			w.blocked(errOf(w.Rescue(t.Context(), "d1", base)), c.named)
			w.blocked(errOf(w.Prepare(t.Context())), c.named)
			w.equal("lost", w.Lost(t.Context(), base), false)
			w.toolNeverRan()

			w.agent(c.undo + "; git clean -qfd")
			base = w.start()
			w.ok(w.local().BeginJob(t.Context()))
			w.agent("echo fix > fix.txt; git branch -q --track side origin/main")
			commit := w.must(w.capture(base))
			w.ok(w.local().EndJob(t.Context()))
			w.agent("git config the.users own")
			w.ok(w.Push(t.Context(), commit, base))
			w.equal("committer", w.git(w.remote, "log", "-1", "--format=%cn", "topic"), "Local")
			entries, err := os.ReadDir(w.GitDir())
			w.ok(err)
			w.equal("our state is there", slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "reviewloop") }), false)
		})
	}
}
