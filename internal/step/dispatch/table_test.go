package dispatch_test

import (
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/intents"
	. "github.com/reviewloop/reviewloop/internal/feedback" //nolint:revive // A row has to fit on a line.
)

var (
	addressed = items{Addressed, Addressed}
	held      = items{Held, Held}
	ignored   = items{Ignored, Ignored}
	queued    = items{Queued, Queued}
	back      = items{New, New}
	once      = [2]int{1, 1}

	bothResolved = writes{{WriteReply, "1"}, {WriteResolve, "1"}, {WriteReply, "2"}, {WriteResolve, "2"}}
	bothReopened = writes{{WriteReply, "1"}, {WriteReply, "2"}, {WriteReopen, "1"}, {WriteReopen, "2"}}
	ourGuard     = CauseGuard.About("ours")
	blocked      = alerts{intents.EscalateBlocked}
	asked        = alerts{intents.EscalateGuidance}

	// pushed is the ordinary ending, and replayed the same on top of a colleague's commit.
	pushed   = ending{Outcome: Completed, Items: addressed, Branch: "start fix", Pushes: 1, Writes: bothResolved}
	replayed = ending{Outcome: Completed, Items: addressed, Branch: "start theirs fix", Pushes: 1, Writes: bothResolved}
	// released is the ordinary ending of work that had waited.
	released = ending{Outcome: Completed, Items: addressed, Branch: "start fix", Pushes: 1, Writes: bothResolved, Alerts: asked}
	undone   = ending{Outcome: Completed, Items: held, Branch: `start fix Revert "fix"`, Pushes: 2, Writes: bothReopened}
)

// waits is work that a person must publish or discard, and has been told of once.
func waits(cause Cause) ending {
	return ending{Stage: Awaiting, Held: cause, Items: queued, Branch: "start", Alerts: asked, Backup: true}
}

// failed costs an attempt, keeps the work, and leaves the branch as others made it.
func failed(branch string) ending {
	return ending{Outcome: Failed, Items: back, Attempts: once, Branch: branch, Backup: true}
}

// stuck costs nothing, and is tried again at the next tick.
func stuck(stage Stage) ending {
	return ending{Stage: stage, Error: true, Items: queued, Branch: "start", Backup: true}
}

// mainPath goes through every stage of an ordinary fix.
var mainPath = row{unclaimed, on{dispatched}, pushed}

// table says how a dispatch of two items ends. The stages and events are in events_test.go.
var table = []row{
	{unclaimed, on{switchedToAssist, dispatched}, ending{Error: true, Items: back, Branch: "start"}},
	{unclaimed, on{closed, dispatched}, ending{Error: true, Items: ignored, Branch: "start"}},
	{unclaimed, on{remoteDown, dispatched}, ending{Error: true, Items: back, Branch: "start"}},

	{claimed, on{}, ending{Outcome: Abandoned, Items: back, Branch: "start"}},
	{claimed, on{stop}, ending{Outcome: Stopped, Items: held, Branch: "start"}},
	{claimed, on{closed, synced}, ending{Outcome: Abandoned, Items: ignored, Branch: "start"}},

	{working, on{stop}, ending{Outcome: Stopped, Items: held, Branch: "start", Backup: true}},
	{working, on{closed, synced}, ending{Outcome: Closed, Items: ignored, Branch: "start", Backup: true}},
	{working, on{agentFails}, failed("start")},
	{working, on{onLastAttempt, agentFails}, ending{Outcome: Failed, Items: held, Attempts: [2]int{2, 2}, Branch: "start", Backup: true}},
	{working, on{agentLimited}, ending{Outcome: Limited, Items: back, Branch: "start", Alerts: alerts{intents.EscalateBlocked}, Paused: true}},
	{working, on{jobIsStale}, ending{Outcome: Failed, Items: back, Attempts: once, Branch: "start"}},
	{working, on{jobIsStale, branchRewritten}, ending{Outcome: Abandoned, Items: back, Branch: "rewritten"}},
	{working, on{onlyClaimsFixes}, ending{Outcome: Completed, Items: back, Attempts: once, Branch: "start"}},
	{working, on{editsButAnswers}, ending{Outcome: Completed, Items: items{Answered, Held}, Branch: "start", Writes: writes{{WriteReply, "1"}}, Backup: true}},
	{working, on{fixesUnreported}, ending{Outcome: Completed, Items: addressed, Branch: "start fix", Pushes: 1, Writes: writes{{WriteReply, "1"}, {WriteReply, "2"}}}},
	{working, on{fixesAndDeclines}, ending{Outcome: Completed, Items: items{Addressed, Declined}, Branch: "start fix", Pushes: 1, Writes: bothResolved[:3], Alerts: asked}},
	{working, on{noWorker, tick, anHourLater}, ending{Stage: Working, Error: true, Items: queued, Branch: "start"}},
	{working, on{noWorker, stop}, ending{Outcome: Stopped, Items: held, Branch: "start", Backup: true}},
	{working, on{noWorker, closed, synced}, ending{Outcome: Closed, Items: ignored, Branch: "start", Backup: true}},

	{finished, on{}, pushed},
	{finished, on{stop}, ending{Outcome: Stopped, Items: held, Branch: "start", Backup: true}},
	{finished, on{merged}, ending{Outcome: Closed, Items: ignored, Branch: "start", Backup: true}},
	{finished, on{publishSetToAsk}, waits(CauseAsk)},
	{finished, on{switchedToAssist}, waits(CauseAssist)},
	{finished, on{assistNotYetLoaded}, waits(CauseAssist)},
	{finished, on{firstEdited}, ending{Outcome: Revised, Items: back, Branch: "start", Backup: true}},
	{finished, on{firstDeleted}, ending{Outcome: Withdrawn, Items: items{Ignored, New}, Branch: "start", Backup: true}},
	{finished, on{userAnswers}, waits(CauseSaid.About("answer"))},
	{finished, on{userAnswers, tick, publish}, ending{Outcome: Completed, Items: addressed, Branch: "start fix", Pushes: 1, Writes: append(bothResolved[:1:1], bothResolved[2:]...), Alerts: asked}},
	{working, on{onlyAnswers, firstDeleted}, ending{Outcome: Completed, Items: items{Ignored, Answered}, Branch: "start", Writes: writes{{WriteReply, "2"}}}},
	{awaiting, on{firstDeleted, synced}, ending{Outcome: Withdrawn, Items: items{Ignored, New}, Branch: "start", Alerts: asked, Backup: true}},
	{verifying, on{firstDeleted}, ending{Outcome: Withdrawn, Items: items{Ignored, New}, Branch: "start theirs", Backup: true}},
	{afterPush, on{firstEdited}, ending{Outcome: Completed, Items: items{New, Addressed}, Branch: "start fix", Pushes: 1, Writes: bothResolved[2:]}},
	{finished, on{branchMoves}, replayed},
	{finished, on{githubDenies, tick, minutesLater}, stuck(Working)},
	{finished, on{githubDenies, tick, anHourLater}, failed("start")},
	{finished, on{githubDown, tick, anHourLater}, stuck(Working)},
	{finished, on{githubDown, tick, anHourLater, githubDenies}, stuck(Working)},
	{finished, on{githubDenies, tick, githubDown, tick, anHourLater, githubDenies}, failed("start")},
	{finished, on{githubDenies, tick, anHourLater, githubIsBack}, pushed},

	{awaiting, on{}, waits(CauseAsk)},
	{awaiting, on{publishSetToAuto}, waits(CauseAsk)},
	{awaiting, on{publish}, released},
	{awaiting, on{switchedToAssist, branchMoves, publish}, ending{Outcome: Completed, Items: addressed, Branch: "start theirs fix", Pushes: 1, Writes: bothResolved, Alerts: asked}},
	{awaiting, on{discard}, ending{Outcome: Discarded, Items: held, Branch: "start", Alerts: asked, Backup: true}},
	{awaiting, on{publish, discard, restored}, waits(CauseAsk)},
	{awaiting, on{discard, restored, publish}, released},
	{awaiting, on{discard, restored, branchMoves, publish}, ending{Outcome: Completed, Items: addressed, Branch: "start theirs fix", Pushes: 1, Writes: bothResolved, Alerts: asked}},
	{awaiting, on{discard, tick, commitLost, restored}, ending{Outcome: Discarded, Items: held, Branch: "start", Alerts: asked}},
	{awaiting, on{stop}, ending{Outcome: Stopped, Items: held, Branch: "start", Alerts: asked, Backup: true}},
	{awaiting, on{merged, synced}, ending{Outcome: Closed, Items: ignored, Branch: "start", Alerts: asked, Backup: true}},
	{awaiting, on{closed, publish}, ending{Outcome: Closed, Items: ignored, Branch: "start", Alerts: asked, Backup: true}},
	{awaiting, on{commitLost, publish}, ending{Outcome: Failed, Items: back, Attempts: once, Branch: "start", Alerts: asked}},

	{awaiting, on{sendBack}, ending{Outcome: Revised, Items: back, Branch: "start", Alerts: asked, Backup: true}},
	{awaiting, on{guardHolds, publish}, ending{Stage: Awaiting, Held: ourGuard, Items: queued, Branch: "start", Alerts: append(asked, asked...), Backup: true}},

	{finished, on{guardFails}, waits(ourGuard)},
	{finished, on{guardsOthersFiles, branchMoves}, replayed},
	{guarded, on{}, waits(ourGuard)},
	{guarded, on{guardRemoved}, waits(ourGuard)},
	{guarded, on{publish}, released},
	{guarded, on{branchMoves, publish}, ending{Outcome: Completed, Items: addressed, Branch: "start theirs fix", Pushes: 1, Writes: bothResolved, Alerts: asked}},

	{working, on{leaksASecret}, waits(CauseSecret)},
	{working, on{leaksASecret, tick, publishOverShapes}, waits(CauseSecret)},
	{working, on{leavesAToken, tick, publish}, waits(CauseTokenShape)},
	{working, on{leavesAToken, tick, publishOverShapes}, released},
	{working, on{workIsStranded}, ending{Outcome: Stranded, Items: held, Branch: "start"}},

	{refused, on{}, ending{Stage: Awaiting, Held: CausePushRefused, Items: queued, Branch: "start", Alerts: blocked, Backup: true}},
	{refused, on{publish}, ending{Stage: Awaiting, Held: CausePushRefused, Items: queued, Branch: "start", Alerts: blocked, Backup: true}},
	{refused, on{pushAllowed, publish}, ending{Outcome: Completed, Items: addressed, Branch: "start fix", Pushes: 1, Writes: bothResolved, Alerts: blocked}},

	{fixed, on{undo}, undone},
	{undoing, on{switchedToAssist, publishSetToAsk, guardHolds}, undone},
	{undoing, on{branchMoves}, ending{Outcome: Completed, Items: held, Branch: `start fix theirs Revert "fix"`, Pushes: 2, Writes: bothReopened}},
	{undoing, on{sameLinesChanged}, ending{Outcome: Failed, Items: addressed, Branch: "start fix again", Pushes: 1}},
	{undoing, on{pushRefused}, ending{Stage: Awaiting, Held: CausePushRefused, Items: addressed, Branch: "start fix", Pushes: 1, Alerts: blocked}},
	{undoing, on{pushRefused, tick, discard, restored, pushAllowed, publish}, ending{Outcome: Completed, Items: held, Branch: undone.Branch, Pushes: 2, Writes: bothReopened, Alerts: blocked}},
	{undoing, on{stop}, ending{Outcome: Stopped, Items: addressed, Branch: "start fix", Pushes: 1}},

	{beforePush, on{}, pushed},
	{beforePush, on{stop}, ending{Outcome: Stopped, Items: held, Branch: "start", Backup: true}},
	{beforePush, on{remoteDown, stop}, ending{Outcome: Stopped, Items: held, Branch: "start", Backup: true}},
	{beforePush, on{closed}, ending{Outcome: Closed, Items: ignored, Branch: "start", Backup: true}},
	{beforePush, on{switchedToAssist}, waits(CauseAssist)},
	{beforePush, on{branchMovesDuringPush}, replayed},
	{beforePush, on{branchRewritten}, ending{Outcome: Completed, Items: addressed, Branch: "rewritten fix", Pushes: 1, Writes: bothResolved}},
	{beforePush, on{branchConflicts}, failed("start theirs")},
	{beforePush, on{branchGetsTheFix}, failed("start theirs")},
	{beforePush, on{branchKeepsMoving}, failed("start theirs theirs theirs theirs")},
	{beforePush, on{branchDeleted}, failed("")},
	{beforePush, on{forkDeleted}, failed("start")},
	{beforePush, on{guardHolds}, waits(ourGuard)},
	{beforePush, on{remoteFalters}, stuck(Publishing)},
	{beforePush, on{pushCutOff}, stuck(Publishing)},
	{beforePush, on{remoteDown, tick, anHourLater}, stuck(Publishing)},
	{beforePush, on{remoteDown, tick, remoteIsBack}, pushed},
	{beforePush, on{remoteDenies, tick, anHourLater}, failed("start")},
	{beforePush, on{commitLost}, ending{Outcome: Failed, Items: back, Attempts: once, Branch: "start"}},

	{afterPush, on{}, pushed},
	{afterPush, on{stop}, pushed},
	{afterPush, on{guardHolds}, pushed},
	{afterPush, on{switchedToAssist}, pushed},
	{afterPush, on{commitLost}, pushed},
	{afterPush, on{remoteDown, commitLost}, pushed},
	{afterPush, on{branchMoves}, ending{Outcome: Completed, Items: addressed, Branch: "start fix theirs", Pushes: 1, Writes: bothResolved}},
	{afterPush, on{merged}, ending{Outcome: Completed, Items: addressed, Branch: "start fix", Pushes: 1}},
	{afterPush, on{branchMoves, merged}, ending{Outcome: Completed, Items: addressed, Branch: "start fix theirs", Pushes: 1}},
	{afterPush, on{githubDenies, tick, anHourLater}, pushed},
	{afterPush, on{remoteDown}, ending{Stage: Publishing, Error: true, Items: queued, Branch: "start fix", Pushes: 1}},

	{verifying, on{}, replayed},
	{verifying, on{guardHolds}, ending{Stage: Awaiting, Held: ourGuard, Items: queued, Branch: "start theirs", Alerts: asked, Backup: true}},
	{verifying, on{verifyFails}, failed("start theirs")},
	{verifying, on{stop}, ending{Outcome: Stopped, Items: held, Branch: "start theirs", Backup: true}},
	{verifying, on{merged}, ending{Outcome: Closed, Items: ignored, Branch: "start theirs", Backup: true}},
	{verifying, on{switchedToAssist}, ending{Stage: Awaiting, Held: CauseAssist, Items: queued, Branch: "start theirs", Alerts: asked, Backup: true}},
	{verifying, on{branchConflicts}, failed("start theirs theirs")},
}

// TestTable plays every row. A crash must not change an ending: -short tries that on the main path alone.
func TestTable(t *testing.T) {
	stages := newStages(t)
	mainPath.run(t, stages, true)
	for _, row := range table {
		row.run(t, stages, !testing.Short())
	}
	// After a crash, a push that was taken back at once cannot be told from one that was never made.
	row{beforePush, on{branchResetAfterPush}, ending{Outcome: Failed, Items: back, Attempts: once, Branch: "start", Pushes: 1, Backup: true}}.run(t, stages, false)
}

func TestOneProcessTellsEachEndOfRestoredWorkOnce(t *testing.T) {
	w := newStages(t).at(t, awaiting).copyTo(t, t.TempDir())
	defer w.close()
	operator, told := w.dispatcher(), 0
	operator.Report = func(event Event) {
		if event.Kind == EventSettle {
			told++
		}
	}
	for i, word := range []event{discard, discard, publish} {
		if w.now = w.now.Add(time.Second); i > 0 {
			w.ok(operator.Restore(w.Context(), w.key, ""))
		}
		word(w)
		w.ok(operator.Follow(w.Context(), w.key))
		state := w.state()
		if operator.ReportEnd(state, state.LastDispatch()); told != i+1 {
			t.Fatalf("%d ends were told of %d", told, i+1)
		}
	}
}
