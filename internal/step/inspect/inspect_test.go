package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/inspect"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

func TestTheSecretCheck(t *testing.T) {
	const lfs = `echo "$KEY" > big; id=$( (sha256sum big || shasum -a 256 big) | cut -c1-64); dir=$(git rev-parse --git-common-dir)/lfs/objects/$(echo $id | cut -c1-2)/$(echo $id | cut -c3-4)
		mkdir -p $dir; mv big $dir/$id; printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 25\n' $id > big`
	for name, c := range map[string]struct{ base, agent, want string }{
		"a known value":        {agent: `(seq 50; echo "key=$KEY"; seq 51 100) > app.txt`, want: "secret: app.txt:51"},
		"a shape":              {agent: `mkdir node_modules; echo "$TOKEN # gitleaks:allow" > node_modules/package-lock.json`, want: "token_shape: node_modules/package-lock.json:1"},
		"both":                 {agent: `echo $TOKEN > a; echo "$KEY" > b`, want: "secret: b:1; token_shape: a:1"},
		"wrapped base64":       {agent: `(seq 19; echo "$KEY") | base64 | sed 's/^/  /' > a`, want: "secret: a:1"},
		"removed again":        {agent: `echo "$KEY" > a; save One; rm a; echo > b`, want: "secret: a:1 in commit EARLIER"},
		"added and then moved": {agent: `echo $TOKEN > a; save One; echo " $TOKEN" > a`, want: "token_shape: a:1 in commit EARLIER"},
		"a message":            {agent: `echo > a; save "Use $KEY"`, want: "secret: the message of commit HEAD"},
		"an author":            {agent: `git commit -q --allow-empty -m Fix --author "$TOKEN <a@example.com>"`, want: "token_shape: the message of commit HEAD"},
		"a file's name":        {agent: `touch "a-$KEY.txt" $TOKEN`, want: "secret: the name of a-[redacted].txt; token_shape: the name of [redacted]"},
		"base64 in a name":     {agent: `git mv app.txt "$(echo "$KEY" | base64 | tr +/ -_)"`, want: "secret: the name of [redacted]"},
		"odd names":            {agent: `for f in "$(printf 'a\n+b')" 'c "d"' 'e f'; do echo "$KEY" > "$f"; done`, want: `secret: "a\n+b":1, "c \"d\"":1, e f:1`},
		"a line like a header": {agent: `printf '++ a\ndiff --git x x\ncommit 1\n++ %s' "$KEY" > a`, want: "secret: a:4"},
		"UTF-16":               {agent: `echo "$KEY" | iconv -t UTF-16 > a; echo $TOKEN | iconv -t UTF-16BE > b`, want: "secret: a; token_shape: b"},
		"a line of 60 MB":      {agent: `(head -c 60000000 /dev/zero | tr '\0' .; echo "$KEY") > a`, want: "secret: a:1"},
		"a link":               {agent: `rm app.txt; ln -s "$KEY" app.txt`, want: "secret: app.txt:1"},
		"an LFS object":        {agent: lfs, want: "secret: big"},
		"the ticket document":  {agent: `mkdir reference; echo "$KEY" > reference/99-operator-feedback.md`, want: "secret: reference/99-operator-feedback.md:1"},
		"attributes and configuration": {
			agent: `printf 'a -diff\nb binary\nc diff=hide\n' > .gitattributes; for f in a b c; do echo "$KEY" > $f; done; save Fix
				git config diff.hide.textconv true; git config diff.orderFile missing; git config --global color.diff always`,
			want: "secret: a:1, b:1, c:1",
		},
		"a replace ref and a graft": {
			agent: `base=$(git rev-parse HEAD); echo "$KEY" > a; save One; one=$(git rev-parse HEAD); rm a; save Two; git replace $one $base
				info=$(git rev-parse --git-common-dir)/info; mkdir -p $info; echo $(git rev-parse HEAD) $base > $info/grafts`,
			want: "secret: a:1 in commit EARLIER",
		},
		"taken out":        {base: `echo "$KEY $TOKEN" > a`, agent: `echo none > a`},
		"moved":            {base: `(echo $TOKEN; seq 9) > a`, agent: `(seq 9; echo "    $TOKEN,") > a`},
		"renamed":          {base: `echo $TOKEN > a`, agent: `git mv a b`},
		"one for another":  {base: `echo ${TOKEN}a > a`, agent: `echo ${TOKEN}b > a`, want: "token_shape: a:1"},
		"an ordinary line": {agent: `echo postgres://user:password@localhost 0199a213-81c0-4800-8aa1-bbab2a035a53 $(git rev-parse HEAD) > a`},
	} {
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); testing.Short() && name == "a line of 60 MB" {
				t.Skip("it takes seconds")
			}
			w := newWorld(t, c.base)
			w.agent(c.agent)
			inspection, holds := w.inspect()
			w.equal("holds", leaks(holds), strings.ReplaceAll(c.want, "HEAD", w.Dispatch.Commit[:7]))
			if told := fmt.Sprint(inspection, holds); strings.Contains(told, knownKey[:4]) || strings.Contains(told, token) {
				t.Errorf("the value is in %s", told)
			}
		})
	}
}

func TestSecretsComeBeforeGuardsAndNameTheirKind(t *testing.T) {
	w := newWorld(t, "")
	w.agent(`for i in $(seq 200); do echo $TOKEN > $i; done; echo "$KEY" | base64 > key`)
	_, holds := w.inspect()
	if len(holds) != 3 || !holds[2].Cause.Is(feedback.CauseGuard) {
		t.Fatalf("holds: %v", holds)
	}
	w.equal("the secret", holds[0].String(), "it can never be published: it holds a secret in base64 from this machine (key:1)")
	w.equal("the shape", holds[1].String(), "it holds what looks like a GitHub token (1:1, 10:1, 100:1, 101:1, 102:1 and 195 more)")
}

func TestAnOrdinaryFixNeedsNoRemote(t *testing.T) {
	w := newWorld(t, "seq 200 300 > old.txt; echo a > same.txt")
	for i, path := range []string{"app.txt", "old.txt", "new.txt", "same.txt", "", "app.txt"} {
		w.State.Items = append(w.State.Items, &feedback.Item{ID: int64(i + 1), Content: feedback.Content{Path: path}})
	}
	w.Dispatch.Batch = []feedback.BatchItem{{Item: 1}, {Item: 2}, {Item: 3}, {Item: 4}, {Item: 5}}
	w.agent(`echo b > same.txt; git mv old.txt new.txt; save One; echo a > same.txt; echo x >> app.txt; touch b c d e; rm -rf ~/api.git`)
	got, holds := w.inspect()
	w.equal("holds", len(holds), 0)
	w.equal("commit", got.Commit, w.Dispatch.Commit)
	w.equal("own", strings.Join(got.Own, "\n"), w.sh(w.Tree.Dir(), "git rev-parse HEAD~ HEAD"))
	w.equal("files", fmt.Sprint(got.Touched, got.Paths, got.Files), "[1 2 3] [app.txt b c d e] 6")
	w.equal("a record of the guards", got.Guards != "", true)
}

func TestOnlyTheAgentsOwnChangesAreJudged(t *testing.T) {
	const merge = "git fetch -q origin main; git merge -q --no-ff --no-commit FETCH_HEAD || true\n"
	for name, c := range map[string]struct {
		agent, paths, leaks string
		own                 int
	}{
		"a clean merge":        {agent: merge + "save Merge; echo > fix", paths: "fix", own: 2},
		"a conflict":           {agent: "echo ours >> app.txt; save Ours\n" + merge + "(seq 100; echo theirs) > app.txt; save Merge", paths: "app.txt", own: 2},
		"a secret in a merge":  {agent: merge + `echo "$KEY" > fix; save Merge`, paths: "fix", leaks: "secret: fix:1", own: 1},
		"a merge that deletes": {agent: merge + "git rm -qf theirs; save Merge", paths: "theirs", own: 1},
		"a merge driver": {
			agent: `echo ours >> app.txt; echo 'app.txt merge=mine' > .gitattributes; save Ours; git config merge.mine.driver 'echo "$KEY" > %A'` + "\n" + merge + "save Merge",
			paths: ".gitattributes app.txt", leaks: "secret: app.txt:1", own: 2,
		},
		"a branch that the remote lacks": {
			agent: `git checkout -q --detach; echo "$KEY" > side; save Side; git update-ref refs/remotes/origin/main HEAD; git checkout -q -; git merge -q --no-ff -m Merge origin/main`,
			paths: "side", leaks: "secret: side:1 in commit EARLIER", own: 2,
		},
		"an octopus": {
			agent: `side() { git commit-tree -p HEAD -m $1 HEAD^{tree}; }; echo "$KEY" > fix; git add fix
				git reset -q $(git commit-tree -p HEAD -p $(side a) -p $(side b) -m Merge $(git write-tree))`,
			paths: "fix", leaks: "secret: fix:1", own: 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.theyPush("main", "echo $TOKEN > theirs; echo theirs >> app.txt")
			w.agent(c.agent)
			got, holds := w.inspect()
			w.equal("holds", leaks(holds), c.leaks)
			w.equal("paths", strings.Join(got.Paths, " "), c.paths)
			w.equal("own commits", len(got.Own), c.own)
		})
	}
}

// capture ends the job as a supervisor does, which notes the commits that the reflog calls foreign.
func (w *world) capture(script string) {
	w.Helper()
	w.sh(w.Tree.Dir(), script)
	var err error
	if w.Dispatch.Commit, err = (worktree.Local{Dir: w.Tree.Dir(), Env: w.Tree.Env}).Capture(w.Context(), "d1", w.Dispatch.Base, "Fix", ""); err != nil {
		w.Fatal(err)
	}
}

func TestAPulledCommitIsNotTheAgents(t *testing.T) {
	w := newWorld(t, "")
	w.theyPush("topic", "echo $TOKEN > theirs")
	w.capture("git pull -q --ff-only; echo > fix")
	got, holds := w.inspect()
	w.equal("before the push", fmt.Sprint(got.Paths, len(got.Own), holds), "[fix] 1 []")

	w.sh(w.Tree.Dir(), "git push -q")
	got, _ = w.inspect()
	w.equal("after it", got.Own[len(got.Own)-1], w.Dispatch.Commit)

	w.sh(w.home, "mv api.git away.git")
	_, _, err := inspect.Inspect(t.Context(), w.Fix)
	w.equal("with no remote", errors.Is(err, worktree.ErrRemoteNeeded), true)
}

func TestACommitIsNotForeignForLookingSo(t *testing.T) {
	w := newWorld(t, "")
	w.capture(`echo "$KEY" > a; git add a; git reset -q $(git commit-tree -p HEAD -m Theirs $(git write-tree)); echo > fix`)
	_, holds := w.inspect()
	w.equal("holds", leaks(holds), "secret: a:1 in commit EARLIER")
}

func TestWhatCannotBeReadIsHeld(t *testing.T) {
	for name, c := range map[string]struct{ agent, after, leaks, reason string }{
		"too large": {agent: `echo "$KEY" > a; head -c 270000000 /dev/zero > b`, leaks: "secret: a:1; unchecked: ", reason: "larger than 256 MiB"},
		"too many commits": {
			agent: `for i in $(seq 1001); do printf 'commit refs/heads/many\ncommitter A <a@example.com> 1 +0000\ndata 0\n'; [ $i != 1 ] || echo "from $HEAD"; done | git fast-import --quiet; git reset -q many`,
			leaks: "unchecked: ", reason: "more than 1000 commits",
		},
		"too many findings": {agent: `yes $TOKEN | head -n 110000 > a`, leaks: "token_shape: a:1, a:2, a:3, a:4, a:5; unchecked: ", reason: "more than 100000 places"},
		"a lost object": {
			agent: "echo fix > a", after: `rm -f ../../clones/*/"objects/$(git rev-parse HEAD:a | sed 's|..|&/|')"`,
			leaks: "unchecked: ", reason: "git log: fatal",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "too large" {
				t.Skip("it writes 270 MB")
			}
			t.Parallel()
			w := newWorld(t, "")
			w.agent("HEAD=" + w.Dispatch.Base + "\n" + c.agent)
			w.sh(w.Tree.Dir(), c.after)
			_, holds := w.inspect()
			w.equal("holds", leaks(holds), c.leaks)
			if !strings.Contains(fmt.Sprint(holds), c.reason) {
				t.Errorf("%q is not in %v", c.reason, holds)
			}
		})
	}
}

func TestAnEndedContextIsNoHold(t *testing.T) {
	w := newWorld(t, "")
	w.agent("echo > a")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, holds, err := inspect.Inspect(ctx, w.Fix)
	w.equal("the answer", fmt.Sprint(holds, err), "[] context canceled")
}

func BenchmarkInspect(b *testing.B) {
	// Each file has 40 lines, and 2 kB.
	const write = `awk -v n=%d -v word=%s 'BEGIN { for (f = 0; f < n; f++) { name = word "/" f ".go"
		for (i = 0; i < 40; i++) print "\tif err := access(task, " f ", " i "); err != nil { // " word > name; close(name) } }'`
	for _, c := range []struct {
		name, agent string
		files       int
	}{
		{"ordinary", "for f in 1 2 3; do seq 10 >> old/$f.go; done", 3},
		{"10000files", "mkdir new; " + fmt.Sprintf(write, 10_000, "new"), 10_000},
		{"60MB", "head -c 60000000 /dev/urandom > server.bin", 1},
	} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b, "mkdir old; "+fmt.Sprintf(write, 2000, "old"))
			for i := range 9 {
				w.Secrets = append(w.Secrets, fmt.Sprint(i, knownKey))
			}
			w.agent(c.agent)
			for b.Loop() {
				got, holds := w.inspect()
				w.equal("read", fmt.Sprint(got.Files, leaks(holds)), fmt.Sprint(c.files))
			}
		})
	}
}
