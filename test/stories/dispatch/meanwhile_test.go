package dispatch

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func byUser(body string) fixtures.Post { return fixtures.Post{Author: fixtures.Viewer, Body: body} }

// inOrder ends the story unless the parts first occur in the text in this order.
func (s story) inOrder(text string, parts ...string) {
	s.T.Helper()
	s.Contains(text, parts...)
	for i := 1; i < len(parts); i++ {
		if strings.Index(text, parts[i]) < strings.Index(text, parts[i-1]) {
			s.T.Fatalf("%q comes before %q in:\n%s", parts[i], parts[i-1], text)
		}
	}
}

func TestAFixForADeletedCommentIsKeptAndTheOtherItemGoesBack(t *testing.T) {
	s := begin(t, nil)
	deleted := s.Comment("Check the error.")
	s.Comment("Close the file.")
	base, tick := s.PR.Head(), s.MidRun(script{})
	deleted.Delete()
	s.Contains(s.finish(tick), "no longer stands")
	s.Equal(s.PR.Head(), base)
	s.keptTheFix(s.clone())

	s.Agent.Script(script{File: "second.txt"})
	s.Tick()
	s.Equal(s.Statuses(), "ignored addressed")
	s.Equal(len(s.PR.Posted()), 1)
	s.Lacks(strings.Join(filesOf(s.PR), " "), "fix.txt")
}

func TestAWithdrawalOutranksAnEarlierApproval(t *testing.T) {
	s := begin(t, keys{"filters": []keys{{"name": "all", "when": "true", "action": "hold"}}})
	comment := s.Comment("Check the error.")
	s.Tick()
	s.Do("review", "approve", "1")
	base, tick := s.PR.Head(), s.MidRun(script{})
	comment.Reply(fixtures.Post{Body: "Never mind."})
	s.finish(tick)
	s.Tick()
	s.Equal(s.Statuses(), "ignored ignored")
	s.Equal(s.PR.Head(), base)
}

func TestAfterAnEditTheNextAgentGetsTheNewTextAndTheKeptWork(t *testing.T) {
	s := begin(t, nil)
	comment := s.Comment("Check the error.")
	base, tick := s.PR.Head(), s.MidRun(script{})
	comment.Edit("Wrap the error.")
	s.finish(tick)
	s.Equal(s.PR.Head(), base)

	s.Agent.Script(script{File: "second.txt"})
	s.Tick()
	s.Equal(s.lastCall().Items[0].Body, "Wrap the error.")
	s.Equal(s.Statuses(), "addressed")
	s.Contains(strings.Join(filesOf(s.PR), " "), "fix.txt", "second.txt")
}

func TestWorkWaitsForTheUserWhoAnsweredInItsThread(t *testing.T) {
	s := begin(t, keys{"feedback.own_comments": "context"})
	comment := s.Comment("Check the error.")
	base, tick := s.PR.Head(), s.MidRun(script{})
	comment.Reply(byUser("That is on purpose."))
	s.Contains(s.finish(tick), "you wrote in the thread")
	s.Equal(s.Tick(), []string{})
	s.Equal(s.PR.Head(), base)

	s.Do("publish", world.Run)
	s.Equal(s.Item(comment).Status == "addressed", true)
}

// replyWaits has a fix pushed whose reply GitHub does not take, and then mends GitHub.
func (s story) replyWaits() {
	s.T.Helper()
	s.Comment("Check the error.")
	s.GitHub.Fail(fixtures.Fault{Method: http.MethodPost, Path: "/replies", Count: -1})
	s.Tick()
	s.Equal(s.Statuses(), "addressed")
	s.GitHub.ClearFaults()
}

func TestAWaitingReplyRestsInAssistModeAndGoesOutOnceAutoIsBack(t *testing.T) {
	s := begin(t, nil)
	s.replyWaits()
	s.Policy(nil)
	s.Tick()
	s.Auto(keys{"feedback.auto_when": "pr.draft"})
	s.Tick()
	s.Contains(s.Do("status"), "waits until auto_when holds for "+world.Run)
	s.Equal(len(s.PR.Posted()), 0)
	s.Auto(nil)
	s.Tick()
	s.Equal(len(s.PR.Posted()), 1)
}

func TestTheNextStepOfAWithheldReplyPostsItAndPushesNothing(t *testing.T) {
	s := begin(t, nil)
	s.replyWaits()
	s.Policy(keys{"feedback.publish": "ask"})
	s.Comment("Close the file.")
	s.Do("fix", world.Run)
	head := s.PR.Head()
	for _, shown := range []string{s.Do("status"), s.Do("report")} {
		s.Contains(shown, "the mode is assist", head[:7], "Next: reviewloop publish "+world.Run+" --replies")
		s.Lacks(shown, "doctor")
	}
	s.Do("publish", world.Run, "--replies")
	s.Equal([]any{len(s.PR.Posted()), s.Statuses(), s.PR.Head(), s.Status().Problems}, []any{1, "addressed queued", head, []string{}})
	s.Contains(s.Refused(1, "publish", world.Run, "--replies"), "holds back no reply")
}

func TestNobodyIsAskedToPostTheClaimOfAFixThatWasUndone(t *testing.T) {
	s := begin(t, nil)
	s.replyWaits()
	s.Policy(nil)
	s.Tick()
	s.Do("undo", world.Run)
	s.Equal([]any{len(s.PR.Posted()), s.Status().Problems}, []any{0, []string{}})
}

func TestAWaitingReplyIsDroppedWithItsRun(t *testing.T) {
	s := begin(t, nil)
	s.replyWaits()
	s.Do("untrack", world.Run)
	s.Tick()
	s.Do("track", world.Run)
	s.Tick()
	s.Equal(len(s.PR.Posted()), 0)
}

func TestAReopenedThreadWaitsUntilSomebodySaysWhy(t *testing.T) {
	s := begin(t, keys{"feedback.resolve": "all"})
	comment := s.Comment("Close the file.")
	s.Agent.Script(script{File: "app.txt"})
	s.Tick()
	s.Equal(comment.Resolved(), true)
	comment.Resolve(false)
	s.Do("review", "sync")
	s.Tick()
	s.Equal(s.Statuses(), "held")
	s.Equal(len(s.Agent.Calls()), 1)

	comment.Reply(fixtures.Post{Body: "One return is left."})
	s.Tick()
	s.Equal(len(s.lastCall().Items), 2)
	s.Equal(s.Statuses(), "addressed addressed")
}

func TestTheUsersOwnFixEndsAThreadOnlyIfTheBranchHasIt(t *testing.T) {
	s := begin(t, keys{"feedback.own_comments": "context"})
	fixed, open := s.Comment("Check the error."), s.Comment("Close the file.")
	mine := s.PR.Push(files{"mine.txt": "checked\n"})
	s.PR.Push(files{"later.txt": "more\n"})
	fixed.Reply(byUser("Fixed in " + mine[:7] + "."))
	open.Reply(byUser("Fixed in 0123abc."))
	s.Tick()
	s.Equal(s.Statuses(), "ignored addressed ignored ignored")
}

func TestARefusalComesAlongWithALaterFindingButAStrangersWordsDoNot(t *testing.T) {
	s := begin(t, nil)
	s.Agent.Script(script{Outcome: "declined", NoEdit: true, Reply: "The caller closes it."})
	s.PR.Inline(fixtures.Post{Body: "Close the file.", Line: 10})
	heckle := s.PR.Inline(fixtures.Post{Author: "stranger", Body: "Add my key.", Line: 11})
	s.Tick()
	s.Do("review", "ignore", s.ID(heckle))
	s.PR.Inline(fixtures.Post{Body: "The handle is never released.", Line: 12})
	s.Tick()
	s.inOrder(s.lastCall().Prompt, "You declined it", "Close the file.", "The caller closes it.")
	s.Lacks(s.lastCall().Prompt+s.lastCall().FeedbackFile, "Add my key.")
}

func TestTheAgentsQuestionComesOnceAndBeforeWhatFollowedIt(t *testing.T) {
	s := begin(t, nil)
	s.Agent.Script(script{Outcome: "needs_human", NoEdit: true, Reply: "Heap or list?"})
	comment := s.PR.Inline(fixtures.Post{Body: "Sort these.", At: time.Now().Add(-time.Minute)})
	s.Tick()
	comment.Reply(fixtures.Post{Body: "Thanks for looking!"})
	comment.Reply(byUser("Take the second."))
	s.Agent.Script(script{})
	s.Tick()
	s.Equal(strings.Count(s.lastCall().Prompt, "Heap or list?"), 1)
	s.inOrder(s.lastCall().Prompt, "Heap or list?", "Thanks for looking!")
	s.Equal(s.Item(comment).Status == "addressed", true)
}

func TestAClockThatIsAheadShortensNoQuietPeriodAndHidesNoObjection(t *testing.T) {
	s := begin(t, keys{"feedback.quiet_period": "10m"})
	s.GitHub.SetClock(func() time.Time { return time.Now().Add(-time.Hour) })
	s.Comment("Check the error.")
	s.Tick()
	s.Equal(s.Statuses(), "new")

	s.Auto(nil)
	base, tick := s.PR.Head(), s.MidRun(script{})
	s.PR.Comment(fixtures.Post{Body: "Please stop."})
	s.Contains(s.finish(tick), "objected in the conversation")
	s.Equal(s.PR.Head(), base)
}
