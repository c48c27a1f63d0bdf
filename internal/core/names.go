package core

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// Name is a run as the command line names it: 12, #12, api#12, acme/api#12, a URL, a branch, owner:branch or Here.
// It is read in the working directory, so the routes of a server take whole names, through FindRun.
type Name string

// Here names the run whose checkout the working directory is in. No branch can have this name.
const Here Name = "."

// shortName is a Name that is not whole. With neither a number nor a branch it is Here.
type shortName struct {
	text          string
	repo          string // without its owner
	number        int
	owner, branch string
}

var numbered = regexp.MustCompile(`^(?:([\w.-]*)#)?([1-9][0-9]{0,8})$`)

func (n Name) short() shortName {
	name := shortName{text: strings.TrimSpace(string(n))}
	if match := numbered.FindStringSubmatch(name.text); match != nil {
		name.repo = match[1]
		name.number, _ = strconv.Atoi(match[2]) // Nine digits fit.
	} else if owner, branch, ok := strings.Cut(name.text, ":"); ok && branch != "" {
		name.owner, name.branch = owner, branch
	} else if !name.isHere() {
		name.branch = name.text
	}
	return name
}

func (n Name) isWhole() bool {
	_, err := feedback.ParseRef(string(n))
	return err == nil
}

func (n shortName) isHere() bool { return Name(n.text) == Here }

func (n shortName) fitsRepo(repo string) bool {
	_, short, _ := strings.Cut(repo, "/")
	return n.repo == "" || strings.EqualFold(n.repo, short)
}

func (n shortName) fits(run feedback.Run) bool {
	if n.number != 0 {
		return run.PR.Number == n.number && n.fitsRepo(run.PR.Repo)
	}
	owner, _, _ := strings.Cut(run.PR.HeadRepo, "/")
	return run.PR.Branch == n.branch && (n.owner == "" || strings.EqualFold(n.owner, owner))
}

// place is what the working directory says about a name. The zero value is outside any checkout.
type place struct {
	worktree.Checkout
	// own is the key of the run whose worktree of ours this is.
	own int64
}

// holds reports whether the run belongs to the checkout's repository, which may be the fork that it comes from.
func (p place) holds(run feedback.Run) bool {
	return slices.ContainsFunc(p.Remotes, func(remote string) bool {
		return strings.EqualFold(remote, run.PR.Repo) || strings.EqualFold(remote, run.PR.HeadRepo)
	})
}

// checkedOut returns the runs of the checkout's branch. A branch may track the one that it was made from, so its own name comes first.
func (p place) checkedOut(runs []feedback.Run) []feedback.Run {
	if p.own != 0 {
		return where(runs, func(run feedback.Run) bool { return run.Key == p.own })
	}
	if p.Pull != 0 {
		return where(runs, func(run feedback.Run) bool { return run.PR.Number == p.Pull && p.holds(run) })
	}
	from := func(branch string) []feedback.Run {
		return where(runs, func(run feedback.Run) bool {
			pushesThere := p.PushRepo != "" && strings.EqualFold(run.PR.HeadRepo, p.PushRepo)
			return branch != "" && run.PR.Branch == branch && (pushesThere || run.Worktree == p.Top)
		})
	}
	if own := from(p.LocalBranch); len(own) > 0 {
		return own
	}
	return from(p.Branch)
}

func where(runs []feedback.Run, keep func(feedback.Run) bool) (kept []feedback.Run) {
	for _, run := range runs {
		if keep(run) {
			kept = append(kept, run)
		}
	}
	return kept
}

// candidates returns the runs that a name can mean. A checkout confines a number or a branch
// to its repository, and open runs hide closed ones, since a branch outlives its pull requests.
func candidates(runs []feedback.Run, name shortName, at place) []feedback.Run {
	fitting := where(runs, name.fits)
	if name.isHere() {
		fitting = at.checkedOut(runs)
	} else if name.repo == "" && len(at.Remotes) > 0 {
		fitting = where(fitting, at.holds)
	}
	if open := where(fitting, func(run feedback.Run) bool { return run.PR.Open }); len(open) > 0 {
		return open
	}
	return fitting
}

const howToName = "name one as 12, owner/repo#12, its URL or its branch"

// pick returns the one run that a name means, or says why there is none.
func pick(runs []feedback.Run, name shortName, at place) (feedback.Run, error) {
	found, quoted := candidates(runs, name, at), fmt.Sprintf("%.200q", name.text)
	if name.isHere() {
		quoted = fmt.Sprintf("the branch %.200q", at.LocalBranch)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return feedback.Run{}, BadInput{fmt.Errorf("%s fits %d runs, so nothing was done; name one of them:%s", quoted, len(found), listRuns(found))}
	case name.isHere() && at.LocalBranch == "":
		return feedback.Run{}, BadInput{fmt.Errorf("no branch is checked out here, so this names no run; %s", howToName)}
	case name.isHere():
		return feedback.Run{}, Unknown{fmt.Errorf("%s has no run; `reviewloop track` adds its pull request, or %s", quoted, howToName)}
	}
	near := where(runs, func(run feedback.Run) bool { return name.fits(run) || run.PR.Branch == name.text })
	if name.repo == "" && len(at.Remotes) > 0 {
		quoted += " in " + strings.Join(at.Remotes, " or ")
	}
	switch {
	case len(near) > 0:
		return feedback.Run{}, Unknown{fmt.Errorf("there is no run %s; if you mean one of these, give its whole name:%s", quoted, listRuns(near))}
	case name.number != 0:
		return feedback.Run{}, Unknown{fmt.Errorf("there is no run %s; `reviewloop status` lists the runs, and `reviewloop track owner/repo#%d` adds one", quoted, name.number)}
	}
	return feedback.Run{}, BadInput{fmt.Errorf("there is no run %s; %s", quoted, howToName)}
}

func listRuns(runs []feedback.Run) string {
	const most, titleRunes = 20, 100
	var list strings.Builder
	for _, run := range runs[:min(len(runs), most)] {
		fmt.Fprintf(&list, "\n  %s  %s", run.ID(), safetext.Line(run.PR.Title, titleRunes))
		if !run.PR.Open {
			list.WriteString(" (closed)")
		}
	}
	if len(runs) > most {
		fmt.Fprintf(&list, "\n  and %d more", len(runs)-most)
	}
	return list.String()
}

// refsOfNumber returns the pull requests that a numbered name can mean if it is no run yet.
func refsOfNumber(runs []feedback.Run, name shortName, at place) (refs []feedback.Ref) {
	repos := slices.Clone(at.Remotes)
	for _, run := range runs {
		if name.repo != "" || at.holds(run) {
			repos = append(repos, run.PR.Repo)
		}
	}
	for _, repo := range repos {
		if name.fitsRepo(repo) && !slices.ContainsFunc(refs, func(ref feedback.Ref) bool { return strings.EqualFold(ref.Repo, repo) }) {
			refs = append(refs, feedback.Ref{Repo: repo, Number: name.number})
		}
	}
	return refs
}

// Spelling is a name for a run, to complete what a person has begun to type.
type Spelling struct {
	Name string
	Run  feedback.Run
}

// spellings returns a name for each watched run that has one beginning as typed. Where that name
// would not lead to the run, it is the whole one. A branch that a shell would expand is not offered.
func spellings(runs []feedback.Run, typed string, at place) (offered []Spelling) {
	for _, run := range where(runs, feedback.Run.Watched) {
		_, short, _ := strings.Cut(run.ID(), "/")
		number := strconv.Itoa(run.PR.Number)
		names := []string{run.ID(), short, number, "#" + number}
		if plainWord.MatchString(run.PR.Branch) && !strings.HasPrefix(run.PR.Branch, "-") {
			names = append(names, run.PR.Branch)
		}
		i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), strings.ToLower(typed)) })
		if i > 0 {
			if found := candidates(runs, Name(names[i]).short(), at); len(found) != 1 || found[0].Key != run.Key {
				i = 0
			}
		}
		if i >= 0 {
			offered = append(offered, Spelling{names[i], run})
		}
	}
	return offered
}
