package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

const (
	maxRepos    = 50
	reposAtOnce = 4
	// reposTimeouts is how many timeouts all the repositories may take together.
	reposTimeouts = 4
)

// databaseAndGitHub go together, since the database knows the runs and how long GitHub wants to be left alone.
func (e *exam) databaseAndGitHub(ctx context.Context) []Result {
	var copied snapshot
	defer copied.close()
	results := e.timed("database", func(ctx context.Context) []Result { return copied.take(ctx, e.Home.Database()) })(ctx)
	if e.policy == nil {
		return append(results, one("token", Skipped, "needs a valid policy")...)
	}
	client := github.New(github.Config{APIURL: e.policy.GitHub.APIURL, Memory: copied.memory(), Now: e.Now})
	var login github.Login
	results = append(results, e.timed("token", func(ctx context.Context) []Result {
		var err error
		if login, err = e.login(ctx, client); err != nil {
			return found(failureOf(err), "%v", err)
		}
		quota, err := client.Quota(ctx)
		if err != nil {
			return found(Failed, "%v", err)
		}
		return append(judgeLogin(login, client.Host(), e.pushesAlone()), judgeQuota(quota)...)
	})(ctx)...)
	if login.Name == "" {
		return append(results, one("repositories", Skipped, "needs GitHub")...)
	}
	return append(results, e.repositories(ctx, client, login.Name, copied.repos)...)
}

// failureOf lets a rate limit pass with a warning, since it ends by itself.
func failureOf(err error) Status {
	if github.KindOf(err) == github.RateLimited {
		return Warning
	}
	return Failed
}

func (e *exam) login(ctx context.Context, client *github.Client) (login github.Login, err error) {
	if e.token, err = client.TokenWithin(ctx); err != nil {
		return login, err
	}
	if login, err = client.Login(ctx); github.KindOf(err) == github.Unauthorized {
		// An operator that has run for long finds a newer login only after a refusal.
		if newer, _ := client.TokenWithin(ctx); newer != "" && newer != e.token {
			e.token = newer
			return client.Login(ctx)
		}
	}
	return login, err
}

// pushesAlone reports whether any repository is in auto mode.
func (e *exam) pushesAlone() bool {
	return e.policy.GitPR.ReviewFeedback.Mode == policy.Auto || slices.ContainsFunc(e.allSettings(), func(settings policy.Settings) bool {
		return settings.ReviewFeedback.Mode == policy.Auto
	})
}

func judgeLogin(login github.Login, host string, auto bool) []Result {
	who, refresh := login.Name+" on "+host, "run `gh auth refresh --hostname "+host+" --scopes repo`, or use a token that has it"
	var workflow string
	if auto && !slices.Contains(login.Scopes, "workflow") {
		workflow = "; without the scope workflow it cannot push a change to .github/workflows: run `gh auth refresh -s workflow --hostname " + host + "`"
	}
	switch {
	case len(login.Scopes) == 0:
		return found(OK, "%s; the token does not list its rights, and auto mode needs write on contents and pull requests", who)
	case slices.Contains(login.Scopes, "repo") && workflow != "":
		return found(Warning, "%s, with the scopes %s%s", who, strings.Join(login.Scopes, ", "), workflow)
	case slices.Contains(login.Scopes, "repo"):
		return found(OK, "%s, with the scopes %s", who, strings.Join(login.Scopes, ", "))
	case slices.Contains(login.Scopes, "public_repo"):
		return found(Warning, "%s, without the scope repo, sees no private repository: %s%s", who, refresh, workflow)
	}
	return found(Failed, "%s, without the scope repo, can neither push nor reply nor see a private repository: %s", who, refresh)
}

func judgeQuota(quota github.Quota) []Result {
	if quota.REST.Limit == 0 && quota.GraphQL.Limit == 0 {
		return one("quota", OK, "the server sets no limit")
	}
	const left = "%d of %d REST requests and %d of %d GraphQL points are left"
	figures := []any{quota.REST.Remaining, quota.REST.Limit, quota.GraphQL.Remaining, quota.GraphQL.Limit}
	for _, allowance := range []github.Allowance{quota.REST, quota.GraphQL} {
		if allowance.Limit > 0 && allowance.Remaining*5 <= allowance.Limit {
			return one("quota", Warning, left+", so polling waits until %s: find what else spends the quota, or watch less",
				append(figures, allowance.ResetAt.Local().Format(time.TimeOnly))...)
		}
	}
	return one("quota", OK, left, figures...)
}

func (e *exam) repositories(ctx context.Context, client *github.Client, viewer string, ofRuns []string) (results []Result) {
	repos := slices.Concat(e.policy.Watch.Repos, ofRuns)
	if len(e.policy.Watch.Repos) == 0 {
		results = e.timed("repositories", func(ctx context.Context) []Result {
			pulls, err := OpenPulls(ctx, client, viewer, e.policy.Watch.Authors)
			for _, pull := range pulls {
				repos = append(repos, pull.Repo)
			}
			if err != nil {
				return found(failureOf(err), "%v", err)
			}
			return found(OK, "the search finds %s", feedback.Count(len(pulls), "open pull request"))
		})(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, reposTimeouts*e.Timeout)
	defer cancel()
	var checks []check
	seen := map[string]bool{}
	for _, repo := range repos {
		if key := strings.ToLower(repo); !seen[key] {
			seen[key] = true
			checks = append(checks, e.timed(repo, func(ctx context.Context) []Result { return e.repository(ctx, client, repo) }))
		}
	}
	results = append(results, sideBySide(ctx, reposAtOnce, checks[:min(len(checks), maxRepos)])...)
	if len(checks) > maxRepos {
		results = append(results, one("repositories", Skipped, "%d more are not checked; `reviewloop status` names any that cannot be read", len(checks)-maxRepos)...)
	}
	return results
}

// OpenPulls searches for up to a hundred open pull requests of each author, as watch.authors names them.
func OpenPulls(ctx context.Context, client *github.Client, viewer string, authors []string) (pulls []github.Entry, err error) {
	for _, author := range authors {
		if strings.EqualFold(author, "@me") {
			author = viewer
		} else if name, bot := strings.CutSuffix(author, "[bot]"); bot {
			author = "app/" + name
		}
		page, searchErr := client.Search(ctx, github.Search{Author: author, Sort: "updated", Page: 1})
		if searchErr != nil {
			return pulls, searchErr
		}
		if pulls = append(pulls, page.Entries...); page.Withheld {
			err = errors.New("SSO keeps an organization's pull requests out of the search: run `gh auth refresh`, or list watch.repos")
		}
	}
	return pulls, err
}

func (e *exam) repository(ctx context.Context, client *github.Client, repo string) []Result {
	access, err := client.Access(ctx, repo)
	if err == nil { // A fine-grained token may see a repository but not its pull requests.
		_, err = client.List(ctx, access.Name, github.ChangedPulls, 1, "")
	}
	if err != nil {
		return found(failureOf(err), "%v", err)
	}
	err = worktree.Tree{URL: access.CloneURL, Token: e.token, TokenHost: access.WebHost, Env: e.Env}.ProbeRemote(ctx)
	switch {
	case err != nil:
		return found(e.forDispatch(), "%s", withRemedy(err, "try `git ls-remote "+access.CloneURL+"`"))
	case access.Archived:
		return found(Warning, "is archived, so nothing can be pushed or posted: stop watching it")
	case !access.Push:
		return found(Warning, "you may not push, so only pull requests from your fork can be fixed: ask for write access, or name its reviewers in trusted_authors")
	}
	renamed := ""
	if !strings.EqualFold(access.Name, repo) {
		renamed = "is now " + access.Name + "; "
	}
	return found(OK, "%syou may push, and git reads %s without a prompt", renamed, cmp.Or(access.CloneURL, "it"))
}

// withRemedy adds one to an error of git's own. A blocked run's reason has its remedy already.
func withRemedy(err error, remedy string) string {
	if errors.As(err, new(*worktree.Blocked)) {
		return err.Error()
	}
	return err.Error() + "; " + remedy
}
