package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	privateDir   = ".reviewloop"
	feedbackFile = privateDir + "/operator-feedback.md"
	ignoreFile   = privateDir + "/.gitignore"
	ticketFile   = "reference/99-operator-feedback.md"
)

// private reports whether a path is in reviewloop's own folder, which is never committed.
func private(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return strings.EqualFold(top, privateDir)
}

// isFeedback reports whether we write this file ourselves, so that it proves no fix.
func isFeedback(name string) bool {
	return private(name) || strings.HasSuffix(strings.ToLower("/"+name), "/"+ticketFile)
}

// WriteFeedback appends markdown to .reviewloop/operator-feedback.md and, if ticketGlob matches
// a folder, to the ticket document in it, whose path from the top it returns.
func (l Local) WriteFeedback(ctx context.Context, markdown, ticketGlob string) (ticketDoc string, err error) {
	w, err := l.open(ctx)
	if err != nil {
		return "", err
	}
	defer w.close(ctx, &err)
	if err := w.checkFeedbackPath(ctx); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(privateDir, 0o755); err != nil {
		return "", err
	}
	// The folder hides itself, so no configuration of the user's has to change.
	if err := root.WriteFile(ignoreFile, []byte("*\n"), 0o644); err != nil {
		return "", err
	}
	if err := appendTo(root, feedbackFile, markdown); err != nil {
		return "", err
	}
	if ticketDoc = findTicketDoc(root, ticketGlob); ticketDoc == "" {
		return "", nil
	}
	if err := appendTo(root, ticketDoc, markdown); err != nil || w.state.Ours {
		return ticketDoc, err
	}
	return ticketDoc, w.claimTicketDoc(ctx, ticketDoc)
}

// claimTicketDoc lets Rescue take our own edit out of the user's checkout if no more follows.
func (w *workspace) claimTicketDoc(ctx context.Context, ticketDoc string) error {
	s, err := w.snapshot(ctx, "")
	if err != nil || s.Head != w.state.Head {
		return err
	}
	changes, err := w.changes(ctx, s.Head, s.Tree)
	if err != nil || slices.ContainsFunc(changes, func(c change) bool { return c.Path != ticketDoc }) {
		return err
	}
	w.state.Job = s.position
	return w.saveState()
}

// FeedbackFiles lists, by their paths from the top, the files that WriteFeedback would append to.
func (l Local) FeedbackFiles(ticketGlob string) []string {
	files := []string{feedbackFile}
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return files
	}
	defer root.Close()
	if doc := findTicketDoc(root, ticketGlob); doc != "" {
		files = append(files, doc)
	}
	return files
}

func (w *workspace) checkFeedbackPath(ctx context.Context) error {
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if !plainPath(root, feedbackFile) || !plainPath(root, ignoreFile) {
		return blocked("%s in %s is, or holds, a symlink or something else in the way of %s; remove it from the branch or the checkout", privateDir, w.dir, feedbackFile)
	}
	tracked, err := w.raw(ctx, "ls-files", "--", ":(icase)"+feedbackFile, ":(icase)"+ignoreFile)
	if tracked != "" {
		return blocked("the branch tracks reviewloop's own files in %s; remove them with `git rm -r --cached %[1]s` and push", privateDir)
	}
	return err
}

// plainPath reports whether name is, or can become, a regular file that is reached through real
// folders of this repository. os.Root alone would follow a symlink into .git.
func plainPath(root *os.Root, name string) bool {
	for at := name; at != "."; at = path.Dir(at) {
		info, err := root.Lstat(at)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil, at == name && !info.Mode().IsRegular(), at != name && (!info.IsDir() || isRepository(root, at)):
			return false
		}
	}
	return true
}

func isRepository(root *os.Root, dir string) bool {
	_, err := root.Lstat(path.Join(dir, ".git"))
	return err == nil
}

func appendTo(root *os.Root, name, markdown string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(name, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(separator(file) + strings.TrimRight(markdown, "\n") + "\n")
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

// separator is what makes a blank line after the file's present text.
func separator(file *os.File) string {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return ""
	}
	last := make([]byte, 1)
	if _, err := file.ReadAt(last, info.Size()-1); err == nil && last[0] == '\n' {
		return "\n"
	}
	return "\n\n"
}

// openNumber finds the last star that follows a digit.
var openNumber = regexp.MustCompile(`^(.*\d)\*($|[^*].*)`)

// findTicketDoc returns the ticket document in the shallowest, then first, folder that matches.
func findTicketDoc(root *os.Root, glob string) string {
	if glob == "" {
		return ""
	}
	glob = strings.ToLower(path.Clean(glob))
	prefix, _ := doublestar.SplitPattern(glob)
	// ABC-1* means ABC-1 with a title after it, not ABC-12.
	pattern := openNumber.ReplaceAllString(glob, "${1}{,[!0-9]*}${2}")
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		entries, _ := fs.ReadDir(root.FS(), queue[0]) // A folder that cannot be read holds no match.
		for _, e := range entries {
			dir := path.Join(queue[0], e.Name())
			lower := strings.ToLower(dir)
			onTheWay := prefix == "." || strings.HasPrefix(prefix+"/", lower+"/") || strings.HasPrefix(lower, prefix+"/")
			if !e.IsDir() || !onTheWay || strings.EqualFold(e.Name(), ".git") || private(dir) || isRepository(root, dir) {
				continue
			}
			if match, _ := doublestar.Match(pattern, lower); match {
				if doc := path.Join(dir, ticketFile); plainPath(root, doc) {
					return doc
				}
				return ""
			}
			if strings.Contains(glob, "**") || strings.Count(dir, "/") < strings.Count(glob, "/") {
				queue = append(queue, dir)
			}
		}
	}
	return ""
}
