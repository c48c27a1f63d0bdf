package findings

import (
	"regexp"
	"strings"
)

const (
	longestAcknowledgement = 200
	commit                 = `(?:commit )?[0-9a-f]{7,40}`
	acknowledging          = `(?:lgtm|sgtm|\+1|ok|okay|ack|acknowledged|approved|noted|got it|ship it|all good|nice|great|perfect|` +
		`(?:looks|sounds) (?:good|great)(?: to me)?(?: now)?|(?:nice|good|great) (?:work|job|catch)|` +
		`(?:many )?(?:thanks|thank you|thx|ty)(?: a lot| so much| again)?(?: for (?:the fix|fixing(?: this| it)?|the review))?|` +
		`(?:done|fixed|addressed|resolved|updated)(?: now)?(?:(?: in| by| with)? ` + commit + `)?)`
)

var (
	acknowledgement = phrases(acknowledging + `(?: ` + acknowledging + `)*`)
	commitURL       = regexp.MustCompile(`https://[\w./-]+/commits?/`)
	quotedCommit    = regexp.MustCompile("`" + commit + "`")
	mention         = regexp.MustCompile(`@[\w-]+(?:\[bot\])?`)
	emoticons       = strings.NewReplacer(
		":+1:", " ok ", ":thumbsup:", " ok ", ":shipit:", " ok ", ":tada:", " ok ", ":rocket:", " ok ",
		":white_check_mark:", " ok ", ":(", "?", ":-(", "?")
)

// isAcknowledgement reports whether a text is nothing but stock approval. Any
// word or sign that is not listed, a question mark included, makes it feedback.
func isAcknowledgement(text string) bool {
	if len(text) > longestAcknowledgement {
		return false
	}
	// Code is what somebody wants written, even if it reads `ok` or `+1`.
	if text = strings.ToLower(text); strings.Contains(text, "`") && strings.Contains(quotedCommit.ReplaceAllString(text, ""), "`") {
		return false
	}
	if strings.ContainsAny(text, ":@") {
		text = emoticons.Replace(mention.ReplaceAllString(commitURL.ReplaceAllString(text, ""), ""))
	}
	var out strings.Builder
	for _, r := range text {
		switch {
		case inWord(r) || r == '+':
			out.WriteRune(r)
		case strings.ContainsRune("👍👌✅✔🎉🚀🙏💯❤🙂😊", r):
			out.WriteString(" ok ")
		case strings.ContainsRune(" \t\r\n.,;:!-–—…*_`()\u00a0\ufe0f", r), '🏻' <= r && r <= '🏿':
			out.WriteByte(' ')
		default:
			return false
		}
	}
	return acknowledgement.MatchString(strings.Join(strings.Fields(out.String()), " "))
}

// subject cannot be the start of an order, such as "check that it is correct".
const subject = `(?:(?:the|this|that|it|your|these) (?:\w+ ){0,4})?`

var (
	clauseEnd = regexp.MustCompile(`[,;:.!]\s|[\n—–(]| - | (?:and|so|then|because|since|as) `)
	// asking holds the words with which a request or a reservation hides among thanks.
	asking = regexp.MustCompile(`\b(?:but|however|though|although|yet|still|please|should|could|would|must|needs?|needed|` +
		`consider\w*|recommend\w*|suggest|also|too|instead|except|unless|until|if|once|when|while|only|just|remain\w*|missing|` +
		`not|never|nothing|neither|none|t|partly|partial\w*|most|mostly|almost|half|some|another|more|worth|ensure|sure)\b`)
	approving = phrases(
		acknowledging,
		`(?:many )?(?:thanks|thank you)(?: for(?: \w+){1,8})?`,
		`confirmed|verified|understood|agreed|good|excellent|fair enough|you re welcome|(?:that |this )?makes sense`,
		`you (?:re|are) (?:absolutely )?(?:right|correct)|(?:my )?apologies(?: for the \w+)?`,
		subject+`(?:looks?|is|are) (?:now )?(?:good|great|correct|right|fixed|resolved|addressed)(?: now| to me)?`,
		subject+`(?:addresses|resolves|fixes|settles) (?:it|this|that|(?:the|my|this) (?:\w+ )?(?:concern|issue|finding|comment|problem))`,
		`i (?:ll |will |am |m )?(?:withdraw\w*|resolv\w+|remember|keep) (?:this|that|it|the|my)(?: \w+)?(?: in mind)?(?: for future reviews)?`,
	)
)

// onlyThanks reports whether a bot's reply approves in every clause and asks for nothing.
func onlyThanks(text string) bool {
	if strings.ContainsAny(text, "?👎❌⚠") || strings.Contains(text, "```") {
		return false
	}
	approves := false
	for _, clause := range clauseEnd.Split(mention.ReplaceAllString(text, ""), -1) {
		label := strings.TrimPrefix(words(clause), "and ")
		if label == "" {
			continue
		}
		if !approving.MatchString(label) || asking.MatchString(label) {
			return false
		}
		approves = true
	}
	return approves
}
