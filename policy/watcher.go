package policy

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// How many polls running must see the same content before it is judged. At four
// polls a second, a file that looks cut off gets five seconds to be finished.
const (
	settlePolls = 2
	cutOffPolls = 20
)

// Watcher keeps the last good policy of a file. It polls, because file
// notifications get lost when editors rename or delete. It is safe for concurrent use.
type Watcher struct {
	path    string
	options []Option
	current atomic.Pointer[Policy]
	// once is set for a pipe or the like, which cannot be read again.
	once bool

	mu sync.Mutex
	// good is the last policy that was taken whole. It is current, unless brake has lowered its mode.
	good *Policy
	// loaded is the content behind good, and seen what the last polls found.
	loaded, seen content
	polls, due   int
	err          error
}

// content is the outcome of reading the file, in a form that can be compared.
type content struct {
	data    string
	failure string
}

func readContent(path string) (content, error) {
	data, err := readFile(path)
	if err != nil {
		return content{failure: err.Error()}, err
	}
	return content{data: string(data)}, nil
}

// Watch loads the policy at path. A missing file gives the defaults unless it is
// required. The options hold for every reload.
func Watch(path string, required bool, options ...Option) (*Watcher, error) {
	found, err := readContent(path)
	if err != nil && (required || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	p, err := Parse([]byte(found.data), path, options...)
	if err != nil {
		return nil, err
	}
	w := &Watcher{path: path, options: options, good: p, loaded: found, seen: found}
	if info, err := os.Stat(path); err == nil {
		w.once = !info.Mode().IsRegular()
	}
	w.current.Store(p)
	return w, nil
}

// Current returns the policy in force.
func (w *Watcher) Current() *Policy { return w.current.Load() }

// Pending returns an edit that is on disk but not yet in force, and else Current. It is
// for a last look before something that cannot be undone, which both should allow.
func (w *Watcher) Pending() *Policy {
	if w.once {
		return w.Current()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// A mere start of the loaded file is a write in progress.
	if found, err := readContent(w.path); err == nil && !strings.HasPrefix(w.loaded.data, found.data) {
		if p, err := Parse([]byte(found.data), w.path, w.options...); err == nil && !p.blank {
			return p
		}
	}
	return w.Current()
}

// Due returns how long to wait before the next Poll: a quarter of a second while an edit
// settles, and else until the clock's next second, so that a process's idle polls share one waking.
func (w *Watcher) Due(now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seen != w.loaded && w.polls < w.due {
		return time.Second / 4
	}
	return now.Truncate(time.Second).Add(time.Second).Sub(now)
}

// Poll looks at the file, and is meant to be called when Due says. It
// reports whether Current changed. After a bad edit the last good policy stays,
// and every call returns the same error until the file has settled on something else.
func (w *Watcher) Poll() (changed bool, err error) {
	if w.once {
		return false, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()

	found, readErr := readContent(w.path)
	if found != w.seen {
		w.seen, w.polls, w.due = found, 0, settlePolls
		if short, _ := w.cutOff(found); short {
			w.due = cutOffPolls
		}
	}
	if found == w.loaded {
		w.err = nil
		return w.current.Swap(w.good) != w.good, nil
	}
	switch w.polls++; w.polls {
	case w.due:
		changed, w.err = w.take(found, readErr)
	case settlePolls:
		changed = w.brake(found)
	}
	return changed, w.err
}

// brake lets the kill switch through while the rest of a file that looks cut off waits:
// the policy in force goes to assist, and keeps its filters. A mere start of
// the loaded file is no edit, and says assist only because that is the default.
func (w *Watcher) brake(found content) bool {
	lowered := *w.Current()
	if lowered.GitPR.ReviewFeedback.Mode != Auto || strings.HasPrefix(w.loaded.data, found.data) {
		return false
	}
	if p, err := Parse([]byte(found.data), w.path, w.options...); err != nil || p.blank || p.GitPR.ReviewFeedback.Mode == Auto {
		return false
	}
	lowered.GitPR.ReviewFeedback.Mode = Assist
	w.current.Store(&lowered)
	return true
}

func (w *Watcher) take(found content, readErr error) (bool, error) {
	if errors.Is(readErr, fs.ErrNotExist) {
		return false, w.refuseLoss("the file is gone; put it back")
	}
	if readErr != nil {
		return false, readErr
	}
	p, err := Parse([]byte(found.data), w.path, w.options...)
	if err != nil {
		return false, err
	}
	if p.blank {
		return false, w.refuseLoss("the file has no settings; restore them")
	}
	if _, midLine := w.cutOff(found); midLine {
		return false, w.refuseLoss("the file seems cut off in its last line; if it is whole, end it with a line break")
	}
	w.loaded, w.good = found, p
	w.current.Store(p)
	return true, nil
}

// refuseLoss returns nil while the defaults apply, as there is then nothing to lose.
func (w *Watcher) refuseLoss(problem string) error {
	if w.Current().blank {
		return nil
	}
	return &Error{File: w.path, Mistakes: []Mistake{{Message: problem + ", or write {} in it for the defaults"}}}
}

// cutOff guesses whether a write stopped half-way. Such a file often still
// parses, and what it has lost may be the filters and rules that hold work back.
// It is short if it is a prefix of the loaded one or, as after an edit higher up,
// has fewer lines and lacks the last.
func (w *Watcher) cutOff(found content) (short, midLine bool) {
	before, after := strings.TrimRight(textOf([]byte(w.loaded.data)), " \t\n"), textOf([]byte(found.data))
	if w.Current().blank || strings.TrimSpace(after) == "" {
		return false, false
	}
	if rest, isPrefix := strings.CutPrefix(before, after); isPrefix && rest != "" {
		return true, !strings.HasSuffix(after, "\n") && !strings.HasPrefix(rest, "\n")
	}
	old, lines := strings.Split(before, "\n"), strings.Split(strings.TrimRight(after, "\n"), "\n")
	if len(lines) >= len(old) || lines[len(lines)-1] == old[len(old)-1] {
		return false, false
	}
	last := lines[len(lines)-1]
	begins := func(line string) bool { return strings.HasPrefix(line, last) }
	return true, !strings.HasSuffix(after, "\n") && !slices.Contains(old, last) && slices.ContainsFunc(old, begins)
}
