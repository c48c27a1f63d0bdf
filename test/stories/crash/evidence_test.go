package crash_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// evidence is what a storm left behind.
type evidence struct {
	// What the test did.
	tasks  []task
	theirs []foreignCommit
	orders []order
	// What git, the simulator and the agents recorded. The maps are by run.
	branches map[string][]commit
	replies  map[string][]fixtures.Posted
	heads    map[string][]string // all that a branch has had
	resolved map[string]bool     // by task
	public   string              // every git object and reply on GitHub
	journal  []note
	// What the product says.
	items      []item
	dispatches []dispatch
}

// task is a piece of feedback. Its fix is a file of its name. A review body has no thread.
type task struct {
	name, run string
	thread    int64
	// resolvable marks a bot's thread on the task's file, which a fix resolves.
	resolvable bool
}

var taskName = regexp.MustCompile(`task-[\w-]+`)

type foreignCommit struct{ run, id string }

// commit is one of a branch's, which are listed oldest first.
type commit struct {
	id       string
	files    []string // those that it changed
	reverts  []string // the commits that its message says it reverts
	verified bool     // whether verify passed on its tree
}

// note is a line of the agents' journal. Since they all append to one file, its order needs no clock.
type note struct{ what, run, job, pid string }

type item struct {
	id                           int64
	body, status, reason, commit string
	undone                       bool // held since its fix was undone
}

type dispatch struct {
	id, outcome, reason string
	claimed             time.Time
	batch               []feedback.BatchItem
	undo                bool
	kept                []string // the files of its backup
}

// count returns how many such rows the database has.
func (s *storm) count(rows string) (n int) {
	if err := s.db.QueryRow("SELECT count(*) FROM " + rows).Scan(&n); err != nil {
		s.T.Error(err)
	}
	return n
}

func (s *storm) gather() *evidence {
	e := &evidence{
		tasks: s.tasks, theirs: s.theirs, orders: s.user.orders, public: s.PR.Git("cat-file", "--batch-all-objects", "--batch"),
		branches: map[string][]commit{}, replies: map[string][]fixtures.Posted{}, heads: map[string][]string{}, resolved: map[string]bool{},
	}
	for _, pr := range s.prs {
		e.replies[pr.ID()], e.branches[pr.ID()] = pr.Posted(), s.commits(pr)
		e.heads[pr.ID()] = strings.Fields(pr.Git("log", "--walk-reflogs", "--format=%H", branchOf(pr)))
		e.public += fmt.Sprint(pr.Posted())
	}
	for name, root := range s.roots {
		e.resolved[name] = root.Resolved()
	}
	journal, err := os.ReadFile(filepath.Join(s.records, "journal"))
	s.Check(err)
	for line := range strings.Lines(string(journal)) {
		var n note
		_, err := fmt.Sscan(line, &n.what, &n.run, &n.job, &n.pid)
		s.Check(err)
		e.journal = append(e.journal, n)
	}
	for _, listed := range s.Items() {
		undone := s.count(fmt.Sprintf("items WHERE id = %d AND cause = '%s'", listed.ID, feedback.CauseUndone)) > 0
		e.items = append(e.items, item{listed.ID, listed.Body, string(listed.Status), listed.Reason, listed.Commit, undone})
	}
	e.dispatches = s.dispatches()
	s.countAPIFaults()
	s.countKinds()
	return e
}

var revertLine = regexp.MustCompile(`This reverts commit (\w+)`)

func (s *storm) commits(pr *fixtures.PR) (all []commit) {
	verified := s.mark("verified")()
	for _, entry := range strings.Split(pr.Git("log", "--reverse", "--no-renames", "--name-only", "--format=%x00%H%x01%T%x01%B%x01", branchOf(pr)), "\x00")[1:] {
		parts := strings.Split(entry, "\x01")
		c := commit{id: parts[0], verified: strings.Contains(verified, parts[1]), files: strings.Fields(parts[3])}
		for _, found := range revertLine.FindAllStringSubmatch(parts[2], -1) {
			c.reverts = append(c.reverts, found[1])
		}
		all = append(all, c)
	}
	return all
}

var keptAs = regexp.MustCompile(`the work is kept as (\S+) in (.+)`)

// backup lists the files at the place where a dispatch tells the user that its work is.
func (s *storm) backup(reason string) []string {
	found := keptAs.FindStringSubmatch(reason)
	if found == nil {
		return nil
	}
	cmd := exec.Command("git", "--git-dir", found[2], "ls-tree", "--name-only", found[1])
	cmd.Env = s.Env
	out, _ := cmd.Output() // A backup that is not there has no files.
	return strings.Fields(string(out))
}

func (s *storm) dispatches() (all []dispatch) {
	var integrity string
	s.Check(s.db.QueryRow("PRAGMA integrity_check").Scan(&integrity))
	s.Equal(integrity, "ok")

	rows, err := s.db.Query("SELECT id, outcome, reason, started_at, iif(batch = '', '[]', batch), undoes != '' FROM dispatches ORDER BY started_at")
	s.Check(err)
	defer rows.Close()
	for rows.Next() {
		var d dispatch
		var claimed int64
		var batch []byte
		s.Check(rows.Scan(&d.id, &d.outcome, &d.reason, &claimed, &batch, &d.undo))
		s.Check(json.Unmarshal(batch, &d.batch))
		d.claimed, d.kept = time.UnixMilli(claimed), s.backup(d.reason)
		all = append(all, d)
	}
	s.Check(rows.Err())
	return all
}

var isReply = regexp.MustCompile(replyPath).MatchString

func (s *storm) countAPIFaults() {
	for _, request := range s.GitHub.Stats().Log {
		switch {
		case request.Status == http.StatusBadGateway:
			s.counts.add("faults in the API: 502", 1)
		case request.Status != 0 && request.Status != http.StatusGatewayTimeout:
		case request.Method == http.MethodPost && isReply(request.Path):
			s.counts.add("faults in the API: answer lost after a reply", 1)
		default:
			s.counts.add("faults in the API: connection dropped", 1)
		}
	}
}

// particulars are the parts in which two failures of one kind differ.
var particulars = regexp.MustCompile("`.*`|; the work is kept.*|http://\\S+|\\b[0-9a-f]{7,}\\b")

func (e *evidence) count(counts *tally) {
	counts.add("items", len(e.items))
	for _, item := range e.items {
		counts.add("items "+item.status, 1)
	}
	counts.add("dispatches", len(e.dispatches))
	for _, d := range e.dispatches {
		counts.add("dispatches "+d.outcome, 1)
		if d.outcome == string(feedback.Failed) {
			counts.add(fmt.Sprintf("dispatches %.160s", particulars.ReplaceAllString(d.reason, "…")), 1)
		}
	}
	counts.add("windows filled to the cap", len(e.crowdedWindows(dispatchCap)))
	counts.add("other people's pushes", len(e.theirs))
	for run, replies := range e.replies {
		counts.add("replies", len(replies))
		counts.add("replies that retract", len(where(replies, func(p fixtures.Posted) bool { return retraction.MatchString(p.Body) })))
		counts.add("pushes", len(e.heads[run]))
		counts.add("reverts", len(where(e.branches[run], commit.isRevert)))
	}
	counts.add("repair rounds", len(where(e.journal, func(n note) bool { return n.what == "repair" })))
	for _, o := range e.orders {
		counts.add("orders to "+o.verb, 1)
	}
}
