package dispatch_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/store"
)

// row says how a dispatch ends if events happen to it at a stage.
type row struct {
	stage  *stage
	events on
	want   ending
}

type on []event

// ending is all that a dispatch leaves behind. What a row leaves out must not have happened.
type ending struct {
	// Outcome is set once the dispatch is settled, and Stage until then. Error means that the last tick returned one.
	Outcome feedback.Outcome
	Stage   feedback.Stage
	Error   bool
	// Held is the first cause for which the work waits.
	Held  feedback.Cause
	Items items
	// Attempts is what each of the items has used up.
	Attempts [2]int
	// Branch holds the subjects of the remote branch's commits, oldest first. The agent's is "fix".
	Branch string
	Pushes int
	// Writes are queued for GitHub.
	Writes writes
	Alerts alerts
	// Backup means that the agent's commit is under the dispatch's backup ref.
	Backup bool
	// Paused means that no agent may start.
	Paused bool
}

type (
	items  [2]feedback.Status
	writes []write
	alerts []intents.Intent
	write  struct {
		Kind   feedback.WriteKind
		Thread string
	}
)

func (r row) name() string {
	var names []string
	for _, event := range r.events {
		names = append(names, path.Ext(runtime.FuncForPC(reflect.ValueOf(event).Pointer()).Name())[1:])
	}
	if names == nil {
		names = []string{"nothing"}
	}
	return r.stage.name + "/" + strings.Join(names, ",")
}

// stages reaches each stage once, when a row first needs it. Rows work on copies.
type stages struct {
	dir     string
	reached map[*stage]*world
}

func newStages(t *testing.T) stages { return stages{t.TempDir(), map[*stage]*world{}} }

// at must be called before t.Parallel.
func (s stages) at(t *testing.T, stage *stage) *world {
	if w := s.reached[stage]; w != nil {
		return w
	}
	dir, err := os.MkdirTemp(s.dir, stage.name)
	if err != nil {
		t.Fatal(err)
	}
	var w *world
	if stage.from == nil {
		w = newWorld(t, dir)
	} else {
		w = s.at(t, stage.from).copyTo(t, dir)
		stage.reach(w)
	}
	w.ok(w.err)
	w.close()
	s.reached[stage] = w
	return w
}

// dieWhen does something in a process that dies at the first point that fits.
func (w *world) dieWhen(dies func(point) bool, do event) {
	w.dies = dies
	if do(w); !w.dead {
		w.Fatalf("the process lived to return %v", w.err)
	}
	w.dies, w.err = nil, nil
}

// play runs a row in a copy of the world, and compares its ending. The process dies
// at the point with the given number, if there is one. It returns the points that were passed.
func (r row) play(t *testing.T, from *world, dieAt int) (points []point) {
	w := from.copyTo(t, t.TempDir())
	defer w.close()
	w.dies = func(p point) bool {
		points = append(points, p)
		return len(points) == dieAt
	}
	for _, event := range r.events {
		event(w)
	}
	tick(w)
	if len(points) < dieAt {
		t.Errorf("the process was to die at point %d, but passed only %d", dieAt, len(points))
	}
	got := w.ending()
	if diff := cmp.Diff(r.want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the ending (-want +got):\n%s\nlast error: %v\ndispatch: %+v", diff, w.err, w.state().LastDispatch())
	}
	return points
}

const neverDies = 0

// run plays the row without a crash. With crashes, it then plays it once more for each point at which the process can die.
func (r row) run(t *testing.T, stages stages, crashes bool) {
	t.Run(r.name(), func(t *testing.T) {
		from := stages.at(t, r.stage)
		t.Parallel()
		points := r.play(t, from, neverDies)
		if !crashes || t.Failed() {
			return
		}
		for i, point := range points {
			if point.after && testing.Short() { // Only git work lies between this point and the next.
				continue
			}
			t.Run(fmt.Sprintf("crash %d %s", i+1, point), func(t *testing.T) {
				t.Parallel()
				r.play(t, from, i+1)
			})
		}
	})
}

// ending reads what the dispatch left behind, and checks what must hold in every row.
func (w *world) ending() ending {
	state := w.state()
	got := ending{Error: w.err != nil, Pushes: w.pushes()}
	if last := state.LastDispatch(); last != nil {
		if got.Outcome = last.Outcome; last.Stage != feedback.Settled {
			got.Stage = last.Stage
		}
		if stored := !last.StuckSince.IsZero(); stored != got.Error {
			w.Errorf("stored as stuck: %t, but the tick returned %v", stored, w.err)
		}
		if last.Stage == feedback.Awaiting {
			got.Held = last.Holds[0].Cause
		}
		got.Backup = w.backedUp(last.ID)
	}
	var fix string
	got.Branch, fix = w.branch()
	for i, item := range state.Items[:2] {
		got.Items[i], got.Attempts[i] = item.Status, item.Attempts
		if item.Status == feedback.Addressed && item.Commit != fix {
			w.Errorf("item %d is addressed by %q, but the fix on the branch is %q", item.ID, item.Commit, fix)
		}
	}
	for _, entry := range w.waiting(store.GitHub) {
		got.Writes = append(got.Writes, write{entry.Write.Kind, entry.Write.ThreadID})
		if entry.Write.Commit != "" && entry.Write.Commit != fix {
			w.Errorf("a %s claims %q, but the fix on the branch is %q", entry.Write.Kind, entry.Write.Commit, fix)
		}
	}
	for _, entry := range w.waiting(store.Stdout) {
		got.Alerts = append(got.Alerts, intents.Intent(entry.Alert.Intent))
	}
	usage, err := w.store.Usage(w.Context(), w.now)
	w.ok(err)
	got.Paused = usage.AgentPauses["default"].Active(w.now)
	w.checkJobs(fix, state.Unsettled() == nil)
	return got
}

func (w *world) checkJobs(fix string, settled bool) {
	if fix != "" && !slices.ContainsFunc(w.runner.jobs, func(j job) bool { return j.verified == fix }) {
		w.Errorf("%s was pushed, but never verified", fix)
	}
	for i, job := range w.runner.jobs {
		if i > 0 && job.Agent != nil {
			w.Errorf("the agent was started again, in job %s", job.ID)
		}
		if settled && job.progress == feedback.Running {
			w.Errorf("the dispatch is settled, but job %s still runs", job.ID)
		}
	}
}

func (w *world) waiting(lane store.Lane) []store.Entry {
	entries, err := w.store.Waiting(w.Context(), lane)
	w.ok(err)
	return entries
}

// branch returns the subjects of the remote branch's commits, and the id of the agent's if it is among them.
func (w *world) branch() (history, fix string) {
	var subjects []string
	for line := range strings.Lines(w.git(w.remote(), "log", "--reverse", "--ignore-missing", "--format=%H %s", "refs/heads/topic", "--")) {
		id, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		if subjects = append(subjects, subject); subject == "fix" {
			fix = id
		}
	}
	reverted := slices.Contains(subjects, `Revert "fix"`)
	if fix != "" && !slices.Contains(subjects, "again") && reverted == (w.git(w.remote(), "show", "topic:app.txt") == fixedText) {
		w.Errorf("the branch has the commits %q, but not their changes", subjects)
	}
	return strings.Join(subjects, " "), fix
}

func (w *world) backedUp(id string) bool {
	clone, ref := w.tree().GitDir(), "refs/reviewloop/backup/"+id
	if _, err := os.Stat(filepath.Join(clone, ref)); err != nil {
		return false
	}
	return w.git(clone, "show", ref+":app.txt") == fixedText
}
