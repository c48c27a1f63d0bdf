package worktree

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// Checkout is what a folder's git repository says about the pull request that it may belong to.
type Checkout struct {
	// Top is the checkout's top folder.
	Top string
	// Branch is the upstream's branch name if one is set, else LocalBranch.
	Branch string
	// LocalBranch is empty when HEAD is detached.
	LocalBranch string
	// Pull is the number of the pull request whose ref the branch tracks, as `gh pr checkout` leaves that of a fork.
	Pull int
	// Remotes holds owner/name for each remote.
	Remotes []string
	// PushRepo is the owner/name to which `git push` would send the branch.
	PushRepo string
}

// Describe reads the checkout that dir is in. It changes nothing.
func Describe(ctx context.Context, dir string, env []string) (Checkout, error) {
	g := newGit(env)
	g.dir = dir
	top, err := g.line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Checkout{}, fmt.Errorf("%s is not in a git checkout: %w", absolute(dir), err)
	}
	head, err := g.lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return Checkout{}, err
	}
	remotes, err := g.remotes(ctx)
	if err != nil {
		return Checkout{}, err
	}
	list, err := g.lookup(ctx, "config", "-z", "--get-regexp", `^(branch\.|remote\.pushdefault$)`)
	if err != nil {
		return Checkout{}, err
	}
	return describe(top, strings.TrimPrefix(head, "refs/heads/"), remotes, parseSettings(list)), nil
}

func describe(top, branch string, remotes []remote, config map[string]string) Checkout {
	c := Checkout{Top: top, Branch: branch, LocalBranch: branch}
	section := "branch." + branch
	upstream := config[section+".remote"]
	if upstream == "." { // It follows another local branch.
		upstream = ""
	}
	if name, ok := strings.CutPrefix(config[section+".merge"], "refs/heads/"); ok && upstream != "" {
		c.Branch = name
	}
	_, _ = fmt.Sscanf(config[section+".merge"], "refs/pull/%d/head", &c.Pull) // Any other ref leaves it at 0.
	push := cmp.Or(config[section+".pushremote"], config["remote.pushdefault"], upstream, "origin")
	c.PushRepo = repoOf(push) // `gh pr checkout` puts a fork's URL in place of a remote's name.
	for _, r := range remotes {
		if r.repo != "" && !slices.Contains(c.Remotes, r.repo) {
			c.Remotes = append(c.Remotes, r.repo)
		}
		if r.name == push || (len(remotes) == 1 && c.PushRepo == "") {
			c.PushRepo = r.pushRepo
		}
	}
	return c
}

type remote struct{ name, repo, pushRepo string }

func (g git) remotes(ctx context.Context) ([]remote, error) {
	out, err := g.raw(ctx, "remote", "--verbose")
	var remotes []remote
	for line := range strings.Lines(out) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), "\t")
		if address, _, ok := strings.Cut(rest, " (fetch)"); ok {
			remotes = append(remotes, remote{name: name, repo: repoOf(address)})
		} else if address, ok := strings.CutSuffix(rest, " (push)"); ok && len(remotes) > 0 {
			last := &remotes[len(remotes)-1]
			last.pushRepo = cmp.Or(last.pushRepo, repoOf(address))
		}
	}
	return remotes, err
}

// repoOf returns the owner/name at the end of a remote's URL or path, or "".
func repoOf(address string) string {
	path := address
	if strings.Contains(address, "://") {
		u, err := url.Parse(address)
		if err != nil {
			return ""
		}
		path = u.Path
	} else if host, rest, ok := strings.Cut(address, ":"); ok && !strings.Contains(host, "/") {
		path = rest
	}
	parts := strings.FieldsFunc(strings.TrimSuffix(strings.TrimRight(path, "/"), ".git"), func(r rune) bool { return r == '/' })
	if len(parts) < 2 {
		return ""
	}
	return strings.Join(parts[len(parts)-2:], "/")
}
