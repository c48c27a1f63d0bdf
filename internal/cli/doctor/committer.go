package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

// git makes a throwaway commit as each committer of the policy, and says who that is.
func (e *exam) git(ctx context.Context) (results []Result) {
	identities, _ := worktree.Tree{Root: e.Home.Git(), Repo: "owner/name", Env: e.Env}.FolderIdentities(ctx) // The commit meets the same trouble.
	env := []string(e.Env)
	for _, identity := range identities {
		if identity.Applies { // To our clones, though not to the throwaway repository.
			env = worktree.WithSetting(env, "include.path", identity.File)
		}
	}
	repos, committers := e.committers()
	for i, committer := range committers {
		if i > 0 && committer == committers[0] {
			continue
		}
		where, remedy := "", "check `git config --global --list`"
		if i > 0 {
			where = "in " + repos[i] + ", "
		}
		if committer.SigningKey != "" {
			remedy = "check agent.commit.signing_key"
		}
		if probe, err := worktree.ProbeCommit(ctx, worktree.CommitAs(env, committer)); err != nil {
			results = append(results, found(e.forDispatch(), "%s%s", where, withRemedy(err, remedy))...)
		} else {
			signed := map[bool]string{true: "signed", false: "unsigned"}[probe.Signed]
			results = append(results, found(OK, "%s%s commits as you without a prompt: %s, %s", where, probe.Version, probe.Author, signed)...)
		}
	}
	for _, identity := range identities {
		if !identity.Applies && !slices.ContainsFunc(committers, func(c feedback.Committer) bool { return standsFor(c, identity.Committer) }) {
			results = append(results, found(Warning, "%s", lostIdentity(identity))...)
		}
	}
	return results
}

// committers returns the main committer, and then that of each override.
func (e *exam) committers() (repos []string, committers []feedback.Committer) {
	if e.policy == nil {
		return []string{""}, []feedback.Committer{{}}
	}
	repos = []string{""}
	for _, override := range e.policy.Repos {
		repos = append(repos, override.Repo)
	}
	for _, settings := range e.allSettings() {
		commit := settings.Agent.Commit
		committers = append(committers, feedback.Committer{Name: commit.Name, Email: commit.Email, SigningKey: commit.SigningKey})
	}
	return repos, committers
}

// standsFor reports whether the policy has taken an identity over from git's configuration.
func standsFor(c, identity feedback.Committer) bool {
	return strings.EqualFold(c.Email, identity.Email) && (c.SigningKey != "" || identity.SigningKey == "")
}

func lostIdentity(identity worktree.FolderIdentity) string {
	c := identity.Committer
	keys := fmt.Sprintf("name: %q, email: %q", c.Name, c.Email)
	if c.SigningKey != "" {
		keys += fmt.Sprintf(", signing_key: %q", c.SigningKey)
	}
	return fmt.Sprintf("your identity under includeIf %q does not apply to reviewloop's clones. To commit with it, add this to the policy, with the right OWNER:\n"+
		"repos:\n  - repo: \"OWNER/*\"\n    agent:\n      commit: {%s}", identity.Condition, keys)
}
