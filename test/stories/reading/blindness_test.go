package reading

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

const (
	blocked   = "escalate_blocked"
	recovered = "noop"
	ready     = "review_feedback_ready"
)

func TestARevokedTokenAlertsOnceAndAgainOnRecovery(t *testing.T) {
	w := world.New(t)
	w.GitHub.AddRepoWithoutGit("acme/web").OpenPR(fixtures.PRSpec{})
	w.Policy(world.Keys{"watch.repos": []string{"acme/api", "acme/web"}})
	w.Tick()
	good := w.Status().LastSync

	w.GitHub.RevokeToken(true)
	w.Comment("Close the file.")
	w.Equal(w.StartTick().Exit(1).Alerts(), []string{blocked})
	w.Equal(w.StartTick().Exit(1).Alerts(), []string{})
	w.Equal(w.Status().LastSync, good)
	page := w.Do("status")
	w.Contains(page, "Needs you:", "gh auth login", "Last sync:", " ago", "of 5000 REST requests", "of 5000 GraphQL points")
	w.Lacks(page, fixtures.Token)

	w.GitHub.RevokeToken(false)
	w.Equal(w.Tick(), []string{recovered, ready})
	w.Equal(w.Status().Problems, []string{})
	w.Equal(len(w.Slack.Messages()), 2)
}

func TestARefusedRepositoryStopsNoOther(t *testing.T) {
	w := world.New(t)
	other := w.GitHub.AddRepoWithoutGit("acme/web").OpenPR(fixtures.PRSpec{})
	w.Policy(world.Keys{"watch.repos": []string{"acme/api", "acme/web"}})
	w.Comment("Close the file.")
	other.Inline(fixtures.Post{Body: "Escape the title."})
	w.Repo.RequireSSO(true)
	tick := w.StartTick().Exit(1)
	w.Equal(tick.Alerts(), []string{blocked, ready})
	w.Contains(tick.Events()[0].Message, "acme/api", "SSO")

	w.Repo.RequireSSO(false)
	w.Equal(w.Tick(), []string{recovered, ready})
}

func TestABadReplyChangesNoItem(t *testing.T) {
	w := world.New(t)
	w.Comment("Close the file.")
	w.Tick()
	before := w.Items()
	w.Comment("Add a test.")
	var alerts []string
	for _, body := range []string{
		`<html>Sign in to the guest network</html>`,
		`{"data":{"viewer":{"login":"me"},"nodes":[{"id":"`,
		`{"data":{"viewer":{"login":"me"},"nodes":[null]}}`,
	} {
		w.GitHub.Fail(fixtures.Fault{Path: "graphql", Status: 200, Body: body})
		tick := w.StartTick().Exit(1)
		w.Contains(tick.Err(), world.Run, "unusable")
		alerts = append(alerts, tick.Alerts()...)
	}
	w.Equal(alerts, []string{blocked})
	w.Equal(w.Items(), before)
	w.Equal(w.Tick(), []string{recovered, ready})
}

func TestThrottlingBindsTheNextProcess(t *testing.T) {
	w := world.New(t)
	w.GitHub.Fail(fixtures.Fault{Status: 429, Header: map[string]string{"Retry-After": "600"}})
	w.Equal(w.Tick(), []string{})
	w.Contains(w.Refused(1, "review", "sync"), "rate limit")
	w.Equal(w.GitHub.Stats().Requests, 1)
}
