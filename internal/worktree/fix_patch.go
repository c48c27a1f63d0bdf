package worktree

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Leak is a credential that a commit adds. Line is 0 where it has no meaning.
type Leak struct {
	safetext.Finding
	Commit string
	// Path is empty for the commit's message. InName says that the credential is in the path itself.
	Path   string
	InName bool
}

// patchReader takes git's account of some commits, a piece of a line at a time.
type patchReader struct {
	scanner  *safetext.Scanner
	paths    pathHistories
	leaks    []Leak
	pointers []lfsObject
	read     int // bytes, so far

	// Of the present commit: its files by their patch's header, and the credentials in its added and deleted lines.
	commit  string
	files   map[string]*pathHistory
	added   []Leak
	deleted map[[32]byte]bool

	file *pathHistory
	// hunk is the line at which the present hunk begins in the new file, or 0 outside of one.
	hunk int
	// sign is that of the lines which the scanner has.
	sign byte
}

var errUnexpectedPatch = errors.New("git described it in a way that reviewloop does not understand")

// readMessages reads the output of `cat-file --batch`. A commit's whole object is scanned, so its author's name too.
func (p *patchReader) readMessages(in *bufio.Reader) error {
	for {
		header, err := in.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		var id string
		var size int64
		if _, err := fmt.Sscanf(header, "%s commit %d", &id, &size); err != nil {
			return errUnexpectedPatch
		}
		if _, err := p.scanWhole(io.LimitReader(in, size+1), Leak{Commit: id}); err != nil {
			return err
		}
	}
}

// scanWhole scans a text that has no lines worth naming, and returns its size.
func (p *patchReader) scanWhole(in io.Reader, place Leak) (size int, err error) {
	part := make([]byte, 32<<10)
	for err == nil {
		var n int
		n, err = in.Read(part)
		p.scanner.Add(part[:n])
		size += n
		err = cmp.Or(p.count(n), err)
	}
	p.noteWhole(p.scanner.End(), place)
	if errors.Is(err, io.EOF) {
		return size, nil
	}
	return size, err
}

func (p *patchReader) noteWhole(findings []safetext.Finding, place Leak) {
	for _, place.Finding = range findings {
		place.Line = 0
		p.leaks = append(p.leaks, place)
	}
}

// count adds to what was read, and fails past a limit.
func (p *patchReader) count(n int) error {
	switch p.read += n; {
	case p.read > maxFixBytes:
		return fmt.Errorf("its diff is larger than %d MiB", maxFixBytes>>20)
	case len(p.paths) > maxFixFiles:
		return fmt.Errorf("it changes more than %d files", maxFixFiles)
	case len(p.leaks)+len(p.added)+len(p.deleted)+p.scanner.Pending() > maxFixFindings:
		return fmt.Errorf("more than %d places in it look like credentials", maxFixFindings)
	}
	return nil
}

// readLog reads the output of `log --raw --patch`. Every line of content has a sign, so none can pass for a header.
func (p *patchReader) readLog(in *bufio.Reader) error {
	for {
		line, err := in.ReadSlice('\n')
		switch {
		case len(line) == 0 && errors.Is(err, io.EOF):
			return nil
		case len(line) == 0:
			return err
		case p.hunk > 0 && (line[0] == '+' || line[0] == '-'):
			err = p.readContent(in, line, err)
		case err != nil:
			return errUnexpectedPatch
		case line[0] != '\\': // That is the remark about a missing newline.
			err = errors.Join(p.readHeader(string(line[:len(line)-1])), p.count(len(line)))
		}
		if err != nil {
			return err
		}
	}
}

// readContent reads an added or deleted line, of which it is given the first part and the error that came with it.
func (p *patchReader) readContent(in *bufio.Reader, part []byte, err error) error {
	if part[0] != p.sign {
		p.endLines()
	}
	if p.sign, part = part[0], part[1:]; p.sign == '+' {
		p.file.Added++
		p.notePointer(part)
	} else {
		p.file.Deleted++
	}
	for ; ; part, err = in.ReadSlice('\n') {
		p.scanner.Add(part)
		p.file.Binary = p.file.Binary || bytes.IndexByte(part, 0) >= 0
		if p.sign == '+' {
			p.file.Bytes += len(part)
		}
		if err := p.count(len(part)); err != nil {
			return err
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (p *patchReader) readHeader(line string) error {
	p.endLines()
	p.hunk = 0
	word, rest, _ := strings.Cut(line, " ")
	switch {
	case word == "commit":
		p.endCommit()
		p.commit = rest
	case strings.HasPrefix(word, ":"):
		return p.readRecord(line[1:])
	case word == "diff":
		p.file = p.files[rest]
	case word == "@@":
		_, rest, _ = strings.Cut(rest, "+")
		first, err := strconv.Atoi(rest[:max(strings.IndexAny(rest, ", "), 0)])
		if err != nil || p.file == nil {
			return errUnexpectedPatch
		}
		p.hunk = max(first, 1)
	}
	return nil
}

// readRecord reads a line of --raw: two modes, two ids and a status, and then one name or two.
func (p *patchReader) readRecord(record string) error {
	parts := strings.Split(record, "\t")
	fields := strings.Fields(parts[0])
	if len(parts) < 2 || len(fields) != 5 {
		return errUnexpectedPatch
	}
	quotedFrom, quotedTo := parts[1], parts[len(parts)-1]
	from, to := unquote(quotedFrom), unquote(quotedTo)
	before, after := entry{fields[0], fields[2]}, entry{fields[1], fields[3]}
	header := "--git " + quotedFrom + " " + quotedTo
	if from == to {
		p.files[header] = p.paths.change(to, before, after)
	} else {
		p.files[header] = p.paths.rename(from, to, before, after)
	}
	if from != to || before.absent() {
		p.noteWhole(p.scanner.Find(to), Leak{Commit: p.commit, Path: to, InName: true})
	}
	return nil
}

// unquote undoes git's quoting of a name, whose escapes Go shares.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// endLines takes what the scanner found in a run of added or of deleted lines.
func (p *patchReader) endLines() {
	for _, found := range p.scanner.End() {
		if p.sign == '-' {
			p.deleted[found.Digest] = true
			continue
		}
		if found.Line += p.hunk - 1; p.file.Binary {
			found.Line = 0
		}
		p.added = append(p.added, Leak{Finding: found, Commit: p.commit, Path: p.file.Path})
	}
}

// endCommit keeps the credentials that the commit adds. One that it also deletes has only moved:
// it is on the remote already, or was found in the commit that added it.
func (p *patchReader) endCommit() {
	p.endLines()
	p.leaks = append(p.leaks, slices.DeleteFunc(p.added, func(l Leak) bool { return p.deleted[l.Digest] })...)
	p.files, p.added, p.deleted = map[string]*pathHistory{}, nil, map[[32]byte]bool{}
}
