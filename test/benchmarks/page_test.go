package benchmarks

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/test/world"
)

// BenchmarkOverviewPage asks a running operator for the page of 1,000 runs with 10 comments each, all of which need a person.
func BenchmarkOverviewPage(b *testing.B) {
	f := newFleet(b, releaseWorld(b), 1)
	var repos []string
	for _, pr := range f.pulls {
		repo, _, _ := strings.Cut(pr.ID(), "#")
		repos = append(repos, repo)
	}
	f.Policy(world.Keys{"watch.repos": slices.Compact(repos), "operator.schedule": "@every 1h", "server.listen": "127.0.0.1:0"})
	f.Do("operator", "--once")
	operator := f.Start("operator")
	var root string
	f.Until("the page is served", func() bool {
		root = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(operator.Err())
		return root != ""
	})
	request, err := http.NewRequest(http.MethodGet, root, nil)
	f.Check(err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(f.Do("token")))

	var took []time.Duration
	for b.Loop() {
		for range 20 {
			began := time.Now()
			response, err := http.DefaultClient.Do(request)
			f.Check(err)
			page, err := io.ReadAll(response.Body)
			took = append(took, time.Since(began))
			f.Check(err)
			f.Check(response.Body.Close())
			f.Equal(bytes.Count(page, []byte(`<li id="run-`)), len(f.pulls))
		}
	}
	slices.Sort(took)
	f.report("median-ms", took[len(took)/2].Seconds()*1000)
}
