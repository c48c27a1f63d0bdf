package findings

import (
	"regexp"
	"strings"
	"sync"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Words that Sentences puts in the place of what is not prose.
const (
	CodeWord = "xcode"
	LinkWord = "xlink"
	NameWord = "xname"
)

var (
	suggestionBlock = regexp.MustCompile("(?im)^[ \\t]*(?:`{3,}|~{3,})[ \\t]*(?:suggestion|diff)\\b")
	notProse        = regexp.MustCompile("(?s:```.*?(?:```|\\z))|`[^`\\n]*`|https?://[^\\s<>]*[^\\s<>.,;:!?)]|\\B@[\\w-]+(?:\\[bot\\])?")
	clauseBreak     = regexp.MustCompile(`[,;:]\s|[—–()]| -+ |(?i: (?:and|so|then) )`)
	sentenceEnd     = regexp.MustCompile(`[.!…]+(?:\s|$)|\n`)
	// ownPlan runs to the end of its clause: in "I'll rebase and update it", the update is no order.
	ownPlan = regexp.MustCompile(`(?i)\b(?:i(?:'ll| will| can| need to| plan to|(?:'m| am) (?:going|planning) to)|we(?:'ll| will)|let me) [^,;:()—–]*`)
)

// ownProse is what a comment's author says, without the lines that they quote.
func ownProse(text string) string {
	if strings.Contains(text, ">") {
		text = quotedLines.ReplaceAllString(text, "")
	}
	return plain(notProse.ReplaceAllStringFunc(text, func(part string) string {
		switch part[0] {
		case '`':
			return " " + CodeWord + " "
		case '@':
			return NameWord
		}
		return LinkWord
	}))
}

// Sentences returns the author's own sentences, each as its clauses, in lower case and without punctuation.
func Sentences(text string) [][]string { return sentencesOf(ownProse(text)) }

func sentencesOf(prose string) (sentences [][]string) {
	for _, sentence := range sentenceEnd.Split(prose, -1) {
		sentence = ownPlan.ReplaceAllStringFunc(sentence, func(plan string) string { return strings.ReplaceAll(plan, " and ", " & ") })
		var clauses []string
		for _, clause := range clauseBreak.Split(sentence, -1) {
			if clause = words(clause); clause != "" {
				clauses = append(clauses, clause)
			}
		}
		if clauses != nil {
			sentences = append(sentences, clauses)
		}
	}
	return sentences
}

const (
	leadIn = `(?:(?:` + NameWord + `|also|but|just|now|maybe|perhaps|probably|simply|or|ok|okay|thanks|lgtm|yes|no|first|better|still|otherwise) )*`
	// ordering holds the verbs that are an order when a clause starts with them.
	ordering = `add|adjust|align|apply|assert|avoid|bump|call|cache|catch|change|check|clarify|clean|close|combine|convert|copy|cover|create|declare|define|delete|` +
		`describe|disable|document|don t|dont|do not|drop|enable|escape|explain|export|extract|fix|flip|follow|guard|handle|implement|import|include|indent|initiali[sz]e|inline|` +
		`keep|leave|limit|log|make|mark|mention|merge|move|pass|pin|prefer|pull|push|put|raise|rebase|redo|refactor|regenerate|remember|remove|rename|reorder|rephrase|replace|rerun|restore|` +
		`return|reuse|revert|reword|rewrite|run|send|set|shorten|simplify|skip|sort|split|squash|stop|swap|switch|test|throw|try|turn|undo|update|use|validate|verify|wrap|write`
)

var requesting = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^` + leadIn + `((?:` + ordering + `|(?:can|could|would|do|did|does|have|are|is|was|were) (?:you|we|there|this|it)|` +
		`(?:why|how|what|where) (?:is|are|was|were|do|does|did))(?: \w+)?)\b|\b(` +
		`please|pls|plz|kindly|nit|nits|nitpick|todo|consider|(?:(?:i ll|i will|^will) )?(?:make|be) sure|let s|(?:how|what) about|why not|feel free|do you mind|go ahead|` +
		`(?:can|could|would|will) you|(?:can|could|shall) we|you (?:can|could|might|may|have to|ll have to|ll want|forgot|missed)|` +
		`(?:\w+ )?(?:should|shouldn t|must|mustn t|ought|needs?|has to)(?: \w+){0,2}|` +
		`(?:i|we) (?:\w+ )?(?:suggest|recommend|propose|prefer)|(?:i|we) (?:d|would) \w+|(?:would|d|might|may) be (?:\w+ )?(?:better|nice|nicer|good|great|cleaner|clearer|worth|helpful|useful|welcome|appreciated)|` +
		`see my|left (?:\w+ ){0,3}(?:comments?|suggestions?|notes?)|better to|still (?:\w+ )?(?:leaks?|fails?|failing|broken|wrong|missing|not|doesn t))\b`)
})

// notRequesting holds the phrases in which such words ask nobody for anything.
var notRequesting = phrases(
	`(?:i|no|t|not) (?:should|must|need).*`, `(?:i ll|i will|will) (?:make|be) sure`,
	`\w+ (?:looks|lgtm|done|pushed|passes|passed|works)`, `(?:don t|dont|do not) worry`,
	`(?:\w+ )?should (?:now )?(?:be (?:fine|good|ok|okay|fixed|ready|available|done|resolved|green|enough|live|released)|work|do it|do the)(?: \w+)?`,
	`(?:i|we) (?:d|would) (?:forgotten|missed|never|have|assumed|agree)`, `make sense|keep up|keep it up`,
)

// Request returns what makes a comment plainly ask for something, or "". No model may drop such a comment.
func Request(text string) string {
	if suggestionBlock.MatchString(text) {
		return "a suggestion block"
	}
	// This runs whenever a run is screened, and nobody takes so long to ask for nothing.
	const longest = 3000
	if len(text) > longest {
		return "more than 3,000 bytes"
	}
	prose := ownProse(text)
	if strings.ContainsAny(prose, "?？¿؟") {
		return "a question"
	}
	for _, sentence := range sentencesOf(prose) {
		for _, clause := range sentence {
			for _, match := range requesting().FindAllStringSubmatch(clause, -1) {
				if phrase := match[1] + match[2]; !notRequesting.MatchString(phrase) {
					return `the words "` + safetext.Line(Readable(phrase), 60) + `"`
				}
			}
		}
	}
	return ""
}

var (
	contraction = regexp.MustCompile(` (s|t|d|ll|m|re|ve)\b`)
	standIns    = strings.NewReplacer(CodeWord, "`…`", LinkWord, "<link>", NameWord, "@…")
)

// Readable turns words of Sentences back into something that a person can find in the comment.
func Readable(words string) string {
	return standIns.Replace(contraction.ReplaceAllString(words, "'$1"))
}
