package crash_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	_ "modernc.org/sqlite"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// evidence is what a storm left behind.
type evidence struct {
	// What the test did.
	tasks  []task
	theirs []foreignCommit
	// What git, the simulator and the agents recorded. The maps are by run.
	branches map[string][]commit
	replies  map[string][]fixtures.Posted
	journal  []note
	// What the product says.
	items      []item
	dispatches []dispatch
}

// task is a piece of feedback. Its fix is a file of its name. A review body has no thread.
type task struct {
	name, run string
	thread    int64
}

type foreignCommit struct{ run, id string }

// commit is one of a branch's, which are listed oldest first.
type commit struct {
	id    string
	files []string // those that it changed
}

// note is a line of the agents' journal. Since they all append to one file, its order needs no clock.
type note struct{ what, run, job, pid string }

type item struct {
	id                           int64
	body, status, reason, commit string
}

type dispatch struct {
	id, outcome, reason string
	claimed             time.Time
	batch               []feedback.BatchItem
}

func (s *storm) database() *sql.DB {
	db, err := sql.Open("sqlite", "file:"+filepath.Join(s.Home, "reviewloop.db")+"?mode=ro&_pragma=busy_timeout(30000)")
	s.Check(err)
	return db
}

func (s *storm) gather() *evidence {
	e := &evidence{tasks: s.tasks, theirs: s.theirs, branches: map[string][]commit{}, replies: map[string][]fixtures.Posted{}}
	for _, pr := range s.prs {
		e.replies[pr.ID()] = pr.Posted()
		for _, entry := range strings.Split(pr.Git("log", "--reverse", "--no-renames", "--name-only", "--format=>%H", branchOf(pr)), ">")[1:] {
			words := strings.Fields(entry)
			e.branches[pr.ID()] = append(e.branches[pr.ID()], commit{words[0], words[1:]})
		}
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
		e.items = append(e.items, item{listed.ID, listed.Body, string(listed.Status), listed.Reason, listed.Commit})
	}
	e.dispatches = s.dispatches()
	s.countAPIFaults()
	return e
}

func (s *storm) dispatches() (all []dispatch) {
	db := s.database()
	defer db.Close()
	var integrity string
	s.Check(db.QueryRow("PRAGMA integrity_check").Scan(&integrity))
	s.Equal(integrity, "ok")

	rows, err := db.Query("SELECT id, outcome, reason, started_at, batch FROM dispatches ORDER BY started_at")
	s.Check(err)
	defer rows.Close()
	for rows.Next() {
		var d dispatch
		var claimed int64
		var batch []byte
		s.Check(rows.Scan(&d.id, &d.outcome, &d.reason, &claimed, &batch))
		s.Check(json.Unmarshal(batch, &d.batch))
		d.claimed = time.UnixMilli(claimed)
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
	for _, replies := range e.replies {
		counts.add("replies", len(replies))
	}
}
