package poll

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	errorMark   = "##[error]"
	cleanupMark = "Post job cleanup."
	gap         = "[…]\n"
	longestLine = 500
	// rawLine is how much of a line is looked at. It is far more than is shown, so that no secret is cut before it is found.
	rawLine = 16 << 10
)

var timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z ?`)

// signs are how test runners and compilers mark a failure.
var signs = []string{errorMark, "FAIL", "panic:", "Traceback (", "error:", "Error:", "ERROR", "error[", "ERR!", "not ok ", "✕", "● "}

// isText reports whether a log is worth reading. A test may well print a stray byte.
func isText(log []byte) bool {
	odd := bytes.Count(log, []byte{0}) + len(log) - len(bytes.ToValidUTF8(log, nil))
	return odd*10 <= len(log)
}

// logExcerpt returns at most maxBytes: what led up to the last error, and before it the earliest
// other signs of failure. It holds no timestamp, escape sequence or known secret.
func logExcerpt(log string, maxBytes int, secrets []string) string {
	e := excerpt{lines: splitLog(log), secrets: byLine(secrets), taken: map[int]string{}}
	end := e.end()
	e.room = maxBytes/2 - len(gap)
	from := e.takeBack(end - 1)
	e.room += maxBytes - maxBytes/2
	for i := 0; i <= from && e.room > longestLine; i++ {
		if slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(e.lines[i], sign) }) {
			e.takeAround(i, from)
		}
	}
	e.takeBack(from)

	var out strings.Builder
	for i := range end {
		if line, ok := e.taken[i]; ok {
			if _, joined := e.taken[i-1]; !joined && i > 0 {
				out.WriteString(gap)
			}
			out.WriteString(line)
		}
	}
	return strings.TrimSpace(out.String())
}

// splitLog leaves out private keys here, since an excerpt may hold the middle of one.
func splitLog(log string) (lines []string) {
	inKey := false
	for line := range strings.Lines(log) {
		line = strings.TrimRight(line, "\r\n")
		if strings.Contains(line, "PRIVATE KEY") && strings.Contains(line, "-----") {
			inKey = strings.LastIndex(line, "-----BEGIN") > strings.LastIndex(line, "-----END")
			line = "[redacted]"
		} else if inKey = inKey && !strings.Contains(line, "##["); inKey {
			continue
		}
		lines = append(lines, safetext.Head(line, rawLine))
	}
	return lines
}

// byLine splits secrets as the log does, with a timestamp before each line.
func byLine(secrets []string) (lines []string) {
	for _, secret := range secrets {
		lines = append(lines, strings.Split(secret, "\n")...)
	}
	return lines
}

type excerpt struct {
	lines, secrets []string
	taken          map[int]string
	room           int
}

// end is just past the last error, or else where the job's own steps end.
func (e *excerpt) end() int {
	for i, line := range slices.Backward(e.lines) {
		if strings.Contains(line, errorMark) {
			return i + 1
		}
	}
	if at := slices.IndexFunc(e.lines, func(line string) bool { return strings.HasSuffix(line, cleanupMark) }); at > 0 {
		return at
	}
	return len(e.lines)
}

// takeBack takes lines from one backwards, and returns the first that did not fit.
func (e *excerpt) takeBack(from int) int {
	for from >= 0 && e.take(from) {
		from--
	}
	return from
}

func (e *excerpt) takeAround(sign, last int) {
	before, after := 2, 8
	if strings.Contains(e.lines[sign], errorMark) {
		before, after = 12, 0 // It comes after what it is about.
	}
	if _, joined := e.taken[sign-1]; !joined {
		e.room -= len(gap)
	}
	for i := sign; i <= min(sign+after, last) && e.take(i); {
		i++
	}
	for i := sign - 1; i >= max(sign-before, 0) && e.take(i); {
		i--
	}
}

func (e *excerpt) take(i int) bool {
	if _, done := e.taken[i]; done {
		return true
	}
	line := timestamp.ReplaceAllString(safetext.Decode(e.lines[i]), "")
	line = line[strings.LastIndexByte(line, '\r')+1:] // A progress bar's last state.
	if line = safetext.Redact(safetext.Terminal(line), e.secrets...); len(line) > longestLine {
		line = safetext.Head(line, longestLine) + "…"
	}
	if len(line) >= e.room {
		return false
	}
	e.taken[i], e.room = line+"\n", e.room-len(line)-1
	return true
}
