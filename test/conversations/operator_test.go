package conversations

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/ingest"
	"github.com/reviewloop/reviewloop/internal/step/outbox"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/operator"
)

const maxRounds = 2

const policy = `
github: {api_url: %q}
watch: {repos: [acme/api]}
git_pr:
  review_feedback:
    {mode: auto, quiet_period: 0s, dispatch_interval: 1s, auto_dispatch_cap_per_interval: 100, max_dispatches_per_day: 100,
     max_rounds: %d, resolve: all, rerequest_review: false}
agent: {kind: command, command: ["true"]}
`

// seat is one person's operator.
type seat struct {
	*game
	*operator.Operator
	login string
	env   []string
	jobs  map[string]*job
	// meanwhile is what happens while this tick's agent works.
	meanwhile []move
	// stopped is set from a "please stop" that its agent cannot have seen, until work waits for its user or is done with.
	stopped bool
	// failure is a broken promise that was found on one of the operator's goroutines.
	failure error
}

func (g *game) newSeat(login string) *seat {
	home := filepath.Join(g.dir, login)
	s := &seat{game: g, login: login, jobs: map[string]*job{}, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "REVIEWLOOP_HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}}
	g.ok(os.Mkdir(home, 0o700))
	g.ok(os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[user]\nname = "+login+"\nemail = "+login+"@example.com\n[core]\nfsync = none\n"), 0o600))
	g.ok(os.WriteFile(filepath.Join(home, "policy.yaml"), fmt.Appendf(nil, policy, g.github.URL, maxRounds), 0o600))
	var err error
	s.Operator, err = operator.Open(g.Context(), operator.Options{Env: s.env, Token: fixtures.Token, Stdout: io.Discard, Log: slog.New(slog.DiscardHandler), Now: g.now})
	g.ok(err)
	g.Cleanup(func() { g.ok(s.Close()) })
	c := s.Core()
	c.Dispatcher.Runner, c.Ingest.Forge, c.Writes.Forge = agent{s}, reader{c.Ingest.Forge, s}, writer{c.Writes.Forge, s}
	return s
}

func (s *seat) state() *feedback.State {
	key, err := s.Core().Store.FindRun(s.Context(), feedback.Ref{Repo: "acme/api", Number: s.pr.Number})
	s.ok(err)
	state, err := s.Core().Store.State(s.Context(), key)
	s.ok(err)
	return state
}

// tick runs the operator once, and checks what it pushed against what had been said.
func (s *seat) tick(meanwhile []move) {
	s.pause()
	s.meanwhile = meanwhile
	known := len(s.jobs)
	s.ok(s.Once(s.Context()))
	s.ok(s.failure)
	s.pause()
	state := s.state()
	s.Logf("%s's tick: %s", s.login, describe(state))
	for _, j := range s.jobs {
		if j.number >= known && s.pr.Head() != j.head {
			if veto := j.veto(); veto != "" {
				s.Fatalf("%s's operator pushed, although %s", s.login, veto)
			}
		}
	}
	// With no fix to hold back, a dispatch can be complete in spite of the objection.
	if last := state.LastDispatch(); last != nil && (last.Outcome == feedback.Completed || len(state.With(feedback.New)) == 0 && last.Stage == feedback.Settled) {
		s.stopped = false
	}
}

func describe(state *feedback.State) string {
	var words []string
	for _, item := range state.Items {
		words = append(words, item.SourceID+":"+string(item.Status))
	}
	if last := state.LastDispatch(); last != nil {
		words = append(words, fmt.Sprintf("| dispatch %d %s %s", len(state.Dispatches), last.Stage, last.Outcome))
	}
	return strings.Join(words, " ")
}

func (s *seat) discard() {
	state := s.state()
	if d := state.Unsettled(); d != nil && d.Stage == feedback.Awaiting {
		s.ok(s.Core().Discard(s.Context(), state.Run, d.ID))
		s.stopped = false
	}
}

// fixOf names the file that is the fix for a comment's present text.
func (s *seat) fixOf(p *post) string {
	return fmt.Sprintf("fix-%s-%d-%x.txt", s.login, p.number, crc32.ChecksumIEEE([]byte(p.body)))
}

// reader reads the pull request on every tick, as the seat's user. The simulator knows only one.
type reader struct {
	ingest.Forge
	seat *seat
}

func (r reader) Sync(ctx context.Context, _ feedback.SyncScope) (outcome feedback.SyncOutcome) {
	snapshot, err := r.Read(ctx, r.seat.pr.NodeID)
	if err == nil {
		err = r.seat.Core().Ingest.Keep(ctx, snapshot)
	}
	if err != nil {
		r.seat.failure = err
	}
	return outcome
}

func (r reader) Read(ctx context.Context, nodeID string) (feedback.Snapshot, error) {
	r.seat.pause()
	defer r.seat.pause()
	snapshot, err := r.Forge.Read(ctx, nodeID)
	snapshot.Viewer, snapshot.PR.HeadCloneURL = r.seat.login, "file://"+r.seat.pr.GitDir()
	return snapshot, err
}

// writer posts as the seat's user, and without the client's second between writes.
type writer struct {
	outbox.Forge
	seat *seat
}

func (w writer) FindPosted(context.Context, feedback.PullRequest, feedback.Write) (string, bool, error) {
	return "", false, nil // No write fails.
}

func (w writer) Post(_ context.Context, _ feedback.PullRequest, write feedback.Write) (string, error) {
	s, t := w.seat, w.seat.posts[write.ThreadRoot].thread
	if !slices.ContainsFunc(t.posts, func(p *post) bool { return !p.deleted }) {
		return "", feedback.ErrPermanent
	}
	switch write.Kind {
	case feedback.WriteReply:
		s.activity++
		t.replied = true
		return s.say(t, s.login, write.Body).id(), nil
	case feedback.WriteResolve:
		t.standing().ResolveAs(s.login)
	case feedback.WriteReopen:
		t.standing().Resolve(false)
	}
	return "", nil
}

// job is one run of an agent, and what was said while it lasted.
type job struct {
	feedback.Job
	seat   *seat
	number int
	// batch holds the text of each comment as the agent was given it.
	batch  map[*post]string
	result *feedback.Result
	// head is the branch's when the agent had finished.
	head           string
	objectedIn     bool
	resolvedThread map[*thread]bool
}

func (j *job) has(t *thread) bool {
	return j != nil && slices.ContainsFunc(t.posts, func(p *post) bool { return j.batch[p] != "" })
}

func (j *job) objected(t *thread) {
	if j.has(t) {
		j.objectedIn = true
	}
}

func (j *job) resolved(t *thread) {
	if j.has(t) {
		j.resolvedThread[t] = true
	}
}

func (j *job) reopened(t *thread) {
	if j.has(t) {
		delete(j.resolvedThread, t)
	}
}

// veto says why the job's work must not be pushed, or is "".
func (j *job) veto() string {
	for p, given := range j.batch {
		if p.takenBack || p.body != given {
			return fmt.Sprintf("%q was taken back or edited", given)
		}
	}
	switch {
	case len(j.resolvedThread) > 0:
		return "a thread was resolved meanwhile"
	case j.objectedIn:
		return "somebody objected in a thread"
	case j.seat.stopped:
		return "it was asked to stop"
	}
	return ""
}

// agent stands in for the runner. The players make their moves while it is awaited.
type agent struct{ *seat }

func (a agent) Start(_ context.Context, started feedback.Job) error {
	if a.jobs[started.ID] != nil {
		return nil
	}
	a.activity++
	a.jobs[started.ID] = &job{Job: started, seat: a.seat, number: len(a.jobs), batch: map[*post]string{}, resolvedThread: map[*thread]bool{}}
	if strings.Contains(started.Agent.Prompt+started.Agent.Feedback, payload) {
		a.failure = fmt.Errorf("the stranger's words reached %s's agent:\n%s", a.login, started.Agent.Prompt)
	}
	return nil
}

func (a agent) Status(_ context.Context, id string) (feedback.Progress, feedback.Result, error) {
	switch j := a.jobs[id]; {
	case j == nil:
		return feedback.NotStarted, feedback.Result{}, nil
	case j.result == nil:
		return feedback.Running, feedback.Result{}, nil
	default:
		return feedback.Finished, *j.result, nil
	}
}

func (a agent) Await(ctx context.Context, id string) error {
	j := a.jobs[id]
	result, err := a.work(ctx, j)
	if err != nil {
		return err
	}
	a.working = j
	for _, m := range a.meanwhile {
		a.make(m)
	}
	a.working, a.meanwhile, j.result, j.head = nil, nil, &result, a.pr.Head()
	return nil
}

func (a agent) work(ctx context.Context, j *job) (result feedback.Result, err error) {
	var items []feedback.Listed
	if err := json.Unmarshal(j.Agent.Items, &items); err != nil {
		return result, err
	}
	result.Report = &feedback.Report{}
	for _, item := range items {
		p := a.posts[item.SourceID]
		j.batch[p] = p.body
		if strings.Contains(p.body, "<!-- re") { // An operator's marker, or the bot's last word.
			a.failure = fmt.Errorf("%s's agent was given %q", a.login, p.body)
		}
		result.Report.Items = append(result.Report.Items, feedback.Claim{ID: item.ID, Outcome: p.thread.outcome, Reply: "Here is why. Shall I do more?"})
		if p.thread.outcome == feedback.ClaimFixed {
			if err := os.WriteFile(filepath.Join(j.Worktree, a.fixOf(p)), []byte(a.fixOf(p)+"\n"), 0o600); err != nil {
				return result, err
			}
		}
	}
	result.Commit, err = worktree.Local{Dir: j.Worktree, Root: j.GitRoot, Env: a.env}.Capture(ctx, j.ID, j.Base, "Fix", "")
	return result, err
}

func (a agent) Stop(context.Context, string) error { return nil }
func (a agent) Remove(string) error                { return nil }
