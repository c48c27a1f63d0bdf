package runner

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxLogBytes = 4 << 20
	// maxOutputBytes bounds Result.Output, which goes into the next prompt.
	maxOutputBytes = 8 << 10
	// maxLineRunes bounds a heading or a reason.
	maxLineRunes = 500
	// maxPendingBytes is how much of an unfinished line is held back.
	maxPendingBytes = 64 << 10
	// droppedNotice opens a log that has lost its start. Follow finds its place again by the number.
	droppedNotice = "[%d earlier bytes were dropped]\n"
)

// terminalEscape also matches titles and links, of which safetext would leave the words.
var terminalEscape = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\))`)

// jobLog is a capped text file. A log that cannot be written never fails a job.
type jobLog struct {
	mu      sync.Mutex
	path    string
	file    *os.File
	size    int64
	secrets []string
	pending []byte
	// tail is the end of what was written since the last heading.
	tail []byte
}

func openLog(path string, secrets []string) *jobLog {
	l := &jobLog{path: path, secrets: secrets}
	l.open()
	return l
}

func (l *jobLog) open() {
	l.file, _ = os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600) // The methods of a nil file only fail.
	l.size, _ = l.file.Seek(0, io.SeekEnd)
}

// Write passes on whole lines, so that a secret or an escape sequence is not split.
func (l *jobLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pending = append(l.pending, p...)
	end := bytes.LastIndexByte(l.pending, '\n') + 1
	if len(l.pending)-end > maxPendingBytes {
		end = l.safeCut(len(l.pending) - maxPendingBytes/2)
	}
	l.emit(string(l.pending[:end]))
	l.pending = append(l.pending[:0], l.pending[end:]...)
	return len(p), nil
}

// safeCut moves a cut in the pending text past any secret or character that it would split.
func (l *jobLog) safeCut(at int) int {
	for _, secret := range l.secrets {
		from := max(0, at-len(secret)+1)
		if i := bytes.Index(l.pending[from:], []byte(secret)); i >= 0 && from+i < at {
			at = from + i + len(secret)
		}
	}
	for at < len(l.pending) && l.pending[at]&0xC0 == 0x80 {
		at++
	}
	return at
}

func (l *jobLog) emit(text string) {
	text = l.clean(text)
	l.tail = append(l.tail, text[max(0, len(text)-maxOutputBytes):]...)
	l.tail = append(l.tail[:0], l.tail[max(0, len(l.tail)-maxOutputBytes):]...)
	if l.size+int64(len(text)) > maxLogBytes && l.dropStart() != nil {
		return
	}
	n, _ := l.file.WriteString(text)
	l.size += int64(n)
}

// clean makes text safe to show in a terminal and to pass on.
func (l *jobLog) clean(text string) string {
	return safetext.RedactValues(printable(text), l.secrets...)
}

// dropStart replaces the file with its second half.
func (l *jobLog) dropStart() error {
	dropped, noticeSize := readNotice(l.file)
	from := max(noticeSize, l.size-maxLogBytes/2)
	draft, err := renameio.TempFile(filepath.Dir(l.path), l.path)
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	notice := strings.NewReader(fmt.Sprintf(droppedNotice, dropped+from-noticeSize))
	if _, err := io.Copy(draft, io.MultiReader(notice, io.NewSectionReader(l.file, from, l.size-from))); err != nil {
		return err
	}
	if err := draft.CloseAtomicallyReplace(); err != nil {
		return err
	}
	_ = l.file.Close()
	l.open()
	return nil
}

// readNotice returns how many bytes a log has lost, and the size of the line that says so.
func readNotice(file *os.File) (dropped, size int64) {
	if _, err := fmt.Fscanf(io.NewSectionReader(file, 0, 64), droppedNotice, &dropped); err != nil {
		return 0, 0
	}
	return dropped, int64(len(fmt.Sprintf(droppedNotice, dropped)))
}

// flush ends an unfinished line.
func (l *jobLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) > 0 {
		l.emit(string(l.pending) + "\n")
		l.pending = l.pending[:0]
	}
}

func (l *jobLog) heading(title string) {
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.emit("== " + time.Now().Format(time.TimeOnly) + " " + oneLine(l.clean(title)) + "\n")
	l.tail = l.tail[:0]
}

// note adds a line of our own, which does not break into an unfinished one.
func (l *jobLog) note(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.emit(line + "\n")
}

// output returns the end of what the current step printed.
func (l *jobLog) output() string {
	l.flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.ToValidUTF8(string(l.tail), "")
}

func (l *jobLog) close() {
	l.flush()
	_ = l.file.Close()
}

// printable removes what a terminal would act on.
func printable(text string) string {
	return safetext.Terminal(terminalEscape.ReplaceAllString(text, ""))
}

func oneLine(text string) string { return safetext.Line(printable(text), maxLineRunes) }
