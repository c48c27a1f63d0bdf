package crash_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

// The limits that the policy sets and the checks hold the product to.
const (
	dispatchCap   = 2
	capWindow     = time.Second
	maxConcurrent = 3
	maxAttempts   = 3
)

const (
	bot    = "lintbot"
	secret = "dummy-7c41e09b5d2f8a63"
)

// opening has the manner of the first task of each pull request, so that a short storm meets the rare ones too.
var opening = []string{"plain", "guarded", "guarded", "leaky", "tricky"}

// storm is a world in which things keep going wrong.
type storm struct {
	*world.World
	counts *tally
	// Events and kills draw apart, so that what happens does not change the order of the aims.
	events, aims *rand.Rand

	records  string // the agents' journal and marks
	db       *sql.DB
	user     *user
	prs      []*fixtures.PR
	git      *gitProxy
	operator *world.Process

	tasks   []task
	threads []thread                     // people's, which are never resolved
	roots   map[string]*fixtures.Comment // of the threads that tasks began
	theirs  []foreignCommit
}

type thread struct {
	pr   *fixtures.PR
	root *fixtures.Comment
}

func newStorm(t *testing.T, seed uint64, counts *tally) *storm {
	w := world.New(t)
	s := &storm{
		World: w, counts: counts, events: rand.New(rand.NewPCG(seed, 1)), aims: rand.New(rand.NewPCG(seed, 2)),
		records: filepath.Dir(w.WriteFile("records/journal", "")), prs: []*fixtures.PR{w.PR}, git: newGitProxy(w, counts),
		roots: map[string]*fixtures.Comment{},
	}
	s.user = &user{storm: s, random: rand.New(rand.NewPCG(seed, 3)), wanted: map[string]bool{}}
	w.Env = append(w.Env, "TMPDIR="+t.TempDir(), "DEPLOY_TOKEN="+secret)
	s.markInspections()
	for len(s.prs) < len(opening) {
		s.prs = append(s.prs, w.Repo.OpenPR(fixtures.PRSpec{}))
	}
	w.PR.Git("config", "core.logAllRefUpdates", "true") // The reflog lists every push from here on.
	w.GitHub.SetLatency(15 * time.Millisecond)          // Room for a kill between a write and its answer.
	for _, resource := range []string{"core", "graphql"} {
		w.GitHub.SetQuota(resource, 1_000_000, time.Hour)
	}
	scripts, err := filepath.Abs("testdata")
	w.Check(err)
	w.Auto(world.Keys{
		"feedback.auto_dispatch_cap_per_interval": dispatchCap, "feedback.dispatch_interval": capWindow.String(),
		"feedback.max_attempts": maxAttempts, "feedback.max_rounds": 1000, "feedback.max_dispatches_per_day": 100_000,
		"feedback.trusted_bots": []string{bot}, "agent.max_concurrent": maxConcurrent,
		"agent.command": []string{"sh", scripts + "/agent.sh", s.records, secret}, "agent.repair_rounds": 1,
		"agent.verify": []string{fmt.Sprintf(`sh '%s/verify.sh' '%s' $PPID`, scripts, s.records)},
		"guards":       []world.Keys{{"name": "storm", "when": `any(diff.paths, # endsWith "-guarded")`, "action": "hold"}},
	})
	s.db, err = sql.Open("sqlite", "file:"+filepath.Join(s.Home, "reviewloop.db")+"?mode=ro&_pragma=busy_timeout(30000)")
	w.Check(err)
	s.db.SetMaxIdleConns(0) // An open reader would spare the product from recovering its log after a kill.
	t.Cleanup(func() { w.Check(s.db.Close()) })
	for i, manner := range opening {
		s.openBotThread(s.prs[i], manner)
	}
	return s
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// stir makes some things happen. Comments are rationed, since replies go out at one a second.
func (s *storm) stir() {
	if s.events.IntN(10) < 6 {
		s.comment()
	}
	if s.events.IntN(10) < 4 {
		s.push(pick(s.events, s.prs...))
	}
	if s.events.IntN(10) < 5 {
		s.GitHub.Fail(pick(s.events, apiFaults...))
	}
	if s.events.IntN(10) < 2 {
		s.git.arm(pick(s.events, gitFaults...))
	}
}

const replyPath = `/(replies|comments)$`

var apiFaults = []fixtures.Fault{
	{Status: http.StatusBadGateway},
	{Drop: true},
	{Path: "graphql", Status: http.StatusBadGateway},
	{Path: "graphql", Drop: true},
	{Method: http.MethodPost, Path: replyPath, Status: http.StatusBadGateway},
	{Method: http.MethodPost, Path: replyPath, Status: http.StatusGatewayTimeout, AfterWrite: true},
	{Method: http.MethodPost, Path: replyPath, Drop: true, AfterWrite: true},
	{BodyMatch: "resolveReviewThread", Drop: true, AfterWrite: true},
}

// manners tell testdata/agent.sh how to treat a task. It never fixes a hopeless one, ignores SIGTERM for a
// stubborn one, commits a committed one itself, and writes the secret into a leaky one. A guard holds a guarded
// one. The first fix of a tricky or a wrong one fails verify, and the repair round mends only the tricky one.
var manners = []string{
	"plain", "plain", "plain", "plain", "plain", "plain", "committed", "committed", "committed",
	"stubborn", "tricky", "wrong", "hopeless", "guarded", "guarded", "leaky",
}

func (s *storm) nextTask(manner string) (name string, post fixtures.Post) {
	name = fmt.Sprintf("task-%05d-%s", len(s.tasks), manner)
	return name, fixtures.Post{Body: "Please see to " + name + " here."}
}

func (s *storm) openBotThread(pr *fixtures.PR, manner string) {
	name, post := s.nextTask(manner)
	post.Author, post.Bot, post.Path = bot, true, name
	s.roots[name] = pr.Inline(post)
	s.tasks = append(s.tasks, task{name: name, run: pr.ID(), thread: s.roots[name].ID, resolvable: true})
}

func (s *storm) comment() {
	pr, manner := pick(s.events, s.prs...), pick(s.events, manners...)
	name, post := s.nextTask(manner)
	if s.events.IntN(3) == 0 {
		post.Author, post.Bot = bot, true
	}
	var root int64
	switch kind := s.events.IntN(4); {
	case kind == 0:
		pr.Review("COMMENTED", post)
	case kind == 1 && len(s.threads) > 0:
		earlier := pick(s.events, s.threads...)
		earlier.root.Reply(post)
		pr, root = earlier.pr, earlier.root.ID
	case post.Bot:
		s.openBotThread(pr, manner)
		return
	default:
		comment := pr.Inline(post)
		root, s.roots[name], s.threads = comment.ID, comment, append(s.threads, thread{pr, comment})
	}
	s.tasks = append(s.tasks, task{name: name, run: pr.ID(), thread: root})
}

// push adds someone else's commit. Unlike PR.Push it never overwrites a push that lands meanwhile.
func (s *storm) push(pr *fixtures.PR) {
	ref := branchOf(pr)
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Dir, cmd.Env = pr.GitDir(), []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Stdin = strings.NewReader(fmt.Sprintf("commit %s\nmark :1\ncommitter colleague <colleague@example.invalid> %d +0000\n"+
		"data 6\nTheirs\nfrom %[1]s^0\nM 100644 inline theirs-%[3]d\ndata 0\n\nget-mark :1\n", ref, time.Now().Unix(), len(s.theirs)))
	// A push that lost the race is refused, as a colleague's would be.
	if out, err := cmd.Output(); err == nil {
		s.theirs = append(s.theirs, foreignCommit{run: pr.ID(), id: strings.TrimSpace(string(out))})
	}
}

func branchOf(pr *fixtures.PR) string { return fmt.Sprint("refs/heads/pr-", pr.Number) }

// drainPatience is how long the product may go without any progress. It is no measure of speed.
const drainPatience = 2 * time.Minute

// drain ends the faults, and lets the operator and the user finish. What it leaves undone is for the checks to name.
func (s *storm) drain() {
	s.GitHub.ClearFaults()
	s.git.disarm()
	s.operator = s.Start("operator")
	var before [3]int
	for progressed := time.Now(); time.Since(progressed) < drainPatience && !s.operator.Ended(); time.Sleep(100 * time.Millisecond) {
		s.user.attend()
		var now [3]int
		err := s.db.QueryRow(`SELECT (SELECT count(*) FROM items WHERE status NOT IN ('new', 'queued')),
			(SELECT count(*) FROM dispatches WHERE stage != 'settled'),
			(SELECT count(*) FROM outbox WHERE NOT done)`).Scan(&now[0], &now[1], &now[2])
		if err == nil && now[0] >= len(s.tasks) && now[1]+now[2] == 0 {
			s.killOperator()
			return
		}
		if now[0] != before[0] || now[2] < before[2] {
			progressed = time.Now()
		}
		before = now
	}
	s.T.Errorf("the operator did not finish its work:\n%s\n%s", s.Do("status"), s.operator.Err())
	s.operator.Kill()
}
