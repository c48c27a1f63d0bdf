package core

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

func namedRuns() (runs []feedback.Run) {
	for i, pr := range []feedback.PullRequest{
		{Repo: "acme/api", Number: 12, HeadRepo: "acme/api", Branch: "totals", Open: true, Title: "Round\x1b[2J\nthem"},
		{Repo: "acme/web", Number: 12, HeadRepo: "acme/web", Branch: "cart", Open: true},
		{Repo: "acme/api", Number: 7, HeadRepo: "acme/api", Branch: "totals"},
		{Repo: "acme/web", Number: 7, HeadRepo: "acme/web", Branch: "12", Open: true},
		{Repo: "acme/api", Number: 20, HeadRepo: "alice/api", Branch: "patch-1", Open: true},
		{Repo: "acme/api", Number: 21, HeadRepo: "bob/api", Branch: "patch-1", Open: true},
		{Repo: "other/api", Number: 21, HeadRepo: "other/api", Branch: "x$(reboot)", Open: true},
		{Repo: "acme/api", Number: 30, HeadRepo: "acme/api", Branch: "part-2", Open: true},
		{Repo: "acme/api", Number: 3, HeadRepo: "acme/api", Branch: "old"},
	} {
		runs = append(runs, feedback.Run{Key: int64(i + 1), PR: pr, Tracking: feedback.Discovered})
	}
	return runs
}

func cloneOf(repo, branch, upstream string) place {
	return place{Checkout: worktree.Checkout{Top: "/clone", Remotes: []string{repo}, PushRepo: repo, LocalBranch: branch, Branch: upstream}}
}

func TestWhatANameMeans(t *testing.T) {
	outside, api := place{}, cloneOf("ACME/api", "main", "main")
	ofPull := cloneOf("acme/api", "patch-1", "patch-1")
	ofPull.Pull = 21
	for _, row := range []struct {
		name Name
		at   place
		want string
	}{
		{"20", outside, "acme/api#20"},
		{" #20 ", outside, "acme/api#20"},
		{"API#12", outside, "acme/api#12"},
		{"web#12", api, "acme/web#12"},
		{"12", api, "acme/api#12"},
		{"12", cloneOf("acme/web", "12", "12"), "acme/web#12"},
		{"20", cloneOf("alice/api", "main", "main"), "acme/api#20"},
		{"7", outside, "acme/web#7"},
		{"7", api, "acme/api#7"},
		{"totals", outside, "acme/api#12"},
		{"old", outside, "acme/api#3"},
		{"acme:12", outside, "acme/web#7"},
		{"Bob:patch-1", outside, "acme/api#21"},
		{Here, cloneOf("alice/api", "patch-1", "patch-1"), "acme/api#20"},
		{Here, cloneOf("acme/api", "mine", "totals"), "acme/api#12"},
		{Here, cloneOf("acme/api", "part-2", "totals"), "acme/api#30"},
		{Here, ofPull, "acme/api#21"},
		{Here, place{own: 3}, "acme/api#7"},
	} {
		if run, err := pick(namedRuns(), row.name.short(), row.at); err != nil || run.ID() != row.want {
			t.Errorf("%q in %+v: got %s and %v, want %s", row.name, row.at, run.ID(), err, row.want)
		}
	}
	for _, row := range []struct {
		name Name
		at   place
		want string
	}{
		{"12", outside, "fits 2 runs, so nothing was done; name one of them:\n  acme/api#12  Round"},
		{"api#21", api, "fits 2 runs"},
		{"patch-1", api, "fits 2 runs"},
		{"20", cloneOf("acme/new", "main", "main"), "no run \"20\" in acme/new; if you mean one of these, give its whole name:\n  acme/api#20"},
		{"cart", api, "acme/web#12"},
		{"Totals", outside, "there is no run"},
		{"99", outside, "reviewloop track owner/repo#99"},
		{"", api, "there is no run"},
		{Here, outside, "no branch is checked out"},
		{Here, api, `the branch "main" has no run`},
		{Here, cloneOf("acme/api", "patch-1", "patch-1"), "has no run"},
	} {
		_, err := pick(namedRuns(), row.name.short(), row.at)
		if err == nil || !strings.Contains(err.Error(), row.want) || strings.Contains(err.Error(), "\x1b") || strings.Contains(err.Error(), "\nthem") {
			t.Errorf("%q in %+v: got %q, want an error with %q", row.name, row.at, err, row.want)
		}
	}
}

func TestANumberThatIsNoRunYetNeedsOneRepository(t *testing.T) {
	for _, row := range []struct {
		name Name
		at   place
		want string
	}{
		{"99", place{}, "[]"},
		{"99", cloneOf("acme/api", "", ""), "[acme/api#99]"},
		{"99", cloneOf("alice/api", "", ""), "[alice/api#99 acme/api#99]"},
		{"web#99", cloneOf("acme/api", "", ""), "[acme/web#99]"},
		{"api#99", place{}, "[acme/api#99 other/api#99]"},
	} {
		if got := fmt.Sprint(refsOfNumber(namedRuns(), row.name.short(), row.at)); got != row.want {
			t.Errorf("%q in %+v: got %s, want %s", row.name, row.at, got, row.want)
		}
	}
}

func TestCompletionOffersOnlyNamesThatLeadToTheirRun(t *testing.T) {
	for typed, want := range map[string]string{
		"Acme/w": "acme/web#12 acme/web#7",
		"web#":   "web#12 web#7",
		"2":      "20 acme/api#21 other/api#21",
		"#3":     "#30",
		"pa":     "acme/api#20 acme/api#21 part-2",
		"x":      "",
	} {
		var got []string
		for _, spelling := range spellings(namedRuns(), typed, place{}) {
			got = append(got, spelling.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}
