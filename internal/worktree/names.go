package worktree

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const backupPrefix = "refs/reviewloop/backup/"

var (
	commitID  = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	notInRefs = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|^/|[/.]$`)
)

// validRef follows git-check-ref-format for a name below refs/heads.
func validRef(name string) bool { return name != "" && !notInRefs.MatchString(name) }

func checkCommits(ids ...string) error {
	for _, id := range ids {
		if !commitID.MatchString(id) {
			return fmt.Errorf("%q is not a full commit id", id)
		}
	}
	return nil
}

func checkRemote(url, branch string) error {
	switch {
	case url == "" || url[0] == '-' || strings.ContainsAny(url, "\x00\r\n"):
		return blocked("the repository has no usable URL; check that it still exists")
	case urlPassword.MatchString(url):
		return blocked("the repository's URL holds a password; use one without")
	case !validRef(branch):
		return blocked("%q is not a valid branch name; rename the branch", branch)
	}
	return nil
}

func backupRef(id string) (string, error) {
	if !validRef(id) {
		return "", fmt.Errorf("%q cannot name a backup ref", id)
	}
	return backupPrefix + id, nil
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))[:16]
}

// under reports whether path is one of roots, or lies in one that ends with a slash.
func under(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return path == root || (strings.HasSuffix(root, "/") && strings.HasPrefix(path+"/", root))
	})
}

// nameFiles lists paths for a message.
func nameFiles(paths []string) string {
	const most = 10
	var names []string
	for _, p := range paths[:min(len(paths), most)] {
		names = append(names, strconv.Quote(p))
	}
	if len(paths) > most {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-most))
	}
	return strings.Join(names, ", ")
}
