package poll

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/github"
)

// post is any text on a pull request: a comment, a review or the description.
type post struct {
	id, number, thread string
	kind               feedback.Source
	author, editor     feedback.Actor
	// GitHub gives only the last edit, so any part of the text may date from any time between from and until.
	from, until time.Time
	edited      bool
	mentions    []string
}

func (b *builder) posts() (posts []post) {
	add := func(p github.Post, kind feedback.Source, thread string, submittedAt time.Time) {
		from := slices.MaxFunc([]time.Time{p.CreatedAt, p.PublishedAt, submittedAt}, time.Time.Compare)
		posts = append(posts, post{
			id: p.ID, number: p.FullDatabaseID, thread: thread, kind: kind, author: b.writers.actor(p.Author), editor: p.Editor.Actor(),
			from: from, until: slices.MaxFunc([]time.Time{from, p.LastEditedAt}, time.Time.Compare), edited: !p.LastEditedAt.IsZero(), mentions: mentionsIn(p.Body),
		})
	}
	add(b.pull.Post, feedback.Review, "", time.Time{})
	if len(findings.InDescription(b.pull.Body)) > 0 { // They are Greptile's, whoever edited it last.
		posts[0].editor = greptile
	}
	for _, comment := range b.pull.Comments.Nodes {
		add(comment, feedback.Conversation, "", time.Time{})
	}
	submitted := map[string]time.Time{}
	for _, review := range b.pull.Reviews.Nodes {
		if submitted[review.ID] = review.SubmittedAt; review.State != pending && review.Body != "" {
			add(review.Post, feedback.Review, "", review.SubmittedAt)
		}
	}
	for _, thread := range b.pull.ReviewThreads.Nodes {
		for _, comment := range thread.Comments.Nodes {
			if comment.State != pending {
				add(comment.Post, feedback.Inline, thread.ID, submitted[comment.PullRequestReview.ID])
			}
		}
	}
	return posts
}

// call is one way in which a post can prompt a bot. The JSON names are a storage format.
type call struct {
	Post   string          `json:"post"`
	Kind   feedback.Source `json:"kind"`
	Number string          `json:"number"`
	By     feedback.Actor  `json:"by"`
	To     string          `json:"to"`
	// It was made between From and Until.
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// An address says whom a call reaches. It is one of these, and a subject.
const (
	toName    = "name:"    // the bot that goes by that name
	toThread  = "thread:"  // a bot that writes in that thread
	toMention = "mention:" // a bot that mentions that login

	// everyName stands for the names of a post that has more than maxNames.
	everyName = "*"
	maxNames  = 20
)

func (p post) call(by feedback.Actor, to string) call {
	return call{p.id, p.kind, p.number, by, to, p.from, p.until}
}

func (p post) calls() []call {
	calls := append(p.summons(p.author), p.call(p.author, toMention+strings.ToLower(p.author.Login)))
	if p.thread != "" {
		calls = append(calls, p.call(p.author, toThread+p.thread))
	}
	return calls
}

// summons returns the post's calls by name, on someone's behalf. A bot that names itself only says how to use it.
func (p post) summons(by feedback.Actor) (calls []call) {
	if len(p.mentions) > maxNames && !p.author.Bot {
		return []call{p.call(by, toName+everyName)}
	}
	for _, name := range p.mentions {
		if !p.author.Bot || !slices.Contains(namesOf(p.author), name) {
			calls = append(calls, p.call(by, toName+name))
		}
	}
	return calls
}

// addressesOf returns those by which a call reaches a bot that writes this post.
func (p post) addressesOf(bot feedback.Actor) []string {
	addresses := []string{toThread + p.thread, toName + everyName}
	for _, name := range namesOf(bot) {
		addresses = append(addresses, toName+name)
	}
	for _, login := range p.mentions {
		addresses = append(addresses, toMention+login)
	}
	return addresses
}

// mention also matches the commands that call a bot without an @, such as "/gemini review" and "bugbot run".
var mention = regexp.MustCompile(`(?im)(?:^|[^a-z\d])@([\w-]+)|^[ \t]*/([\w-]+)(?:[ \t\r]|$)|^[ \t]*(bugbot|cursor) +(?:run|review)\b`)

func mentionsIn(body string) (logins []string) {
	for _, match := range mention.FindAllStringSubmatch(body, -1) {
		logins = append(logins, strings.ToLower(strings.TrimRight(match[1]+match[2]+match[3], "_"))) // An underscore may end italics.
	}
	slices.Sort(logins)
	return slices.Compact(logins)
}

// handles holds the names by which bots are called, where those are not their logins.
var handles = map[string][]string{
	"chatgpt-codex-connector":       {"codex"},
	"copilot-pull-request-reviewer": {"copilot"},
	"copilot-swe-agent":             {"copilot"},
	"coderabbitai":                  {"coderabbit"},
	"cursor":                        {"bugbot"},
	"gemini-code-assist":            {"gemini"},
	"greptile-apps":                 {"greptile", "greptileai"},
}

func namesOf(bot feedback.Actor) []string {
	return append([]string{strings.ToLower(bot.Login)}, handles[bot.Login]...)
}

const callsPrefix = "ingest/calls/"

// callsOn returns the calls of a pull request's posts. Those of people without write permission are
// remembered while it is open, since a bot may answer one that has been deleted or edited away.
func (s *Syncer) callsOn(ctx context.Context, pull *github.Pull, posts []post) ([]call, error) {
	var calls, known, kept []call
	key := callsPrefix + pull.ID
	if _, err := s.config.Store.Get(ctx, key, &known); err != nil {
		return nil, err
	}
	present := map[[2]string]bool{}
	for _, p := range posts {
		for _, c := range p.calls() {
			if present[[2]string{c.Post, c.To}] = true; c.By.CanWrite || c.By.Bot {
				calls = append(calls, c)
			} else {
				kept = append(kept, c)
			}
		}
	}
	for _, c := range known {
		if !present[[2]string{c.Post, c.To}] {
			kept = append(kept, c)
		}
	}
	slices.SortFunc(kept, func(x, y call) int { return cmp.Or(cmp.Compare(x.Post, y.Post), cmp.Compare(x.To, y.To)) })
	var err error
	if pull.State == "OPEN" && len(kept) > 0 {
		err = s.config.Store.Put(ctx, key, kept)
	} else if len(known) > 0 {
		err = s.config.Store.Delete(ctx, key)
	}
	return append(calls, kept...), err
}
