package worktree_test

import "testing"

// withSecret has an ignored file on disk before the job begins.
func (w *world) withSecret() (base string) {
	w.prepare()
	w.agent("echo secret > keys.log")
	return w.start()
}

func TestAFileThatTheAgentUnignoresIsNeitherCommittedNorRemoved(t *testing.T) {
	inBoth(t, func(w *world) {
		base := w.withSecret()
		w.agent("echo /build.log > .gitignore; echo new > new.log")
		w.equal("committed", w.touched(base, w.must(w.capture(base))), ".gitignore "+ticketDoc+" new.log")
		w.must(w.Rescue(w.Context(), "d1", base))
		w.equal("checkout", w.head()+w.dirt()+w.read("keys.log"), base+"secret\n")
	})
}

func TestAnAgentThatAddsAFileWhichWasIgnoredFails(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"staged":     "git add -A",
		"committed":  "git add -A; git commit -qm All",
		"in history": "git add -A; git commit -qm All; git rm -q --cached keys.log; git commit -qm Oops",
	} {
		t.Run(name, func(t *testing.T) {
			inBoth(t, func(w *world) {
				base := w.withSecret()
				w.agent("echo /build.log > .gitignore; " + script)
				w.fails(errOf(w.capture(base)), `added "keys.log", which git ignored`)
				w.must(w.Rescue(w.Context(), "d1", base))
				w.equal("checkout", w.head()+w.dirt()+w.read("keys.log"), base+"secret\n")
			})
		})
	}
}

func TestAFileThatSetupMadeOrAColleagueUnignoresIsNotCommitted(t *testing.T) {
	inBoth(t, func(w *world) {
		w.prepare()
		w.agent("echo secret > keys.log")
		if w.UserDir != "" {
			w.theyPush("echo /build.log > .gitignore")
			w.prepare()
		}
		base := w.head()
		w.ok(w.local().FinishSetup(w.Context(), []string{"make keys"}))
		w.agent("echo /other.log > .gitignore")
		w.equal("committed", w.touched(base, w.must(w.capture(base))), ".gitignore")
	})
}

func TestAMergeOverwritesNoIgnoredFileOfTheUsers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ mine, theirs, inTheWay string }{
		"a file":               {"a.log", "a.log", "a.log"},
		"a file in a folder":   {"a.log/key", "a.log/key", "a.log/"},
		"a folder for a file":  {"a.log", "a.log/key", "a.log"},
		"a file for a folder":  {"keys/a.log", "keys", "keys/a.log"},
		"beside it, no danger": {"a.log/key", "a.log/other", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := usersWorld(t)
			w.theyPush("echo topic > app.txt")
			w.git(w.colleague, "checkout", "-q", "main")
			w.write(w.colleague, files{c.theirs: "template\n", "app.txt": "main\n"})
			w.theyPush("git add -f .")
			w.write(w.UserDir, files{c.mine: "my only copy\n"})
			w.start()
			if err := w.local().BeginMerge(t.Context(), w.must(w.FetchBase(t.Context(), w.URL, "main"))); c.inTheWay == "" {
				w.ok(err)
			} else {
				w.fails(err, `overwrite the ignored "`+c.inTheWay+`"`)
			}
			w.equal("my file", w.read(c.mine), "my only copy\n")
		})
	}
}
