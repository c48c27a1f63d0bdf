package worktree_test

import "testing"

// conflicted begins a job in which app.txt conflicts, and returns the heads of both branches.
func (w *world) conflicted() (ours, theirs string) {
	w.Helper()
	w.theyPush("echo topic > app.txt; printf 'Heading\\n=======\\n' > notes.md")
	w.theyPush("git checkout -q main; echo main > app.txt; echo base > base.txt")
	ours = w.start()
	theirs = w.must(w.FetchBase(w.Context(), w.URL, "main"))
	w.ok(w.local().BeginMerge(w.Context(), theirs))
	return ours, theirs
}

func TestAMergeIsConcludedHoweverTheAgentLeavesIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, app string }{
		"edited":    {"echo both > app.txt", "both"},
		"staged":    {"git checkout --theirs app.txt; git add app.txt", "main"},
		"committed": {"git checkout --ours app.txt; git add app.txt; git commit -q --no-edit", "topic"},
	} {
		t.Run(name, func(t *testing.T) {
			inBoth(t, func(w *world) {
				ours, theirs := w.conflicted()
				w.agent(c.script + "; echo more > more.txt")
				commit := w.must(w.capture(ours))
				merged, err := w.local().Merged(w.Context(), commit, ours, theirs)
				w.ok(err)
				w.equal("merged", merged, true)
				w.equal("parents", w.git(w.Dir(), "log", "-1", "--format=%P", commit+"^"), ours+" "+theirs)
				w.equal("files", w.show(commit+":app.txt")+w.show(commit+":base.txt")+w.show(commit+":more.txt")+w.dirt(), c.app+"basemore")
				w.ok(w.Push(w.Context(), commit, ours))
			})
		})
	}
}

func TestMarkersThatRemainAreFoundAndRolledBack(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"untouched": "", "one left": "printf 'topic\\r\\n=======\\r\\nmain\\r\\n' > app.txt"} {
		t.Run(name, func(t *testing.T) {
			inBoth(t, func(w *world) {
				ours, theirs := w.conflicted()
				w.agent(script)
				_, err := w.local().Merged(w.Context(), w.must(w.capture(ours)), ours, theirs)
				w.fails(err, `conflict markers remain in "app.txt"`)
				w.must(w.Rescue(w.Context(), "d1", ours))
				w.equal("checkout", w.head()+w.dirt()+w.read("base.txt"), ours+"absent")
			})
		})
	}
}

func TestAnAbortedMergeIsNotMerged(t *testing.T) {
	w := newWorld(t)
	ours, theirs := w.conflicted()
	w.agent("git merge --abort; echo more > more.txt")
	merged, err := w.local().Merged(t.Context(), w.must(w.capture(ours)), ours, theirs)
	w.ok(err)
	w.equal("merged", merged, false)
}

func TestAConflictWithNoMarkersNeedsADecision(t *testing.T) {
	t.Parallel()
	for script, decided := range map[string]bool{"true": false, "rm app.txt": true, "git add app.txt": true, "git commit -qam Merge": true} {
		t.Run(script, func(t *testing.T) {
			w := newWorld(t)
			w.theyPush("echo topic > app.txt; printf 'One\\n=======\\n' > notes.md")
			w.theyPush("git checkout -q main; rm app.txt; printf 'Two\\n=======\\n' > notes.md")
			ours := w.start()
			theirs := w.must(w.FetchBase(t.Context(), w.URL, "main"))
			w.ok(w.local().BeginMerge(t.Context(), theirs))
			w.agent("printf 'One\\n=======\\nTwo\\n=======\\n' > notes.md; " + script)
			if _, err := w.local().Merged(t.Context(), w.must(w.capture(ours)), ours, theirs); decided {
				w.ok(err)
			} else {
				w.fails(err, `"app.txt", which has no markers`)
			}
		})
	}
}

func TestMarkersAreFoundInAFileThatDiffsAsBinary(t *testing.T) {
	w := newWorld(t)
	w.theyPush("echo 'app.txt -diff' > .gitattributes")
	ours, theirs := w.conflicted()
	_, err := w.local().Merged(t.Context(), w.must(w.capture(ours)), ours, theirs)
	w.fails(err, `conflict markers remain in "app.txt"`)
}
