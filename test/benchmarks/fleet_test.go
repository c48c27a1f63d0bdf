package benchmarks

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

const (
	targetRepos     = 50
	pullsPerRepo    = 20
	commentsPerPull = 10
	tickEvery       = 15 * time.Second
)

// fleet is a world of many reviewed pull requests, at some multiple of the size that the targets are for.
type fleet struct {
	*world.World
	b     *testing.B
	scale int
	pulls []*fixtures.PR
}

func newFleet(b *testing.B, w *world.World, scale int) *fleet {
	f := &fleet{World: w, b: b, scale: scale}
	w.GitHub.SetClock(func() time.Time { return time.Now().Add(-time.Hour) })
	var names []string
	for r := range targetRepos * scale {
		names = append(names, fmt.Sprint("acme/repo-", r))
		repo := w.GitHub.AddRepoWithoutGit(names[r])
		for range pullsPerRepo {
			pr := repo.OpenPR(fixtures.PRSpec{})
			pr.Review("COMMENTED", fixtures.Post{}, remarks(pr)...)
			f.pulls = append(f.pulls, pr)
		}
	}
	w.GitHub.SetClock(time.Now)
	w.Env = append(w.Env, "SLACK_WEBHOOK_URL=")
	w.Policy(world.Keys{"watch.repos": names, "operator.schedule": "@every " + tickEvery.String()})
	return f
}

func remarks(pr *fixtures.PR) []fixtures.Post {
	const advice = "This branch drops the error, so a failed write looks like a success to the caller. " +
		"Return it with the file's name, and add a test in which the folder is read-only, since nothing covers that path today."
	posts := make([]fixtures.Post, commentsPerPull)
	for i := range posts {
		posts[i] = fixtures.Post{Body: fmt.Sprintf("Point %d on %s. %s", i, pr.ID(), advice), Line: i + 1}
	}
	return posts
}

func (f *fleet) report(unit string, figure float64) { f.b.ReportMetric(figure, unit) }

// count reports a figure that no machine's speed affects, and so can fail the benchmark.
func (f *fleet) count(unit string, figure, limit int) {
	f.report(unit, float64(figure))
	if figure > limit {
		f.b.Errorf("%s: %d, over the target of %d", unit, figure, limit)
	}
}

func points(stats fixtures.Stats) int { return stats.RESTPoints + stats.GraphQLPoints }

// baseline times one request for each pull request's comments. It does not even parse the replies.
func (f *fleet) baseline(pulls []*fixtures.PR) time.Duration {
	began := time.Now()
	for _, pr := range pulls {
		request, err := http.NewRequest(http.MethodGet, f.GitHub.URL+"/repos/"+strings.Replace(pr.ID(), "#", "/pulls/", 1)+"/comments", nil)
		f.Check(err)
		request.Header.Set("Authorization", "Bearer "+fixtures.Token)
		response, err := http.DefaultClient.Do(request)
		f.Check(err)
		_, err = io.Copy(io.Discard, response.Body)
		f.Check(err)
		f.Check(response.Body.Close())
		if response.StatusCode != http.StatusOK {
			f.b.Fatalf("the baseline got %s", response.Status)
		}
	}
	return time.Since(began)
}
