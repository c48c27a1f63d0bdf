package findings

import (
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	noticeWithdrawal   = "it withdraws an earlier comment"
	noticeConfirmation = "it confirms a fix"
	noticeRepeat       = "it lists an earlier finding again"
)

var (
	agreeing = regexp.MustCompile(`(?i)\b(?:lgtm|sgtm|ok|okay|approved|ship it|perfect|great|(?:looks|sounds) good)\b|\+1|👍|👌|✅|:thumbsup:`)
	// consenting is no acknowledgement where nothing was offered, so it is feedback either way.
	consenting = phrases(`(?:yes|yep|yeah|sure|please do|go ahead|go for it|do it|do that)(?: (?:please|thanks|please do|go ahead|do it|do that))*`)
	// assenting is a yes among other words. After an offer, it keeps a model from taking them for mere thanks.
	assenting = phrases(`(?:.* )?(?:yes|yep|yup|yeah|sure thing|ok|okay|alright|agreed?|sgtm|go for it|why not|(?:sounds|be) (?:\w+ )?(?:good|great|fine|nice|perfect|helpful|plan)|`+
		`(?:good|great|nice) (?:idea|plan|call)|makes sense|(?:works|fine) (?:for|by|with) me)(?: .*)?`, `(?:sure|perfect|great|absolutely|definitely|of course)(?: .*)?`)

	withdrawing = `(?:never ?mind|nvm|nm|(?:please )?(?:ignore|disregard)(?: this| that| it| me| my (?:last |previous )?comment)?|scratch that|forget (?:it|that)|withdrawn|i (?:take (?:it|that) back|withdraw (?:this|that|it)))(?: please)?`
	excusing    = `(?:ah|oh|oops|actually|sorry|thanks|then|my (?:mistake|bad)|i (?:misread|misunderstood|was wrong|see|see now|missed)(?: it| this| that| the code)?|` +
		`(?:it s|it is|this is|that s|that is|looks) (?:fine|ok|okay|correct|right|already \w+)(?: as(?: it)? is)?|(?:leave|keep) it(?: as(?: it)? is)?|no (?:need|change needed))`
	// A withdrawal is all of a comment. One that goes on to say more may ask for something else.
	withdrawal = phrases(`(?:` + excusing + ` )*` + withdrawing + `(?: ` + excusing + `| ` + withdrawing + `)*`)

	objecting = regexp.MustCompile(`\b(?:stop|wait|hold (?:off|on)|abort|cancel|revert|never ?mind|nvm|disregard|scratch that|won t fix|wontfix|not (?:changing|yet|now|needed|necessary)|no need|` +
		`(?:do not|don t|dont|shouldn t|should not|must not|never) (?:\w+ )?(?:change|touch|push|merge|do|fix|apply|need|want|bother)|(?:leave|keep) (?:it|this|that)|` +
		`(?:is|s|was|looks) (?:still )?(?:wrong|incorrect|broken)|disagree|still (?:\w+ )?(?:leaks?|fails?|broken|wrong|there))\b|^no\b`)

	// toAProgram matches a comment that starts with a slash command, such as /retest.
	toAProgram = regexp.MustCompile(`^/[a-z][\w-]*(?:[ \t][^\n]*)?$`)

	fixedIn = regexp.MustCompile("(?i)^\\W*(?:@[\\w-]+\\W+)*(?:(?:good catch|thanks|thank you|yes|ok|right)\\W+)*(?:(?:this|that|it)(?: is|'s| was| should be)? |i(?:'ve| have)? )?(?:now |already )?" +
		"(?:done|fixed|addressed|resolved|handled|changed|updated|added|removed|renamed)\\b[\\w ,]{0,30}?\\W+(?:https://\\S+/commits?/)?([0-9a-f]{7,40})\\b")
	askingMore = regexp.MustCompile(`(?i)\?|\b(?:but|however|please|still|also|remaining|the rest|partly|partially)\b`)
)

// personsStance reads what a person's words do. It errs towards none, which leaves them feedback.
func personsStance(text string) (feedback.Stance, string) {
	const longest = 1000
	prose := mention.ReplaceAllString(withoutQuotes(safetext.Head(text, longest)), "")
	own := words(prose)
	switch {
	case len(text) <= longestAcknowledgement && !strings.Contains(text, "?") && withdrawal.MatchString(own):
		return feedback.Withdraws, noticeWithdrawal
	case consenting.MatchString(own):
		return feedback.Agrees, ""
	case toAProgram.MatchString(text):
		return feedback.Order, ""
	case objects(prose, own):
		return feedback.Objects, ""
	case assenting.MatchString(own):
		return feedback.Agrees, ""
	}
	return "", ""
}

// Answer returns "a go-ahead" or "an objection" for a person's comment that reads as one wherever it stands, or "".
func Answer(text string) string {
	prose := mention.ReplaceAllString(withoutQuotes(politeNo.ReplaceAllString(text, "")), "")
	switch own := words(prose); {
	case consenting.MatchString(own):
		return "a go-ahead"
	case objects(prose, own):
		return "an objection"
	}
	return ""
}

func objects(prose, itsWords string) bool {
	return objecting.MatchString(itsWords) && objecting.MatchString(words(withoutTalkOfCode(eagerness.ReplaceAllString(prose, "."))))
}

// eagerness matches a "wait" that asks nobody to. "This can't wait" and "we can't wait for the lock" are no such.
var eagerness = regexp.MustCompile(`(?im)(?:^|[.,!:;)]|[^\x00-\x7f]|\b(?:i|and))\s*(?:really |just )?can(?:['’]?t|not| hardly) wait(?: (?:to|for|until|till)\b|\s*(?:[^\w\s]|$))|` +
	`\bwe can(?:['’]?t|not) wait to\b|\b(?:worth|sorry for|sorry about) the (?:long )?wait\b`)

var politeNo = regexp.MustCompile(`(?i)^no (?:worries|problem|objections?|further comments)\b`)

var (
	talkOfCode = regexp.MustCompile(`(?i)\b(?:stop|cancel|abort) (?:the|a|an|its|each|every) \w+|\w+\.(?:stop|cancel|abort|wait)\b|\b(?:stop|cancel|abort|wait)\(`)
	ourWork    = regexp.MustCompile(`(?i) (?:agent|bot|ai|fix|fixes|change|changes|commit|commits|push|pushes|work|run|dispatch|automation|reviewloop)$`)
)

// withoutTalkOfCode drops "stop the ticker" and "wg.Wait", which ask nobody to stop.
func withoutTalkOfCode(text string) string {
	return talkOfCode.ReplaceAllStringFunc(text, func(phrase string) string {
		if ourWork.MatchString(phrase) {
			return phrase
		}
		return "code"
	})
}

var quoted = regexp.MustCompile("(?m)^\\s*>.*$|(?s:```.*?(?:```|\\z))|`[^`\\n]*`")

func withoutQuotes(text string) string { return quoted.ReplaceAllString(text, "") }

// acknowledgementsStance tells "sounds good" from "thanks".
func acknowledgementsStance(text string) feedback.Stance {
	if agreeing.MatchString(text) {
		return feedback.Agrees
	}
	return feedback.Thanks
}

// endsTheMatter reads the hidden mark with which a bot ends its reply. Text that follows the mark may ask for more.
func (r *reading) endsTheMatter(blocks []block) (feedback.Stance, string) {
	for i, b := range blocks {
		switch mark := b.comment(); {
		case !r.IsReply || !strings.HasPrefix(mark, "<review_comment_") || join(r.strip(blocks[i+1:])) != "":
		case mark == "<review_comment_addressed>":
			return feedback.Confirms, noticeConfirmation
		case mark == "<review_comment_withdrawn>":
			return feedback.Withdraws, noticeWithdrawal
		}
	}
	return "", ""
}

// NamedFix returns the commit, perhaps abbreviated, that a comment gives as the fix, unless it also asks for more.
func NamedFix(text string) string {
	match := fixedIn.FindStringSubmatch(strings.TrimSpace(quotedLines.ReplaceAllString(text, "")))
	if match == nil || askingMore.MatchString(text) {
		return ""
	}
	return strings.ToLower(match[1])
}

var quotedLines = regexp.MustCompile(`(?m)^\s*>.*$`)
