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

// isRemark reports whether a clause states an opinion, a reservation that is not about its author, or a plain fact of the present.
func (c clause) isRemark() bool {
	if c.act != unexplained || !c.has(other, code, link) || c.has(praise) {
		return false
	}
	if c.has(reservations...) {
		return c.has(opinion) || !slices.Contains(c.words, "i")
	}
	return !c.has(speaker, improved, past, later, done, merged)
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
	text := strings.Join(c.words, " ")
	switch {
	case c.has(contrast, refusal):
	case c.has(thanks) && (at(0, thanks) || !c.has(advice, negation, condition)):
		return thanking
	case c.has(apology):
		return apologising
	case c.has(promise) && (!c.has(condition) || !c.has(reader, praise, defect)), strings.HasPrefix(text, "will ") && c.has(later) && !c.has(reservations...):
		return promising
	case at(0, tried), at(0, speaker) && at(1, tried):
		return observing
	case at(0, done), pastDeed.MatchString(text) && !at(0, defect) && !at(0, advice), at(0, speaker) && (at(1, done) || at(1, other) && pastVerb.MatchString(terms[1].words)):
		return reporting
	case at(0, praise) && at(1, linking) && !c.has(advice, condition, leftover):
		return praising
	case settled.MatchString(text) && !c.has(negation, advice, condition, reader):
		return reporting
	case c.has(negation, advice, condition, leftover):
	case c.has(working), c.has(merged) && !c.has(defect):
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
	pastVerb = regexp.MustCompile(`^\w{3,}ed\b`)
	pastDeed = regexp.MustCompile(`^\w{3,}ed (?:it|them|and|as|my|your)\b`)
	// settled is a report in the passive, such as "conflicts resolved".
	settled      = regexp.MustCompile(`\b(?:(?:done|fixed|addressed|resolved|solved|corrected|updated|rebased|signed|pushed)(?: now)?$|(?:been|now|was) (?:done|fixed|addressed|resolved|solved|updated|added)\b)`)
	wordAfterAnd = regexp.MustCompile(` and \w+`)
	number       = regexp.MustCompile(`^[0-9a-f]*[0-9][0-9a-f]*$`)
	approval     = strings.NewReplacer("+1", " plusone ", "👍", " plusone ", "🎉", " tada ", "🚀", " tada ", "❤", " love ", "🙏", " thanks ")
	// emojiName leaves the names of emoji out, since each would count as an unknown word.
	emojiName = regexp.MustCompile(`\B:[a-z][a-z_]+:\B`)
)

const numberWord = "xnumber"

// joinWords keeps "Linux and macOS" in one clause. Before a word of a class, such as "I" or "the", an "and" starts another.
func joinWords(and string) string {
	word := strings.TrimPrefix(and, " and ")
	if c, known := phrasebook().classes[strings.ToLower(word)]; known && c != process {
		return and
	}
	return " & " + word
}

// clausesOf reads a comment into its clauses, each with its features.
func clausesOf(body string) (clauses []clause) {
	body = wordAfterAnd.ReplaceAllStringFunc(emojiName.ReplaceAllString(approval.Replace(body), ". "), joinWords)
	for i, sentence := range findings.Sentences(body) {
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
	pairValue = 0.5
	wordValue = 0.5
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
	// Much may be said to explain one's own work, and little beside courtesy.
	if !slices.ContainsFunc(clauses, clause.isOwnNews) && clauses[at].has(reservations...) {
		features = append(features, feature{"reservation without news", "", 1})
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

// hasCue reports whether some clause thanks, agrees or tells of work done or planned. It is what tells "Done" from "indentation".
func hasCue(clauses []clause) bool {
	// A clause alone may use such a word of the code: "true by default", "the id is passed in", "we moved this".
	if c := clauses[0]; len(clauses) == 1 && c.has(other, code) {
		impersonal := !c.has(speaker, reader) && c.terms[0].class != merged
		if c.words[0] == "we" || impersonal && (c.act == assenting || c.act == announcing) {
			return false
		}
	}
	return slices.ContainsFunc(clauses, func(c clause) bool { return c.isCourtesy() || c.isOwnNews() || c.has(working, promise) })
}

// openingKey names a comment's first two words. Weights that have it take them for a cue.
func openingKey(clauses []clause) string {
	words := clauses[0].words
	return "opening " + strings.Join(words[:min(2, len(words))], " ")
}
