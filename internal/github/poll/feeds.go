package poll

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

const (
	// overlap is how far behind its cursor a feed is read, since GitHub's lists can lag.
	overlap = 2 * time.Minute
	// feedPages is how far back a feed is read before reading every run is the cheaper way.
	feedPages = 10
	// openPages bounds the listing of a repository's open pull requests, at 100 a page.
	openPages = 200
	// relistEvery is for lists of several pages, which skip an entry when one closes between two pages.
	relistEvery = 6 * time.Hour
	// feedsPerRepo is the most requests that an idle repository takes.
	feedsPerRepo = 3
)

var errTooManyOpen = errors.New("it has over 20,000 open pull requests: leave watch.repos empty, so that yours are found by search")

// poll asks each repository what changed, going on from where the last round stopped.
func (p *pass) poll(ctx context.Context) error {
	p.unreachable = 0
	if !p.scope.Everything && p.began.Before(p.ledger.PollAfter) && p.ledger.PollAfter.Sub(p.began) <= time.Hour {
		p.starve("polling is slowed to make the REST quota last; the next poll is at " + p.ledger.PollAfter.Local().Format(time.TimeOnly))
		return nil
	}
	quota, err := p.config.GitHub.Quota(ctx)
	if err != nil {
		return err
	}
	p.pollFingerprints(ctx, quota.GraphQL)
	first := max(0, slices.IndexFunc(p.repos, func(r *repo) bool { return r.key > p.ledger.LastPolled }))
	cost := 0
	for _, r := range slices.Concat(p.repos[first:], p.repos[:first]) {
		if r.polled {
			continue
		}
		if p.stopped() || !p.mayPoll(quota.REST) {
			break
		}
		spent := p.pollRepo(ctx, r)
		if !p.halted {
			r.polled, p.ledger.LastPolled = true, r.key
		}
		if cost += spent; spent > 0 && !p.halted {
			if quota, err = p.config.GitHub.Quota(ctx); err != nil {
				return err
			}
		}
	}
	now := p.config.Now()
	p.ledger.PollAfter = time.Time{}
	if wait := pause(quota.REST, now, cost); wait > 0 {
		p.ledger.PollAfter = now.Add(wait)
	}
	return p.save(ctx, p.repos...)
}

func (p *pass) mayPoll(allowance github.Allowance) bool {
	if !p.scope.Everything && !affords(allowance, feedsPerRepo) {
		p.starve(reserved("REST", allowance))
		return false
	}
	if !p.ledger.Polls.room(pollRate, p.config.Now(), feedsPerRepo) {
		p.postpone("some repositories wait for the next sync, to stay within GitHub's requests per minute")
		return false
	}
	return true
}

// poller polls one repository, and counts the requests that cost quota.
type poller struct {
	*pass
	repo  *repo
	spent int
	// waste is what other people's work makes such a poll cost on one tick.
	waste float64
}

func (p *pass) pollRepo(ctx context.Context, r *repo) (spent int) {
	if r.broken = p.rests(r, r.Retry); r.broken {
		return 0
	}
	poller := &poller{pass: p, repo: r}
	err := poller.pollFeeds(ctx)
	if err == nil {
		r.Retry, r.dirty = nil, r.dirty || r.Retry != nil
		poller.noteWaste()
		return poller.spent
	}
	r.broken = true
	// Being offline costs no quota, and its end should be noticed at once.
	if failure := p.failIn(ctx, r, r.key, err); github.KindOf(err) != github.Unreachable {
		r.Retry, r.dirty = r.Retry.after(failure, p.began), true
	}
	if github.KindOf(err) == github.NotFound {
		for id := range r.Pulls {
			p.abandon(r, id)
		}
	}
	return poller.spent
}

func (p *poller) pollFeeds(ctx context.Context) error {
	r := p.repo
	if err := p.pollPulls(ctx); err != nil {
		return err
	}
	conversation := r.conversation || (p.scope.Conversation != nil && (p.scope.Conversation(r.key) || p.scope.Conversation(r.name())))
	if err := p.pollComments(ctx, github.InlineComments, &r.Inline, true); err != nil {
		return err
	}
	return p.pollComments(ctx, github.ConversationComments, &r.Conversation, conversation)
}

func (p *poller) pollPulls(ctx context.Context) error {
	r := p.repo
	from := r.Changes
	if r.Authors != p.soughtIn(r) || (!r.RelistAt.IsZero() && p.began.After(r.RelistAt)) {
		from = cursor{}
	}
	news, err := p.readFeed(ctx, github.ChangedPulls, from)
	if err != nil || news == nil {
		return err
	}
	if news.gap && r.listed {
		open, pages, err := p.listOpen(ctx)
		if err != nil {
			return err
		}
		news.entries = append(news.entries, open...)
		if r.RelistAt = (time.Time{}); pages > 1 {
			r.RelistAt = p.began.Add(relistEvery)
		}
	} else if from.At.IsZero() {
		r.RelistAt = time.Time{}
	}
	if news.gap {
		r.markAllDue()
	}
	for _, entry := range news.entries {
		p.notePull(r, entry)
	}
	p.countWaste(from, news, func(entry github.Entry) bool { return r.Pulls[entry.NodeID] != nil })
	r.Changes, r.Authors, r.dirty = news.cursor, p.soughtIn(r), true
	return nil
}

func (p *pass) notePull(r *repo, entry github.Entry) {
	if name := strings.ToLower(entry.Repo); name != r.name() {
		p.config.Log.Info("following a renamed repository", "from", r.name(), "to", entry.Repo)
		r.Names = append(r.Names, name)
		p.register(r)
		r.markAllDue()
	}
	if r.Pulls[entry.NodeID] == nil {
		run := p.runs[entry.NodeID]
		if run == nil && (!entry.Open || !p.covers(r, entry.Author, p.viewer)) {
			return
		}
		if run != nil && (!p.wanted(run, r) || (!entry.Open && !run.PR.Open)) {
			return
		}
	}
	pull := r.pull(entry.NodeID, entry.Number)
	pull.Due, pull.UpdatedAt = pull.Due || r.lacks(pull, entry), entry.UpdatedAt.Unix()
}

func (p *poller) pollComments(ctx context.Context, feed github.Feed, at *cursor, on bool) error {
	r := p.repo
	if !on || len(r.Pulls) == 0 {
		r.dirty = r.dirty || !at.At.IsZero()
		*at = cursor{}
		return nil
	}
	if !p.scope.Everything && at.Retry.resting(p.began) {
		return nil
	}
	news, err := p.readComments(ctx, feed, *at)
	if github.TooHeavy(err) { // Only edits depend on this list, and the hourly round finds those too.
		p.config.Log.WarnContext(ctx, "a list of comments times out, so edits are noticed late", "repo", r.name(), "error", err)
		at.Retry, r.dirty = at.Retry.after(&feedback.SyncFailure{Cause: CauseNetwork, Err: err}, p.began), true
		return nil
	}
	if err != nil || news == nil {
		at.Retry, r.dirty = nil, r.dirty || at.Retry != nil
		return err
	}
	ours := make(map[int]*pullState, len(r.Pulls))
	for _, pull := range r.Pulls {
		ours[pull.Number], pull.Due = pull, pull.Due || news.gap
	}
	for _, entry := range news.entries {
		if pull := ours[entry.Number]; pull != nil && r.lacks(pull, entry) {
			pull.Due = true
		}
	}
	p.countWaste(*at, news, func(entry github.Entry) bool { return ours[entry.Number] != nil })
	*at, r.dirty = news.cursor, true
	return nil
}

// readComments narrows a feed to the time since the start of yesterday, once it has timed out.
// That keeps its address, and so its ETag, for a day.
func (p *poller) readComments(ctx context.Context, feed github.Feed, from cursor) (*feedNews, error) {
	const day = 24 * time.Hour
	if from.Since.IsZero() && from.Retry == nil {
		if news, err := p.readFeed(ctx, feed, from); !github.TooHeavy(err) {
			return news, err
		}
	}
	since := p.serverTime.Truncate(day).Add(-day)
	if !since.Equal(from.Since) {
		from.ETag = ""
	}
	news, err := p.readFeed(ctx, feed.Since(since), from)
	if news != nil {
		news.cursor.Since, news.gap = since, news.gap || from.At.Add(-overlap).Before(since)
	}
	return news, err
}

// feedNews is what a feed shows that it did not at a cursor.
type feedNews struct {
	entries []github.Entry
	cursor  cursor
	// gap is set when the pages that were read do not reach back to the old cursor.
	gap bool
	// changedAt is when it last changed, as far as it shows.
	changedAt time.Time
}

// readFeed returns nil when nothing changed. Entries are compared by digest,
// not by time, since GitHub's timestamps are whole seconds.
func (p *poller) readFeed(ctx context.Context, feed github.Feed, from cursor) (*feedNews, error) {
	news := &feedNews{}
	floor, etag := from.At.Add(-overlap), from.ETag
	for number := 1; ; number++ {
		page, err := p.list(ctx, feed, number, etag)
		if err != nil || page.Unchanged {
			return nil, err
		}
		if etag = ""; number == 1 {
			news.cursor, news.changedAt = cursor{ETag: page.ETag, At: page.Date}, page.ChangedAt
		}
		for _, entry := range page.Entries {
			if number > 1 && entry.UpdatedAt.Before(floor) {
				break
			}
			news.cursor.Seen = append(news.cursor.Seen, entry.Digest)
			if !slices.Contains(from.Seen, entry.Digest) {
				news.entries = append(news.entries, entry)
			}
		}
		if !page.More || len(page.Entries) == 0 || page.Entries[len(page.Entries)-1].UpdatedAt.Before(floor) {
			return news, nil
		}
		if from.At.IsZero() || number == feedPages {
			news.gap = true
			return news, nil
		}
	}
}

func (p *poller) listOpen(ctx context.Context) (entries []github.Entry, pages int, err error) {
	for pages = 1; pages <= openPages; pages++ {
		page, err := p.list(ctx, github.OpenPulls, pages, "")
		if err != nil {
			return nil, 0, err
		}
		if entries = append(entries, page.Entries...); !page.More {
			return entries, pages, nil
		}
	}
	return nil, 0, errTooManyOpen
}

func (p *poller) list(ctx context.Context, feed github.Feed, number int, etag string) (github.Page, error) {
	p.ledger.Polls.Used++
	page, err := p.config.GitHub.List(ctx, p.repo.name(), feed, number, etag)
	if !page.Unchanged {
		p.spent++
	}
	if err == nil {
		p.answered()
		p.serverTime = page.Date
	}
	return page, err
}
