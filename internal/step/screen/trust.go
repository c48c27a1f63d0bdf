package screen

import (
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Trusts reports whether an agent may act on the actor's word, or run their code.
func (s *Screen) Trusts(actor feedback.Actor) bool {
	switch {
	case actor.Login == "":
		return false
	case listed(s.settings.TrustedAuthors, actor, s.state.Run):
		return true
	case actor.Bot:
		return listed(s.settings.TrustedBots, actor, s.state.Run)
	}
	return actor.CanWrite || s.state.Run.IsViewer(actor)
}

// distrust says why an item's author cannot be taken at their word, or "".
func (s *Screen) distrust(item *feedback.Item) string {
	switch author := item.Author; {
	case author.Login == "":
		return "written by a deleted account"
	case !s.Trusts(author) && author.Bot:
		return author.String() + " is not in trusted_bots"
	case !s.Trusts(author):
		return author.String() + " has no write permission and is not in trusted_authors"
	}
	for _, asker := range item.Answers {
		switch {
		case s.Trusts(asker):
		case !item.Author.Bot:
			return "edited by " + asker.String() + ", who is not trusted"
		default:
			return "a bot answering " + asker.String() + ", who is not trusted"
		}
	}
	return ""
}

// botAliases maps the other names of a bot to the login that items carry.
var botAliases = map[string]string{"copilot": "copilot-pull-request-reviewer"}

// listed reports whether a list of logins names the actor. An entry that ends
// in [bot] names only a bot, since anyone can register a user of that name.
func listed(logins []string, actor feedback.Actor, run feedback.Run) bool {
	return slices.ContainsFunc(logins, func(entry string) bool {
		if entry == "*" || entry == "@me" {
			return entry == "*" || run.IsViewer(actor)
		}
		login, onlyBot := strings.CutSuffix(strings.ToLower(strings.TrimPrefix(entry, "@")), "[bot]")
		if alias, ok := botAliases[login]; ok && actor.Bot {
			login = alias
		}
		return (actor.Bot || !onlyBot) && strings.EqualFold(login, actor.Login)
	})
}

// ignoresAuthor is looser than listed: mistaking one account for another here starts nothing.
func (s *Screen) ignoresAuthor(author feedback.Actor) bool {
	asBot := feedback.Actor{Login: author.Login, Bot: true}
	return listed(s.settings.IgnoreAuthors, author, s.state.Run) || listed(s.settings.IgnoreAuthors, asBot, s.state.Run)
}
