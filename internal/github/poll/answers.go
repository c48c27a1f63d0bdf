package poll

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

// askers returns, by the id of a bot's review or conversation comment, the authors whom it may be answering:
// those it mentions, and those who called on it since it last spoke.
func (b *builder) askers() map[string][]feedback.Actor {
	posts, isReview := slices.Clone(b.pull.Comments.Nodes), map[string]bool{}
	for _, review := range b.pull.Reviews.Nodes {
		// A reply in a thread comes with an empty review, which is no answer to the conversation.
		if review.State != pending && (review.Body != "" || b.opensThread(review.ID)) {
			review.CreatedAt = cmp.Or(review.SubmittedAt, review.CreatedAt)
			posts, isReview[review.ID] = append(posts, review.Post), true
		}
	}
	slices.SortStableFunc(posts, func(x, y github.Post) int {
		return cmp.Or(x.CreatedAt.Compare(y.CreatedAt), compareNumbers(x.FullDatabaseID, y.FullDatabaseID))
	})
	named := make([][]string, len(posts))
	askers, spokeAt, person := map[string][]feedback.Actor{}, map[string]int{}, -1
	for i, post := range posts {
		bot := post.Author.Actor()
		if named[i] = mentionsIn(post.Body); !bot.Bot {
			person = i
			continue
		}
		for at, earlier := range posts[:i] {
			// An answer may take several comments.
			waits := at >= spokeAt[bot.Login] || at == person && !isReview[post.ID]
			if author := b.writers.actor(earlier.Author); author != bot && (waits && summons(named[at], bot.Login) || slices.Contains(named[i], strings.ToLower(author.Login))) {
				askers[post.ID] = feedback.JoinActors(askers[post.ID], author)
			}
		}
		spokeAt[bot.Login] = i
	}
	return askers
}

func (b *builder) opensThread(review string) bool {
	return slices.ContainsFunc(b.pull.ReviewThreads.Nodes, func(t github.Thread) bool {
		return len(t.Comments.Nodes) > 0 && t.Comments.Nodes[0].PullRequestReview.ID == review
	})
}

func compareNumbers(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) }

var (
	mention = regexp.MustCompile(`(?:^|[^\w])@([\w-]+)`)
	// greeting leaves out a text that starts with code, such as `@Override` or @types/node.
	greeting = regexp.MustCompile("^\\s*(?:@([\\w-]+)(?:[\\s,:]|$)|`@([\\w-]+)`[,:])")
)

func mentionsIn(body string) (logins []string) {
	for _, match := range mention.FindAllStringSubmatch(body, -1) {
		logins = append(logins, strings.ToLower(match[1]))
	}
	return logins
}

// handles holds the names by which bots are called, where those are not their logins.
var handles = map[string][]string{
	"chatgpt-codex-connector":       {"codex"},
	"copilot-pull-request-reviewer": {"copilot"},
	"copilot-swe-agent":             {"copilot"},
	"coderabbitai":                  {"coderabbit"},
	"greptile-apps":                 {"greptile", "greptileai"},
}

func summons(mentioned []string, bot string) bool {
	return slices.ContainsFunc(mentioned, func(name string) bool { return name == bot || slices.Contains(handles[bot], name) })
}

// hands returns the others who had a hand in a post: an app that edited it, and whom a bot greets, since
// their own comment may be deleted by now. A person who edits another's post has write permission.
func (b *builder) hands(post github.Post, asked []feedback.Actor) []feedback.Actor {
	author := post.Author.Actor()
	if editor := post.Editor.Actor(); editor.Bot && editor != author {
		asked = feedback.JoinActors(asked, editor)
	}
	match := greeting.FindStringSubmatch(post.Body)
	if !author.Bot || match == nil {
		return asked
	}
	greeted := feedback.Actor{Login: match[1] + match[2]}
	if slices.ContainsFunc(asked, func(a feedback.Actor) bool { return strings.EqualFold(a.Login, greeted.Login) }) {
		return asked
	}
	for login, writes := range b.writers {
		greeted.CanWrite = greeted.CanWrite || writes && strings.EqualFold(login, greeted.Login)
	}
	return feedback.JoinActors(asked, greeted)
}
