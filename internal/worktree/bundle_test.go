package worktree_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

// operator is the same run on another machine.
func (w *world) operator() *world {
	other := *w
	other.Root = w.home + "/operator"
	other.prepare()
	return &other
}

func (w *world) pack(base, commit string) *worktree.Bundle {
	w.Helper()
	bundle, err := w.Pack(w.Context(), commit, worktree.BaseCommits{Base: base}, nil)
	w.ok(err)
	return bundle
}

func (w *world) adopt(bundle *worktree.Bundle, base string) (string, error) {
	return w.Adopt(w.Context(), "d1", bundle, worktree.BaseCommits{Base: base}, worktree.Upstream{})
}

func (w *world) unfit(err error, phrase string) {
	w.Helper()
	w.fails(err, phrase)
	w.equal("an Unfit", errors.As(err, new(*worktree.Unfit)), true)
}

func TestAnAdoptedBundleIsSignedWhereTheKeyIs(t *testing.T) {
	need(t, "ssh-keygen")
	w := newWorld(t)
	operator := w.operator()
	base, commit := w.fix("echo one > one.txt; git add one.txt; git commit -qm One; echo two > two.txt")
	bundle := w.pack(base, commit)
	w.sh(w.home, `ssh-keygen -q -t ed25519 -N '' -f key; echo "me@example.com $(cat key.pub)" > signers
		git config --global gpg.format ssh; git config --global user.signingKey "$PWD/key"
		git config --global gpg.ssh.allowedSignersFile "$PWD/signers"; git config --global commit.gpgSign yes`)

	signed := w.must(operator.adopt(bundle, base))
	w.ok(operator.Push(w.Context(), signed, base))
	w.equal("pushed", w.git(w.remote, "log", "--format=%G? %s", base+"..topic"), "G Address feedback\nG One")
	w.equal("the tree", w.git(w.remote, "rev-parse", "topic^{tree}"), w.git(w.Dir(), "rev-parse", commit+"^{tree}"))
}

func TestABadBundleIsRefusedWithItsReason(t *testing.T) {
	w := newWorld(t)
	base, commit := w.fix("echo fix > fix.txt")
	good := w.pack(base, commit)
	// committed takes the commit in from the job's repository.
	committed := func(script string) string {
		w.agent(script)
		state, err := w.local().State(t.Context())
		return w.must(state.Head, err)
	}
	later := committed("echo more > more.txt; git add more.txt; git commit -qm More")
	empty := w.git(w.GitDir(), "commit-tree", "-p", base, "-m", "Empty", base+"^{tree}")
	operator := w.operator()
	moved := w.theyPush("echo theirs > theirs.txt")

	with := func(data []byte) *worktree.Bundle { return &worktree.Bundle{Commit: commit, Data: data} }
	flipped := slices.Clone(good.Data)
	flipped[len(flipped)-40] ^= 0xff
	for _, c := range []struct {
		bundle       *worktree.Bundle
		base, reason string
	}{
		{with(make([]byte, worktree.MaxBundle+1)), base, "larger than the limit of 8 MiB"},
		{with(nil), base, "corrupt"},
		{with(flipped), base, "corrupt"},
		{with(good.Data[:len(good.Data)-30]), base, "corrupt"},
		{&worktree.Bundle{Commit: "--all", Data: good.Data}, base, "corrupt"},
		{&worktree.Bundle{Commit: later, Data: bytes.ReplaceAll(good.Data, []byte(commit), []byte(later))}, base, "corrupt"},
		{w.pack(later, committed("git commit -q --allow-empty -m Beyond")), base, "not built on the dispatch's base"},
		{good, moved, "not built on the dispatch's base"},
		{w.pack(base, empty), base, "changes nothing"},
		{&worktree.Bundle{Commit: base, Data: bytes.ReplaceAll(good.Data, []byte(commit), []byte(base))}, base, "changes nothing"},
	} {
		w.unfit(errOf(operator.adopt(c.bundle, c.base)), c.reason)
	}
	w.equal("untouched", operator.head()+strings.Join(operator.backups(), ""), base)
	w.equal("the good one", w.must(operator.adopt(good, base)), commit)
}

func TestWhatCannotTravelIsNotPacked(t *testing.T) {
	const secret = "dummy-secret-value"
	for script, reason := range map[string]string{
		"head -c 8400000 /dev/urandom > big.bin":                                         "larger than the limit",
		"echo " + secret + " > k; git add k; git commit -qm Key; rm k; echo x > fix.txt": "secrets",
		"echo x > fix.txt; git add fix.txt; git commit -qm " + secret:                    "secrets",
		"printf 'version https://git-lfs.github.com/spec/v1\\nsize 1\\n' > a.bin":        "LFS",
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			base, commit := w.fix(script)
			_, err := w.Pack(w.Context(), commit, worktree.BaseCommits{Base: base}, []string{secret})
			w.unfit(err, reason)
		})
	}
}

func TestAWorkerChecksOutTheDispatchsBase(t *testing.T) {
	w := newWorld(t)
	base := w.theyPush("echo one > one.txt")
	w.theyPush("echo two > two.txt")
	w.ok(w.PrepareAt(w.Context(), worktree.BaseCommits{Base: base}, worktree.Upstream{}, nil))
	w.equal("head", w.head(), base)
	w.unfit(w.PrepareAt(w.Context(), worktree.BaseCommits{Base: strings.Repeat("1", 40)}, worktree.Upstream{}, nil), "rewritten or deleted")
}
