package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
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
	places, committers := e.committers()
	for i, committer := range committers {
		where, remedy := places[i], "check `git config --global --list`"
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

// committers returns each committer of the policy once, the main one first, and for each the start of a sentence about it.
func (e *exam) committers() (places []string, committers []feedback.Committer) {
	if e.policy == nil {
		return []string{""}, []feedback.Committer{{}}
	}
	for i, agent := range e.placedAgents() {
		committer := feedback.Committer{Name: agent.Commit.Name, Email: agent.Commit.Email, SigningKey: agent.Commit.SigningKey}
		place := placeOf(agent.Name, agent.repo) + ", "
		switch {
		case slices.Contains(committers, committer):
			continue
		case i == 0:
			place = ""
		case agent.Name == policy.DefaultAgent:
			place = "in " + agent.repo + ", "
		}
		places, committers = append(places, place), append(committers, committer)
	}
	return places, committers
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
