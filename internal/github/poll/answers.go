package poll

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
)

const (
	// answerLasts is how long after a bot's first word the rest of its answer may follow, as a review does after "on it".
	answerLasts = 30 * time.Minute
	// maxStrangers bounds the callers without write permission who are told apart. The rest count as a deleted account.
	maxStrangers = 32
	// maxRelays bounds how many bots a call is followed through.
	maxRelays = 2
)

// forever is later than any post.
var forever = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// askers returns, by the id of a post, the authors whom a bot may be repeating in it. There is one rule:
// whatever a bot wrote or edited while a call to it was open may be its answer.
func askers(posts []post, calls []call) map[string][]feedback.Actor {
	asked := answering(posts, calls)
	for range maxRelays {
		var relayed []call
		for _, p := range posts {
			for _, caller := range asked[p.id] {
				relayed = append(relayed, p.summons(caller)...)
			}
		}
		if len(relayed) == 0 {
			break
		}
		asked = answering(posts, slices.Concat(calls, relayed))
	}
	return asked
}

func answering(posts []post, calls []call) map[string][]feedback.Actor {
	slices.SortStableFunc(calls, func(x, y call) int { return cmp.Or(x.From.Compare(y.From), compareNumbers(x.Number, y.Number)) })
	byAddress := map[string][]call{}
	for _, c := range calls {
		byAddress[c.To] = append(byAddress[c.To], c)
	}
	byBot := map[feedback.Actor][]post{}
	for _, p := range posts {
		if p.author.Bot {
			byBot[p.author] = append(byBot[p.author], p)
		}
		if p.editor.Bot && p.editor != p.author {
			byBot[p.editor] = append(byBot[p.editor], p)
		}
	}
	asked := map[string][]feedback.Actor{}
	for _, bot := range slices.SortedFunc(maps.Keys(byBot), func(x, y feedback.Actor) int { return cmp.Compare(x.Login, y.Login) }) {
		spoke, heard := timesOf(bot, byBot[bot]), map[string][]caller{}
		for _, p := range byBot[bot] {
			for _, address := range p.addressesOf(bot) {
				if _, done := heard[address]; !done {
					heard[address] = callersOf(byAddress[address], spoke)
				}
				for _, c := range heard[address] {
					if c.actor != bot && c.actor != p.author && c.openDuring(p) {
						asked[p.id] = feedback.JoinActors(asked[p.id], c.actor)
					}
				}
			}
		}
	}
	return asked
}

// timesOf returns when a bot is known to have written, in order.
func timesOf(bot feedback.Actor, posts []post) (times []time.Time) {
	for _, p := range posts {
		if p.author == bot {
			times = append(times, p.from)
		}
		if p.editor == bot {
			times = append(times, p.until)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// caller is one author's calls to one address, oldest first.
type caller struct {
	actor feedback.Actor
	calls []call
	// openUntil holds, for each call, when the last of those up to it ends.
	openUntil []time.Time
}

func callersOf(calls []call, spoke []time.Time) (callers []caller) {
	places, strangers := map[feedback.Actor]int{}, 0
	for _, c := range calls {
		if _, known := places[c.By]; !known && !c.By.CanWrite {
			if strangers++; strangers > maxStrangers {
				c.By = feedback.Actor{}
			}
		}
		if _, known := places[c.By]; !known {
			places[c.By], callers = len(callers), append(callers, caller{actor: c.By})
		}
		by, end := &callers[places[c.By]], c.end(spoke)
		if last := len(by.calls) - 1; last >= 0 && by.openUntil[last].After(end) {
			end = by.openUntil[last]
		}
		by.calls, by.openUntil = append(by.calls, c), append(by.openUntil, end)
	}
	return callers
}

// end returns when a call no longer counts. One by name is over once the bot has answered it, which a word in the same second does not show.
func (c call) end(spoke []time.Time) time.Time {
	answer := sort.Search(len(spoke), func(i int) bool { return spoke[i].After(c.Until) })
	if answer == len(spoke) || !strings.HasPrefix(c.To, toName) {
		return forever
	}
	return spoke[answer].Add(answerLasts)
}

// openDuring reports whether a call was open at any time at which the post may have been written.
func (c caller) openDuring(p post) bool {
	begun := sort.Search(len(c.calls), func(i int) bool { return c.calls[i].From.After(p.until) })
	for i := begun - 1; i >= 0 && !c.openUntil[i].Before(p.from); i-- {
		if !p.precedes(c.calls[i]) {
			return true
		}
	}
	return false
}

// precedes reports whether a post came first within one second. Only the numbers of two comments of one kind tell that.
func (p post) precedes(c call) bool {
	return !p.edited && p.from.Equal(c.From) && p.kind == c.Kind && p.kind != feedback.Review && compareNumbers(p.number, c.Number) < 0
}

func compareNumbers(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) }

// greeting leaves out a text that starts with code, such as `@Override` or @types/node.
var greeting = regexp.MustCompile("^\\s*(?:@([\\w-]+)(?:[\\s,:]|$)|`@([\\w-]+)`[,:])")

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
