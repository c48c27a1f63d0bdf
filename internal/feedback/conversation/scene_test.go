package conversation_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/conversation"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/policy"
)

// scene is a pull request on which things happen one after the other, each read and screened as a sync would.
type scene struct {
	*testing.T
	policy *policy.Policy
	state  *feedback.State
	now    time.Time
	posts  []feedback.Content
	// thread is the one that is being written in, and line its place.
	thread     string
	line       int
	approvedAt map[string]time.Time
	// unseen keeps syncs from happening, so that the next sees several things at once.
	unseen bool
}

var actors = map[string]feedback.Actor{
	"me": {Login: "me", CanWrite: true}, "ann": {Login: "ann", CanWrite: true}, "ben": {Login: "ben", CanWrite: true},
	"bot": {Login: "coderabbitai", Bot: true}, "stranger": {Login: "stranger"},
}

func play(t *testing.T, settings string, events []event) *scene {
	p, err := policy.Parse([]byte(settings), "policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	s := &scene{T: t, policy: p, state: &feedback.State{}, now: time.Date(2030, 1, 7, 9, 0, 0, 0, time.UTC), thread: "A", line: 10, approvedAt: map[string]time.Time{}}
	for _, happen := range events {
		s.now = s.now.Add(time.Minute)
		if happen(s); !s.unseen {
			s.sync()
		}
	}
	return s
}

func (s *scene) sync() {
	pr := feedback.PullRequest{NodeID: "PR", Repo: "acme/api", Number: 1, Open: true, Author: actors["me"]}
	intake := feedback.Intake{Limit: 100}
	if !s.policy.GitPR.ReviewFeedback.IncludeConversationComments {
		intake.Skip = []feedback.Source{feedback.Conversation}
	}
	s.state.Merge(feedback.Snapshot{PR: pr, Viewer: "me", Items: s.posts, ApprovedAt: s.approvedAt, ReadAt: s.now}, intake, s.now)
	for i, item := range s.state.Items {
		item.ID = int64(i + 1)
	}
	screen.Apply(s.policy, s.state, s.now)
	if s.state.NeedsScreening(screen.For(s.policy, s.state, s.now).Judge) {
		s.Errorf("a second screening would change %q", s.statuses())
	}
}

func (s *scene) review() *conversation.Review { return screen.For(s.policy, s.state, s.now).Review }

func (s *scene) statuses() string {
	var all []string
	for _, item := range s.state.Items {
		all = append(all, string(item.Status))
	}
	return strings.Join(all, " ")
}

func (s *scene) word(post *feedback.Content, body string) {
	comment := findings.Comment{Source: post.Source, Body: body, IsReply: post.SourceID != post.ThreadRoot}
	if post.Author.Bot {
		comment.Bot = post.Author.Login
	}
	found := findings.Read(comment)[0]
	post.Body, post.Notice, post.Stance, post.Severity, post.Marker = found.Body, found.Notice, found.Stance, found.Severity, feedback.MarkerIn(body)
	if found.Path != "" {
		post.Path, post.Line = found.Path, found.Line
	}
	post.Fingerprint = findings.Fingerprint(post.Path, post.Body)
}

func (s *scene) post(who string, source feedback.Source, body string) *feedback.Content {
	id := strconv.Itoa(100 + len(s.posts) + s.now.Minute()*100)
	post := feedback.Content{Key: "c" + id, Source: source, SourceID: id, Author: actors[who], PublishedAt: s.now}
	if source == feedback.Inline {
		post.ThreadID, post.ThreadRoot, post.Path, post.Line = s.thread, id, "app.go", s.line
		if at := slices.IndexFunc(s.posts, func(p feedback.Content) bool { return p.ThreadID == s.thread }); at >= 0 {
			post.ThreadRoot, post.Resolved, post.ResolvedBy = s.posts[at].SourceID, s.posts[at].Resolved, s.posts[at].ResolvedBy
		}
	}
	s.word(&post, body)
	s.posts = append(s.posts, post)
	return &s.posts[len(s.posts)-1]
}

type event func(*scene)

func says(who, body string) event { return func(s *scene) { s.post(who, feedback.Inline, body) } }
func remarks(who, body string) event {
	return func(s *scene) { s.post(who, feedback.Conversation, body) }
}
func reviews(who, body string) event { return func(s *scene) { s.post(who, feedback.Review, body) } }
func approves(who string) event      { return func(s *scene) { s.approvedAt[who] = s.now } }
func newThread(line int) event       { return func(s *scene) { s.thread, s.line = s.thread+"A", line } }

func resolves(who string) event {
	return func(s *scene) {
		for i := range s.posts {
			if s.posts[i].ThreadID == s.thread {
				s.posts[i].Resolved, s.posts[i].ResolvedBy = who != "", actors[who].Login
			}
		}
	}
}

var reopens = resolves("")

func editsFirst(body string) event {
	return func(s *scene) {
		s.word(&s.posts[0], body)
		s.posts[0].EditedAt = s.now
	}
}

func deletesFirst(s *scene)   { s.posts = s.posts[1:] }
func dismissesFirst(s *scene) { s.posts[0].Dismissed = true }
func firstBlocks(s *scene)    { s.posts[0].Blocking = true }
func namesOwnFix(s *scene) {
	s.post("me", feedback.Inline, "Fixed in abc1234: it is checked now.").Stance = feedback.OwnFix
}
func dismissesLast(s *scene) { s.posts[len(s.posts)-1].Dismissed = true }
func movesLast(s *scene)     { s.posts[len(s.posts)-1].Line += 20 }
func hasGitHub(s *scene)     { s.state.Unsettled().GitHubAccess = true }

func promptedBy(who string) event {
	return func(s *scene) { s.posts[len(s.posts)-1].Answers = []feedback.Actor{actors[who]} }
}

func ends(outcome feedback.Outcome) event {
	return func(s *scene) { s.state.Settle(feedback.Ending{Outcome: outcome}, feedback.Retry{}, s.now) }
}

// lastWasFixed and lastHadNoStance leave the last item as a release that read no conversations stored it.
func lastWasFixed(s *scene) { s.state.Items[len(s.state.Items)-1].Status = feedback.Addressed }

func lastHadNoStance(s *scene) {
	last := s.state.Items[len(s.state.Items)-1]
	last.Stance, last.Status = "", feedback.Ignored
}

func asleep(s *scene) { s.unseen = true }
func awake(s *scene)  { s.unseen = false }

func (s *scene) must(err error) {
	if err != nil {
		s.Fatal(err)
	}
}

func userIgnoresFirst(s *scene) { s.must(s.state.Dismiss(s.state.Items[0], s.now)) }

// sent gives all that is new to the agent.
func sent(s *scene) {
	dispatch := &feedback.Dispatch{ID: "d" + strconv.Itoa(len(s.state.Dispatches))}
	for _, item := range s.state.With(feedback.New) {
		dispatch.Batch = append(dispatch.Batch, feedback.BatchItem{Item: item.ID, Revision: item.Revision})
	}
	s.must(s.state.Claim(dispatch, s.now))
}

// agent has the agent deal with all that is new, and posts its reply.
func agent(outcome feedback.ClaimOutcome, reply string) event {
	return func(s *scene) {
		sent(s)
		dispatch := s.state.Unsettled()
		dispatch.Commit, dispatch.Result = "f1x", &feedback.Result{Report: &feedback.Report{}}
		for _, item := range dispatch.Batch {
			dispatch.Result.Report.Items = append(dispatch.Result.Report.Items, feedback.Claim{ID: item.Item, Outcome: outcome, Reply: reply})
		}
		s.state.Settle(feedback.Ending{Outcome: feedback.Completed, Proof: dispatch.Commit}, feedback.Retry{MaxAttempts: 2}, s.now)
		if outcome == feedback.ClaimNeedsHuman {
			return
		}
		marker := feedback.ReplyMarker(dispatch.ID, s.thread)
		posted := s.post("me", feedback.Inline, reply+"\n"+marker)
		write := feedback.Write{Kind: feedback.WriteReply, ThreadID: s.thread, Body: reply + "\n" + marker, Marker: marker}
		s.state.Replies = append(s.state.Replies, feedback.Reply{Write: write, SourceID: posted.SourceID, CreatedAt: s.now})
	}
}

var (
	fixed    = agent(feedback.ClaimFixed, "Done.")
	declined = agent(feedback.ClaimDeclined, "The caller closes it.")
	offered  = agent(feedback.ClaimAnswered, "It is not safe. Shall I add a mutex?")
	answered = agent(feedback.ClaimAnswered, "It is safe.")
	asked    = agent(feedback.ClaimNeedsHuman, "Heap or list?")
)

func weResolve(s *scene) {
	s.state.ResolvedAt = map[string]time.Time{s.thread: s.now}
	resolves("me")(s)
}

func fixIsLost(s *scene) {
	s.state.Prove(s.state.LastDispatch(), feedback.Survival{Head: s.state.Run.PR.Head, Files: map[string]feedback.Presence{"app.go": feedback.Gone}}, s.now)
}
