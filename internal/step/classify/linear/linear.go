// Package linear is the built-in classifier. A logistic regression judges each clause of a
// comment, and the comment is noise as far as all of its clauses are harmless.
package linear

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// OperatingPoint is the confidence at which weights are calibrated. It is the default of min_confidence.
const OperatingPoint = 0.8

const (
	longestComment = 500
	mostReasons    = 3
)

// Label says whether a comment asks for nothing, and which words decided.
func (w *Weights) Label(item intents.Item) intents.Label {
	clauses, kept := read(item)
	if kept == "" {
		kept = w.doubt(clauses)
	}
	if kept != "" {
		return intents.Label{Intent: intents.ReviewFeedbackReady, Confidence: 1, Reason: kept}
	}
	noise := sigmoid(w.logOdds(clauses) + w.Shift)
	if noise >= 0.5 {
		return intents.Label{Intent: intents.Noop, Confidence: math.Floor(noise*1000) / 1000, Reason: "by the words " + w.harmlessWords(clauses)}
	}
	weakest := slices.MinFunc(clauses, func(a, b clause) int { return cmp.Compare(w.score(a), w.score(b)) })
	return intents.Label{Intent: intents.ReviewFeedbackReady, Confidence: math.Floor((1-noise)*1000) / 1000, Reason: weakest.quoted() + " may ask for something"}
}

var (
	attachment = regexp.MustCompile("(?i)!\\[|<img|<video|<details|```|~~~|/user-attachments/|(?m:^(?: {4}|\t)\\S)")
	frown      = regexp.MustCompile(`👎|❌|⚠|🚫|⛔|🛑|😕|🤔|🐛|❓|:(?:-1|thumbsdown|x|warning|confused|thinking|bug|question):|(?:^|\s)-1\b`)
)

// read returns a comment's clauses, or why no weights may drop it.
func read(item intents.Item) (clauses []clause, kept string) {
	switch {
	case item.Bot:
		return nil, "a bot wrote it, and only people's comments are judged"
	case len(item.Body) > longestComment:
		return nil, "it is too long to judge"
	}
	if request := findings.Request(item.Body); request != "" {
		return nil, "it asks for something, by " + request
	}
	if answer := findings.Answer(item.Body); answer != "" {
		return nil, "it may be " + answer
	}
	switch {
	case attachment.MatchString(item.Body):
		return nil, "it holds code or a picture, which cannot be judged"
	case frown.MatchString(item.Body):
		return nil, "it holds a sign of doubt"
	case strings.ContainsFunc(item.Body, func(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }):
		return nil, "it is not all in English"
	}
	clauses = clausesOf(item.Body)
	if !slices.ContainsFunc(clauses, func(c clause) bool { return slices.ContainsFunc(c.words, isProse) }) {
		return nil, "it has no words of its own to judge"
	}
	// Nearly all that open a thread are requests, and many are as terse as "indentation".
	if opens := item.Kind != intents.Reply && item.Kind != intents.Conversation; opens {
		if i := slices.IndexFunc(clauses, func(c clause) bool { return !c.act.courteous() }); i >= 0 {
			return nil, "it opens a thread with " + clauses[i].quoted()
		}
	}
	return clauses, ""
}

func isProse(word string) bool {
	return word != findings.CodeWord && word != findings.LinkWord && word != findings.NameWord && word != numberWord
}

// doubt says why the weights may learn from a comment, but are not trusted to drop it: no cue, a remark
// beside mere courtesy, or mostly words that they have never met, as in another language.
func (w *Weights) doubt(clauses []clause) string {
	if _, learned := w.Features[openingKey(clauses)]; !learned && !hasCue(clauses) {
		return "it has no word of thanks, agreement or completion"
	}
	// "Nice. This allocates on every call." No list of words could know each thing that can be wrong with code.
	if i := slices.IndexFunc(clauses, clause.isRemark); i >= 0 && slices.ContainsFunc(clauses, clause.isCourtesy) && !slices.ContainsFunc(clauses, clause.isOwnNews) {
		return clauses[i].quoted() + " may ask for something"
	}
	for _, c := range clauses {
		strange := 0
		for _, word := range c.words {
			if _, met := w.Features[wordKey+word]; !met && !phrasebook().words[word] {
				strange++
			}
		}
		if 2*strange > len(c.words) && (c.act == unexplained || strange > 3) {
			return "too few of the words " + c.quoted() + " are known to judge them"
		}
	}
	return ""
}

// score is the log odds that a clause is harmless.
func (w *Weights) score(c clause) (sum float64) {
	for _, f := range c.features {
		sum += w.Features[f.key] * f.value
	}
	return sum
}

// logOdds is the log odds that every clause is harmless, before calibration.
func (w *Weights) logOdds(clauses []clause) float64 {
	all := 1.0
	for _, c := range clauses {
		all *= sigmoid(w.score(c))
	}
	return logit(all)
}

// harmlessWords quotes the clauses that weigh most for dropping a comment.
func (w *Weights) harmlessWords(clauses []clause) string {
	if said := slices.DeleteFunc(slices.Clone(clauses), func(c clause) bool { return c.act == addressing }); len(said) > 0 {
		clauses = said
	}
	slices.SortStableFunc(clauses, func(a, b clause) int { return cmp.Compare(w.score(b), w.score(a)) })
	var quoted []string
	for _, c := range clauses[:min(len(clauses), mostReasons)] {
		quoted = append(quoted, c.quoted())
	}
	return strings.Join(quoted, ", ")
}

var signs = strings.NewReplacer("plusone", "+1", "tada", "🎉", numberWord, "…")

func (c clause) quoted() string {
	words := strings.Join(c.words, " ")
	return `"` + safetext.Line(findings.Readable(signs.Replace(words)), 60) + `"`
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func logit(p float64) float64 {
	const margin = 1e-9
	p = min(max(p, margin), 1-margin)
	return math.Log(p / (1 - p))
}
