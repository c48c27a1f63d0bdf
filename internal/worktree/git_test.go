package worktree_test

import (
	"context"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

const token = "dummy-token-for-tests"

// wholeDispatch fixes, replays on a colleague's push, and pushes.
func (w *world) wholeDispatch(script string) (pushed string) {
	w.Helper()
	base, commit := w.fix(script)
	w.sh(w.remote, `git -c core.hooksPath=/dev/null update-ref "refs/heads/$1" "$(git commit-tree -m Theirs -p "$2" "$2^{tree}")"`, w.Branch, base)
	onto := w.must(w.RemoteHead(w.Context()))
	pushed = w.must(w.Replay(w.Context(), base, commit, onto))
	w.ok(w.Push(w.Context(), pushed, onto))
	return pushed
}

func need(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

func TestNoHookRuns(t *testing.T) {
	inBoth(t, func(w *world) {
		w.prepare()
		for _, hook := range strings.Fields("pre-commit commit-msg post-commit post-checkout post-merge pre-push reference-transaction post-index-change fsmonitor") {
			w.write(w.home, files{"hooks/" + hook: "#!/bin/sh\necho $0 >> " + w.home + "/ran\n"})
		}
		w.sh(w.Dir(), `git config core.hooksPath "$1"; git config core.fsmonitor "$1/fsmonitor"`, w.home+"/hooks")
		w.must(w.Rescue(w.Context(), "d1", w.wholeDispatch("echo fix > fix.txt")))
		w.ok(w.Remove(w.Context()))
		w.equal("hooks that ran", w.sh(w.home, "touch ran; cat ran"), "")
	})
}

func TestInheritedGitVariablesAreIgnored(t *testing.T) {
	w := newWorld(t)
	tree := w.Tree
	tree.Env = append([]string{"GIT_DIR=" + w.colleague + "/.git", "GIT_WORK_TREE=" + w.colleague, "GIT_INDEX_FILE=/nowhere/index",
		"GIT_OBJECT_DIRECTORY=/nowhere", "GIT_NAMESPACE=other", "GIT_CONFIG=/nowhere/config"}, w.Env...)
	w.equal("head", w.must(tree.Prepare(t.Context())), w.head())
	w.equal("the other repository", w.git(w.colleague, "for-each-ref", "--format=%(refname:short)"), "main\ntopic")
}

func TestNamesAreData(t *testing.T) {
	w := newWorld(t)
	w.Branch = `--upload-pack=x;$(y)"é#`
	w.git(w.remote, "update-ref", "refs/heads/"+w.Branch, "topic")
	w.equal("pushed", w.wholeDispatch("echo fix > ./--fix"), w.git(w.remote, "rev-parse", "refs/heads/"+w.Branch))

	for _, w.Branch = range []string{"", "a:b", "*", "a..b", "a\nb", "a.lock"} {
		w.blocked(errOf(w.Prepare(t.Context())), "not a valid branch name")
	}
	w.Branch, w.URL = "topic", "--upload-pack=false"
	w.blocked(errOf(w.Prepare(t.Context())), "no usable URL")
	w.Tree.Name = "../elsewhere"
	w.fails(w.Remove(t.Context()), "cannot name a worktree")
}

// serve offers the remote over HTTP to those who give the token, and counts the times it is given.
func (w *world) serve(git string) (host string, given *atomic.Int32) {
	given = new(atomic.Int32)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"},
		Env: append([]string{"GIT_PROJECT_ROOT=" + w.home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}, w.Env...)}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token {
			out.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		given.Add(1)
		if strings.Contains(r.URL.Path, "/info/lfs/") {
			w.serveLFS(out, r)
			return
		}
		backend.ServeHTTP(out, r)
	}))
	w.Cleanup(server.Close)
	return server.Listener.Addr().String(), given
}

func TestTheTokenIsUsedAndNotKept(t *testing.T) {
	git := need(t, "git")
	w := newWorld(t)
	w.git(w.home, "config", "--global", "credential.helper", "store")
	w.TokenHost, _ = w.serve(git)
	w.Token, w.URL = token, "http://"+w.TokenHost+"/acme/api.git"
	w.git(w.home, "config", "--global", "trace2.normalTarget", w.home+"/argv")
	w.equal("pushed", w.wholeDispatch("echo fix > fix.txt"), w.remoteHead())
	w.equal("files with the token", w.sh(w.home, `grep -q ' push ' argv; grep -rl "$1" . || true`, token), "")

	base, commit := w.fix("echo more > fix.txt")
	w.write(w.remote, files{"hooks/pre-receive": "#!/bin/sh\necho refused " + token + "; exit 1\n"})
	w.fails(w.Push(t.Context(), commit, base), "refused [redacted]")
}

func TestTheTokenReachesNoOtherHostAndNothingPrompts(t *testing.T) {
	git := need(t, "git")
	w := newWorld(t)
	other, given := w.serve(git)
	redirect := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, "http://"+other+r.RequestURI, http.StatusMovedPermanently)
	}))
	defer redirect.Close()
	w.write(w.home, files{"askpass": "#!/bin/sh\necho " + token + "\n"})
	w.git(w.home, "config", "--global", "core.askPass", w.home+"/askpass")
	w.Env = append(w.Env, "GIT_ASKPASS="+w.home+"/askpass", "SSH_ASKPASS="+w.home+"/askpass")
	w.Token, w.TokenHost = token, redirect.Listener.Addr().String()
	for _, host := range []string{other, w.TokenHost} {
		w.URL = "http://" + host + "/acme/api.git"
		w.blocked(errOf(w.Prepare(t.Context())), "without a prompt")
	}
	w.equal("times given", given.Load(), int32(0))
}

func TestTheUsersSSHCommandRunsWithNoTerminal(t *testing.T) {
	w := newWorld(t)
	w.write(w.home, files{"ssh": `#!/bin/sh
if (: < /dev/tty) 2> /dev/null || test "$SSH_ASKPASS_REQUIRE" != never; then exit 1; fi
for last; do :; done; exec sh -c "$last"
`})
	w.git(w.home, "config", "--global", "core.sshCommand", w.home+"/ssh")
	w.URL = "ssh://localhost" + w.remote
	w.equal("head", w.prepare(), w.remoteHead())
}

func TestAHungRemoteEndsWithTheContext(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	tree := w.Tree
	tree.URL = server.URL + "/acme/api.git"
	w.is(errOf(tree.Prepare(ctx)), context.Canceled)
	w.prepare()
}

func TestCommitsAreSignedAsTheUserSigns(t *testing.T) {
	need(t, "ssh-keygen")
	w := newWorld(t)
	w.sh(w.home, `ssh-keygen -q -t ed25519 -N '' -f key; echo "me@example.com $(cat key.pub)" > signers
		git config --global gpg.format ssh; git config --global user.signingKey "$PWD/key"
		git config --global gpg.ssh.allowedSignersFile "$PWD/signers"; git config --global commit.gpgSign yes`)
	w.git(w.remote, "verify-commit", w.wholeDispatch("echo fix > fix.txt"))

	w.ok(os.Remove(w.home + "/key"))
	base := w.start()
	w.agent("echo precious > work.txt")
	w.fails(errOf(w.capture(base)), "signing the commit failed")
	w.equal("saved", w.show(backup+"d1:work.txt"), "precious")
}

func TestSubmodules(t *testing.T) {
	w := newWorld(t)
	w.sh(w.home, `git config --global protocol.file.allow always; git config --global push.recurseSubmodules on-demand
		git clone -q --bare acme/api.git acme/lib.git`)
	w.theyPush("git submodule -q add ../lib.git lib")
	base := w.start()
	w.equal("checked out", w.read("lib/app.txt"), w.read("app.txt"))

	w.agent("echo precious > lib/app.txt; echo new > lib/new.txt; echo fix > fix.txt")
	w.fails(errOf(w.capture(base)), `edited the submodule "lib"`)
	w.must(w.Rescue(t.Context(), "d1", base))
	w.equal("saved", w.show(w.backups()[1]+":app.txt"), "precious")
	w.equal("checkout", w.dirt(), "")

	_, commit := w.fix("cd lib; git commit -q --allow-empty -m Local")
	w.fails(w.Push(t.Context(), commit, base), `submodule "lib"`)
	w.agent("cd lib; git push -q origin HEAD:main")
	w.ok(w.Push(t.Context(), commit, base))
	w.ok(os.RemoveAll(w.Dir()))
	w.prepare()
	w.equal("made anew", w.git(w.Dir()+"/lib", "log", "-1", "--format=%s"), "Local")
}
