package prompt

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// maxBodyBytes leaves room for the footer and the marker under GitHub's 65,536 characters.
const maxBodyBytes = 60_000

func worthPosting(answer Answer) bool {
	if answer.Item.Status == feedback.Answered {
		return strings.TrimSpace(safetext.Terminal(answer.Text)) != ""
	}
	return proved(answer.Item) || answer.Item.Status == feedback.Declined
}

// body gives each answer our own line and then the agent's words. Our lines come
// first in the budget, and the agent's words share what is left.
func (in Answers) body(answers []Answer, named bool) string {
	room := maxBodyBytes
	var leads, people []string
	for _, answer := range answers {
		lead := in.lead(answer.Item, named)
		size := len(lead) + 2*len(paragraphBreak)
		if size > room {
			break
		}
		room, leads = room-size, append(leads, lead)
		if !answer.Item.Author.Bot {
			people = append(people, answer.Item.Author.Login)
		}
	}
	texts := in.texts(answers[:len(leads)], people, room)
	var parts []string
	for i, lead := range leads {
		for _, part := range []string{lead, texts[i]} {
			if part != "" {
				parts = append(parts, part)
			}
		}
	}
	if more := len(answers) - len(leads); more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more, which do not fit in one comment.", more))
	}
	return strings.Join(parts, paragraphBreak)
}

// texts returns the agent's words within room, shortening only the longest.
func (in Answers) texts(answers []Answer, people []string, room int) []string {
	texts := make([]string, len(answers))
	for limit := safetext.MaxReply; ; limit = limit * 2 / 3 {
		total := 0
		for i, answer := range answers {
			if limit == safetext.MaxReply || len(texts[i]) > limit {
				texts[i] = safetext.ForGitHubWithin(limit, answer.Text, in.Secrets, people)
			}
			total += len(texts[i])
		}
		if total <= room {
			return texts
		}
	}
}

// elsewhere says where a fix is that leaves the file of its comment alone.
func (in Answers) elsewhere() string {
	if in.Changes == nil || len(in.Changes.Paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range in.Changes.Paths {
		names = append(names, safetext.Code(safetext.Line(path, 120)))
	}
	files := safetext.ForGitHub(strings.Join(names, ", "), in.Secrets, nil)
	if more := in.Changes.Files - len(names); more > 0 {
		files += fmt.Sprintf(" and %d more", more)
	}
	return " The change is in " + files + ", and not in this file."
}

func (in Answers) lead(item feedback.Item, named bool) string {
	var outcome string
	switch {
	case item.Status == feedback.Addressed && in.Reported:
		outcome = "Addressed in " + item.Commit + "."
	case item.Status == feedback.Addressed:
		outcome = "Pushed " + item.Commit + " in response."
	case item.Status == feedback.Declined:
		outcome = "Not changed."
	}
	if item.Status == feedback.Addressed && item.Path != "" && !in.touches(item) {
		outcome += in.elsewhere()
	}
	if !named {
		return outcome
	}
	return strings.TrimSpace("**On " + in.name(item) + ":** " + outcome)
}

var (
	plainURL   = regexp.MustCompile(`^https?://[\w.:/#%~+=?-]{1,400}$`)
	plainLogin = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,63}$`)
)

// name points to an item without quoting it or pinging its author.
func (in Answers) name(item feedback.Item) string {
	name := "the comment"
	if item.Source == feedback.Review {
		name = "the review"
	}
	if plainLogin.MatchString(item.Author.Login) {
		name += " by " + item.Author.Login
	}
	if plainURL.MatchString(item.URL) {
		name = "[" + name + "](" + item.URL + ")"
	}
	if item.Path != "" && item.ThreadID == "" {
		name += " at " + safetext.ForGitHub(safetext.Code(safetext.Line(item.Place(), 120)), in.Secrets, nil)
	}
	return name
}
