package linear

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback/findings"
)

// feature is one thing that is true of a clause, with the words that show it, if any do.
type feature struct {
	key, words string
	value      float64
}

// act is what a clause does, where its wording makes that plain.
type act string

const (
	unexplained act = ""
	addressing  act = "address"
	thanking    act = "thanks"
	praising    act = "praise"
	assenting   act = "assent"
	apologising act = "apology"
	reporting   act = "report"
	observing   act = "observation"
	promising   act = "promise"
	announcing  act = "status"
)

// courteous reports whether an act can open a thread without asking for something.
func (a act) courteous() bool {
	return a == addressing || a == thanking || a == praising || a == assenting
}

type clause struct {
	words    []string
	terms    []term
	act      act
	sentence int
	features []feature
}

func (c clause) has(classes ...class) bool {
	return slices.ContainsFunc(c.terms, func(t term) bool { return slices.Contains(classes, t.class) })
}

// isRemark reports whether a clause states something that is not about its author.
func (c clause) isRemark() bool {
	return c.act == unexplained && c.has(other, code, link) && !c.has(speaker, praise)
}

func (c clause) isCourtesy() bool { return c.act.courteous() && c.act != addressing }

// isOwnNews reports whether a clause tells what its author did or will do, which a remark beside it may explain.
func (c clause) isOwnNews() bool {
	return c.act == reporting || c.act == promising || c.act == apologising || c.act == announcing
}

// actOf goes mostly by how a clause starts: "fixed the leak" reports, and "the size is fixed" does not.
func actOf(c clause) act {
	terms := slices.DeleteFunc(slices.Clone(c.terms), func(t term) bool { return t.class == name || t.class == filler })
	if len(terms) == 0 && len(c.terms) > 0 {
		return addressing
	}
	at := func(i int, want class) bool { return i < len(terms) && terms[i].class == want }
	switch {
	case c.has(contrast, refusal):
	case c.has(thanks) && (at(0, thanks) || !c.has(advice, negation, condition)):
		return thanking
	case c.has(apology):
		return apologising
	case c.has(promise) && (!c.has(condition) || !c.has(reader, praise, defect)):
		return promising
	case at(0, tried), at(0, speaker) && at(1, tried):
		return observing
	case at(0, done), at(0, speaker) && (at(1, done) || at(1, other) && pastVerb.MatchString(terms[1].words)), at(0, thing) && at(1, being) && at(2, done) && !at(3, other):
		return reporting
	case c.has(negation, advice, condition, leftover):
	case c.has(working), c.has(merged) && !at(0, other):
		return announcing
	case c.has(defect):
	case c.has(praise):
		return praising
	case c.has(assent) && !slices.ContainsFunc(terms[:min(2, len(terms))], func(t term) bool { return t.class == other }), at(0, assent):
		return assenting
	}
	return unexplained
}

var (
	pastVerb = regexp.MustCompile(`^\w{3,}(?:ed|ing)\b`)
	number   = regexp.MustCompile(`^[0-9a-f]*[0-9][0-9a-f]*$`)
	approval = strings.NewReplacer("+1", " plusone ", "👍", " plusone ", "🎉", " tada ", "🚀", " tada ", "❤", " heart ", "🙏", " thanks ")
	// emojiName leaves the names of emoji out, since each would count as an unknown word.
	emojiName = regexp.MustCompile(`\B:[a-z][a-z_]+:\B`)
)

const numberWord = "xnumber"

// clausesOf reads a comment into its clauses, each with its features.
func clausesOf(body string) (clauses []clause) {
	for i, sentence := range findings.Sentences(emojiName.ReplaceAllString(approval.Replace(body), ". ")) {
		for _, text := range sentence {
			c := clause{sentence: i}
			for word := range strings.FieldsSeq(text) {
				if number.MatchString(word) {
					word = numberWord
				}
				// A reservation is a clause of its own, with or without a comma.
				if len(c.words) > 0 && (word == "but" || word == "except" || word == "although") {
					clauses, c.words = append(clauses, c), nil
				}
				c.words = append(c.words, word)
			}
			clauses = append(clauses, c)
		}
	}
	var acts []act
	for i := range clauses {
		c := &clauses[i]
		c.terms = termsOf(c.words)
		if c.act = actOf(*c); c.act != unexplained && c.act != addressing && !slices.Contains(acts, c.act) {
			acts = append(acts, c.act)
		}
	}
	for i := range clauses {
		clauses[i].features = append(ownFeatures(clauses[i]), contextFeatures(clauses, i, acts)...)
	}
	return clauses
}

const (
	wordKey = "word "
	// A smaller value makes a weight dearer to learn, so that classes explain what they can before pairs and words do.
	pairValue = 0.6
	wordValue = 0.35
)

// reservations are the classes with which a request hides among thanks.
var reservations = []class{contrast, negation, defect, advice, refusal, leftover, condition, opinion}

// priors is where training starts afresh, and what it is pulled back to: a reservation counts against a clause until examples show otherwise.
func priors() map[string]float64 {
	weights := map[string]float64{"nothing harmless": -3}
	for _, c := range reservations {
		weights["class "+string(c)] = -1.5
	}
	return weights
}

func ownFeatures(c clause) []feature {
	features := []feature{{"bias", "", 1}, {"act " + string(c.act), "", 1}}
	add := func(key, words string, value float64) {
		if !slices.ContainsFunc(features, func(f feature) bool { return f.key == key }) {
			features = append(features, feature{key, words, value})
		}
	}
	before := term{class: "^"}
	for _, t := range c.terms {
		add("class "+string(t.class), t.words, 1)
		if slices.Contains(reservations, t.class) {
			add("reservation", t.words, 1)
			add("act "+string(c.act)+" with a reservation", t.words, 1)
		}
		add("act "+string(c.act)+" with "+string(t.class), t.words, pairValue)
		add("pair "+string(before.class)+" "+string(t.class), strings.TrimSpace(before.words+" "+t.words), pairValue)
		before = t
	}
	for _, word := range c.words {
		add(wordKey+word, word, wordValue)
	}
	const wordsPerStep, steps = 4, 3
	add("act "+string(c.act)+" length "+strconv.Itoa(min(len(c.words)/wordsPerStep, steps)), "", pairValue)
	return features
}

// contextFeatures tell a remark beside the author's own report, which explains it, from one beside thanks, which may be a complaint.
func contextFeatures(clauses []clause, at int, acts []act) (features []feature) {
	if len(acts) == 0 {
		return []feature{{"nothing harmless", "", 1}}
	}
	if clauses[at].act != unexplained {
		return nil
	}
	for _, a := range acts {
		features = append(features, feature{"beside " + string(a), "", 1})
	}
	if at == 0 {
		return append(features, feature{"first", "", 1})
	}
	if previous := clauses[at-1]; previous.sentence == clauses[at].sentence {
		features = append(features, feature{"continues " + string(previous.act), "", 1})
	}
	return features
}
