package poll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

const (
	// searchLag is how long GitHub's index is given to show a change.
	searchLag = 10 * time.Minute
	// latestEvery is how often the latest changes get a turn while a census wants the search quota.
	latestEvery = 30 * time.Second
)

var errWithheld = errors.New("an organization that requires SSO is left out of the results: " +
	"authorize the token with `gh auth refresh`, or name your repositories in watch.repos")

// searchState is how far one author's pull requests have been searched for.
type searchState struct {
	// Login is whom the author stood for, which for @me follows the token.
	Login string    `json:"login"`
	ETag  string    `json:"etag,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Census is set while one is under way, and CensusAt is when the last began.
	Census   *census   `json:"census,omitempty"`
	CensusAt time.Time `json:"census_at,omitzero"`
	// NextCensus is zero while one page holds all of the author's pull requests.
	NextCensus time.Time `json:"next_census,omitzero"`
}

// census walks through all of an author's open pull requests, newest first, over as
// many syncs as the search quota demands. A search stops at 1,000 results, so
// it then starts another from the creation time that it reached.
type census struct {
	Page int       `json:"page"`
	Upto time.Time `json:"upto,omitzero"`
	// Reverse reads the second Upto from its other end, when it alone filled a search.
	Reverse bool `json:"reverse,omitempty"`
}

func (c census) query(login string) github.Search {
	query := github.Search{Author: login, Sort: "created", Page: c.Page, Ascending: c.Reverse}
	if at := c.Upto.UTC().Format(time.RFC3339); c.Reverse {
		query.Created = ">=" + at
	} else if !c.Upto.IsZero() {
		query.Created = "<=" + at
	}
	return query
}

// after returns the census's next step, or nil at its end.
func (c census) after(page github.Page) *census {
	more := page.More && len(page.Entries) > 0
	switch {
	case more && c.Page < github.SearchPages:
		return &census{Page: c.Page + 1, Upto: c.Upto, Reverse: c.Reverse}
	case c.Reverse:
		return &census{Page: 1, Upto: c.Upto.Add(-time.Second)}
	case !more:
		return nil
	}
	reached := page.Entries[len(page.Entries)-1].CreatedAt
	return &census{Page: 1, Upto: reached, Reverse: reached.Equal(c.Upto)}
}

func (p *pass) searchAuthors() []string {
	if len(p.scope.Repos) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.scope.Authors), func(name string) bool { return name == "*" })
}

func (p *pass) searchLogin(author string) string {
	if strings.EqualFold(author, "@me") {
		return p.viewer
	}
	login, bot := parseAuthor(author)
	if bot {
		return "app/" + login
	}
	return login
}

// search finds the authors' pull requests when the scope names no repository.
func (p *pass) search(ctx context.Context) error {
	authors := p.searchAuthors()
	maps.DeleteFunc(p.ledger.Authors, func(author string, _ *searchState) bool { return !slices.Contains(authors, author) })
	maps.DeleteFunc(p.ledger.Found, func(id string, found find) bool {
		return !slices.Contains(authors, found.Author) || !p.worthReading(id, found.UpdatedAt)
	})
	if len(authors) == 0 || p.halted {
		return nil
	}
	if p.ledger.Authors == nil {
		p.ledger.Authors = map[string]*searchState{}
	}
	for _, author := range authors {
		if state := p.ledger.Authors[author]; state == nil || state.Login != p.searchLogin(author) {
			p.ledger.Authors[author] = &searchState{Login: p.searchLogin(author)}
		}
	}
	slices.SortStableFunc(authors, func(a, b string) int { return p.ledger.Authors[a].At.Compare(p.ledger.Authors[b].At) })
	for _, author := range authors {
		err := p.searchFor(ctx, author, p.ledger.Authors[author])
		if github.KindOf(err) == github.RateLimited {
			p.starve(err.Error()) // Searches have a quota of their own, so polling may still work.
			break
		}
		if err != nil {
			p.fail(ctx, causeSearch+author, fmt.Errorf("searching for the pull requests of %s in watch.authors: %w", author, err))
		}
		if p.stopped() {
			break
		}
	}
	return p.saveLedger(ctx)
}

func (p *pass) searchFor(ctx context.Context, author string, state *searchState) error {
	withheld := false
	if state.Census == nil || p.scope.Everything || p.began.Sub(state.At) >= latestEvery {
		if !p.maySearch() {
			return nil
		}
		page, err := p.ask(ctx, author, github.Search{Author: state.Login, Sort: "updated", Page: 1, ETag: state.ETag})
		if err != nil {
			return err
		}
		state.noteLatest(page, p.began)
		p.searched, withheld = append(p.searched, author), page.Withheld
	}
	if state.Census == nil && !state.NextCensus.IsZero() && !p.began.Before(state.NextCensus) {
		state.Census, state.CensusAt, state.NextCensus = &census{Page: 1}, p.began, p.began.Add(relistEvery)
	}
	for state.Census != nil && p.maySearch() {
		page, err := p.ask(ctx, author, state.Census.query(state.Login))
		if err != nil {
			return err
		}
		if page.Incomplete {
			state.NextCensus = p.began.Add(searchLag)
		}
		state.Census = state.Census.after(page)
	}
	if withheld {
		return errWithheld
	}
	return nil
}

// noteLatest brings the next census forward if the page of latest changes may have left something out.
func (s *searchState) noteLatest(page github.Page, now time.Time) {
	previous := s.At
	if s.At = now; page.Unchanged {
		return
	}
	if s.ETag = page.ETag; page.Withheld {
		s.ETag, s.At = "", time.Time{} // What is withheld now may be of any age when it appears.
	}
	if !page.More || len(page.Entries) == 0 {
		s.NextCensus = time.Time{}
		return
	}
	// Each span is measured on one clock, so a skew between ours and GitHub's does not matter.
	reach := page.Date.Sub(page.Entries[len(page.Entries)-1].UpdatedAt)
	switch {
	case s.CensusAt.IsZero():
		s.NextCensus = now
	case s.NextCensus.IsZero() || reach-searchLag < now.Sub(previous):
		s.NextCensus = s.CensusAt.Add(searchLag)
	}
}

func (p *pass) maySearch() bool {
	if p.ledger.Searches.room(searchRate, p.config.Now(), 1) {
		return true
	}
	p.postpone("the search for new pull requests waits for the next sync, to stay within GitHub's searches per minute")
	return false
}

func (p *pass) ask(ctx context.Context, author string, query github.Search) (github.Page, error) {
	p.ledger.Searches.Used++
	page, err := p.config.GitHub.Search(ctx, query)
	if err != nil {
		return page, err
	}
	p.answered()
	for _, entry := range page.Entries {
		if !p.worthReading(entry.NodeID, entry.UpdatedAt) {
			continue
		}
		if p.ledger.Found == nil {
			p.ledger.Found = map[string]find{}
		}
		p.ledger.Found[entry.NodeID] = find{Repo: entry.Repo, Number: entry.Number, Author: author, UpdatedAt: entry.UpdatedAt}
	}
	return page, nil
}

// worthReading reports whether a search hit is new, or reopened. The index goes on showing a closed one for a while.
func (p *pass) worthReading(nodeID string, updatedAt time.Time) bool {
	run := p.runs[nodeID]
	return run == nil || (run.Tracking != feedback.Untracked && !run.PR.Open && !updatedAt.Before(run.PR.UpdatedAt))
}
