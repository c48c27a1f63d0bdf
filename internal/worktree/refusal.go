package worktree

import (
	"regexp"
	"strings"
)

// Refused is a push that the remote turned down. Another try at the fix would fare no better.
type Refused struct {
	// Remedy names the cause, and what a person can do about it.
	Remedy string
	said   error
}

// gitsOwnWords follow what the remote said, and add nothing to it.
var gitsOwnWords = regexp.MustCompile(`^git push: |\bremote: (?:error: )?| To \S+ ! \[remote rejected\] \S+ -> \S+| error: failed to push some refs.*`)

func (r *Refused) Error() string {
	return r.Remedy + " (" + strings.TrimSpace(gitsOwnWords.ReplaceAllString(r.said.Error(), "")) + ")"
}

// refusals holds what GitHub says, the more specific first. Git passes on nothing but its words.
var refusals = []struct {
	phrases []string
	remedy  string
}{
	{[]string{"`workflow` scope"}, "your token may not change workflows; run `gh auth refresh -s workflow`"},
	{[]string{"`workflows` permission"}, "your token may not change workflows; give it the Workflows permission"},
	{[]string{"merge queue"}, "the pull request is in the merge queue; take it out first"},
	{[]string{"GH001"}, "a file is too large for GitHub; send the work back"},
	{[]string{"GH007"}, "the commit would publish your private address; set agent.commit.email, and send the work back"},
	{[]string{"verified signatures"}, "the branch takes only signed commits; set agent.commit.signing_key, and send the work back"},
	{[]string{"GH013"}, "a ruleset forbids it; meet the rule, or have it changed"},
	{[]string{"GH006", "protected branch"}, "the branch is protected; have the protection changed, or apply the fix in another way"},
	{[]string{"Permission", "denied", "returned error: 403", "archived", "Authentication failed"}, "you may not push there; check `gh auth status`, and for a fork that it allows edits by maintainers"},
}

// explainRefusal returns *Refused for a failure of git on which the remote had its say.
func explainRefusal(err error) error {
	if exitCode(err) <= 0 || Unreachable(err) {
		return err
	}
	for _, refusal := range refusals {
		if says(err, refusal.phrases...) {
			return &Refused{refusal.remedy, err}
		}
	}
	return &Refused{"mend what the remote names", err}
}
