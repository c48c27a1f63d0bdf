package dispatch_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// stage is how far a dispatch has got when a row's events happen. It is reached from an earlier one.
type stage struct {
	name  string
	from  *stage
	reach event
}

var (
	unclaimed = &stage{name: "unclaimed"}
	claimed   = &stage{"claimed", unclaimed, func(w *world) {
		w.dieWhen(func(p point) bool { return p.call == "Start" }, start)
	}}
	working  = &stage{"working", unclaimed, start}
	finished = &stage{"finished", working, func(w *world) { w.finish(&w.runner.jobs[0], false) }}
	awaiting = &stage{"awaiting", finished, func(w *world) {
		publishSetToAsk(w)
		advance(w)
	}}
	beforePush = &stage{"beforePush", finished, func(w *world) {
		w.dieWhen(func(point) bool { return w.state().Unsettled().Stage == feedback.Publishing }, advance)
	}}
	afterPush = &stage{"afterPush", beforePush, func(w *world) {
		w.dieWhen(func(point) bool { return w.pushes() > 0 }, advance)
	}}
	guarded = &stage{"guarded", finished, func(w *world) {
		guardHolds(w)
		advance(w)
	}}
	refused = &stage{"refused", finished, func(w *world) {
		pushRefused(w)
		advance(w)
	}}
	// fixed has pushed the fix, and its replies have gone out.
	fixed = &stage{"fixed", finished, func(w *world) {
		advance(w)
		for _, entry := range w.waiting(store.GitHub) {
			w.ok(w.store.FinishWrite(w.Context(), entry, strconv.FormatInt(100+entry.ID, 10), ""))
		}
	}}
	undoing = &stage{"undoing", fixed, beginUndo}
	// verifying has replayed the fix on a colleague's commit, and checks it again.
	verifying = &stage{"verifying", beforePush, func(w *world) {
		branchMoves(w)
		advance(w)
	}}
)

func start(w *world)     { _, w.err = w.dispatcher().Start(w.Context(), w.key, nil) }
func beginUndo(w *world) { _, w.err = w.dispatcher().Undo(w.Context(), w.key) }
func advance(w *world)   { _, w.err = w.dispatcher().Advance(w.Context(), w.key) }

// event is something that happens to a dispatch. Its function's name goes into the name of the test.
type event func(*world)

// The operator. Every row ends with a tick.

// tick takes the dispatch as far as it goes. If the process dies, a new one takes over.
func tick(w *world) {
	follow := func() { w.err = w.dispatcher().Follow(w.Context(), w.key) }
	if follow(); w.err == nil && w.starts && len(w.runner.jobs) == 0 {
		if start(w); w.err == nil {
			follow()
		}
	}
	if w.err == nil && w.undoes && len(w.state().Dispatches) == 1 {
		if beginUndo(w); w.err == nil {
			follow()
		}
	}
	if w.dead {
		w.close()
		w.open()
		tick(w)
	}
}

func dispatched(w *world)   { w.starts = true }
func synced(w *world)       { w.ok(w.sync(w.Context())) }
func minutesLater(w *world) { w.now = w.now.Add(59 * time.Minute) }
func anHourLater(w *world)  { w.now = w.now.Add(time.Hour) }

// The user.

func stop(w *world) { w.change(func(s *feedback.State) { s.Unsettled().Cancel = feedback.Stopped }) }
func discard(w *world) {
	w.change(func(s *feedback.State) { s.Unsettled().Cancel = feedback.Discarded })
}

// restored has a discard carried out, and then undoes it.
func restored(w *world) {
	if tick(w); w.err == nil {
		w.err = w.dispatcher().Restore(w.Context(), w.key, "")
	}
	if w.dead { // The user tries again, unless the work waits already.
		if tick(w); w.state().Unsettled() == nil {
			restored(w)
		}
	}
}

func publish(w *world) { w.change(func(s *feedback.State) { s.Unsettled().Release() }) }

func publishOverShapes(w *world) {
	w.change(func(s *feedback.State) { s.Unsettled().Release(feedback.CauseTokenShape) })
}
func sendBack(w *world) {
	w.change(func(s *feedback.State) { s.Unsettled().Cancel = feedback.Revised })
}
func undo(w *world) { w.undoes = true }

func guardHolds(w *world)        { w.guard = `"app.txt" in diff.paths` }
func guardRemoved(w *world)      { w.guard = "false" }
func guardFails(w *world)        { w.guard = `diff.paths[7] == ""` }
func guardsOthersFiles(w *world) { w.guard = `"other.txt" in diff.paths` }

func switchedToAssist(w *world)   { w.mode = "assist" }
func assistNotYetLoaded(w *world) { w.editedMode = "assist" }
func publishSetToAsk(w *world)    { w.publish = "ask" }
func publishSetToAuto(w *world)   { w.publish = "auto" }

func commitLost(w *world) { w.ok(os.RemoveAll(w.home().Git())) }

// GitHub. The store hears of these when the dispatch reads the pull request again, or once it is synced.

func closed(w *world)       { w.pr.Open = false }
func merged(w *world)       { w.pr.Open, w.pr.Merged = false, true }
func forkDeleted(w *world)  { w.pr.HeadRepo = "" }
func firstEdited(w *world)  { w.comments[0] = "Leave this error alone." }
func firstDeleted(w *world) { w.comments[0] = "" }
func userAnswers(w *world)  { w.answer, w.now = "This is on purpose.", w.now.Add(time.Minute) }
func githubDenies(w *world) {
	w.githubErr = fmt.Errorf("HTTP 403: %w", feedback.ErrDenied)
}
func githubDown(w *world)   { w.githubErr = errors.New("HTTP 502") }
func githubIsBack(w *world) { w.githubErr = nil }

// The remote.

func branchMoves(w *world) {
	w.commitOnRemote("topic", "topic", "theirs", "other.txt", strconv.Itoa(len(w.runner.jobs)))
}

func branchKeepsMoving(w *world) {
	branchMoves(w)
	w.runner.duringVerify = branchMoves
}

func branchMovesDuringPush(w *world) {
	w.commitOnRemote("next", "topic", "theirs", "other.txt", "theirs")
	w.serve("receivepack", "git -C '"+w.remote()+"' branch -M next topic 2>/dev/null; git-receive-pack")
}

func branchResetAfterPush(w *world) {
	w.serve("receivepack", `serve() { git-receive-pack "$1"; git -C "$1" update-ref refs/heads/topic topic^; }; serve`)
}

func branchConflicts(w *world)  { w.commitOnRemote("topic", "topic", "theirs", "app.txt", "otherwise") }
func branchGetsTheFix(w *world) { w.commitOnRemote("topic", "topic", "theirs", "app.txt", fixedText) }
func branchRewritten(w *world) {
	w.commitOnRemote("next", "", "rewritten", "app.txt", "broken")
	w.git(w.remote(), "branch", "-M", "next", "topic")
}
func branchDeleted(w *world) { w.git(w.remote(), "update-ref", "-d", "refs/heads/topic") }

func remoteDown(w *world)   { w.serve("uploadpack", "echo 'Connection refused' >&2; false") }
func remoteDenies(w *world) { w.serve("uploadpack", "echo 'Repository not found' >&2; false") }
func pushCutOff(w *world)   { w.serve("receivepack", "echo 'Connection reset by peer' >&2; false") }
func remoteIsBack(w *world) {
	w.git(w.dir, "config", "--global", "--remove-section", "remote."+w.url())
}

func pushRefused(w *world) {
	refuse, err := exec.LookPath("false")
	w.ok(err)
	hooks := filepath.Join(w.remote(), "hooks")
	w.ok(os.Mkdir(hooks, 0o700))
	w.ok(os.Symlink(refuse, filepath.Join(hooks, "pre-receive")))
}

func remoteFalters(w *world) {
	w.serve("receivepack", "echo '! [remote rejected] Internal Server Error' >&2; false")
}
func pushAllowed(w *world)      { w.ok(os.RemoveAll(filepath.Join(w.remote(), "hooks"))) }
func sameLinesChanged(w *world) { w.commitOnRemote("topic", "topic", "again", "app.txt", "otherwise") }

// The agent and its runner.

func (w *world) agent(edits bool, result feedback.Result, claims ...feedback.ClaimOutcome) {
	w.runner.edits, w.runner.result, w.runner.claims = edits, result, claims
}

func fixes(w *world) { w.agent(true, feedback.Result{}, feedback.ClaimFixed, feedback.ClaimFixed) }
func fixesAndDeclines(w *world) {
	w.agent(true, feedback.Result{}, feedback.ClaimFixed, feedback.ClaimDeclined)
}
func fixesUnreported(w *world) { w.agent(true, feedback.Result{}) }
func onlyClaimsFixes(w *world) {
	w.agent(false, feedback.Result{}, feedback.ClaimFixed, feedback.ClaimFixed)
}
func editsButAnswers(w *world) {
	w.agent(true, feedback.Result{}, feedback.ClaimAnswered, feedback.ClaimNeedsHuman)
}
func leaksASecret(w *world)   { w.runner.leaves = "KEY=" + secret }
func leavesAToken(w *world)   { w.runner.leaves = "ghp_" + "Zq8Lm2Xv7Rt4Kp9Bn3Wd6Yc1Hs5Jf0Ga8Ue2" }
func workIsStranded(w *world) { w.agent(false, feedback.Result{Failure: "too large", Stranded: true}) }
func onlyAnswers(w *world) {
	w.agent(false, feedback.Result{}, feedback.ClaimAnswered, feedback.ClaimAnswered)
}
func agentFails(w *world) { w.agent(true, feedback.Result{Failure: "exit status 1"}) }
func jobIsStale(w *world) { w.agent(false, feedback.Result{Failure: "no such base", Stale: true}) }

func agentLimited(w *world) {
	w.agent(false, feedback.Result{Failure: "usage limit", Limit: &feedback.Pause{Reason: "usage limit"}})
}

func onLastAttempt(w *world) {
	w.change(func(s *feedback.State) { s.Items[0].Attempts, s.Items[1].Attempts = 1, 1 })
}

func verifyFails(w *world) { w.runner.verifyFailure = "exit status 1" }
func noWorker(w *world) {
	w.runner.outage = &feedback.Outage{Cause: feedback.CauseNoWorker, Reason: "no worker serves the queue"}
}
