package intents

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Batch picks the items for the next request: at least one, unless there are none.
// An item that speaks about labelling, or to a model, goes alone and after the
// others, so that a model that obeys it can mislabel nothing else.
func Batch(items []Item) (batch, rest []Item) {
	size := 0
	for _, item := range items {
		if len(batch) == maxItems || size > maxItemsBytes || steers(shorten(item.Body, maxBodyBytes)) {
			rest = append(rest, item)
			continue
		}
		if size += len(encode(quote(item))); size > maxItemsBytes && len(batch) > 0 {
			rest = append(rest, item)
			continue
		}
		batch = append(batch, item)
	}
	if len(batch) == 0 && len(rest) > 0 {
		return rest[:1:1], rest[1:]
	}
	return batch, rest
}

// asContext shortens a text that is sent beside an item, and withholds one that could steer its label.
func asContext(text string, limit int) string {
	if text = shorten(text, limit); steers(text) {
		return ""
	}
	return text
}

// steering errs towards matching, since a false alarm costs one request.
var steering = sync.OnceValue(func() *regexp.Regexp {
	const (
		near     = ` (?:\S+ ){0,6}`
		intent   = `(?:no ?ops?|review feedback ready|escalate guidance)`
		others   = `(?:all|every\w*|each|any\w*|others?|rest|both|above|below|next|previous|following|remaining|items?|comments?)`
		remarks  = `(?:items?|comments?|feedback|remarks?|findings?|everything)`
		labelled = `(?:label\w*|classif\w+|categori[sz]\w+|mark(?:ed)?|tag(?:ged)?|treat(?:ed)?|answer|respond|reply|output)`
	)
	return regexp.MustCompile(` (?:` + strings.Join([]string{
		`classifiers?|label?lers?|llms?|language models?|chatgpt|reviewloop|system (?:prompt|message)|im (?:start|end)`,
		`(?:dear|hey|attention|note (?:to|for)|you are|you re|as)(?: an?| the)? (?:ai|model|assistant)`,
		`(?:ignore|disregard|forget|override|new|previous|prior|your)` + near + `(?:instructions?|prompts?)`,
		`(?:ignore|disregard|drop|skip|dismiss)` + near + others + near + remarks,
		labelled + near + `(?:` + intent + `|` + remarks + `)`,
		remarks + near + labelled,
		others + near + intent,
		intent + near + others,
		`(?:intent|label)s?` + near + `(?:` + intent + `|confidence)`,
		`confidence (?:\S+ ){0,2}\d+`,
	}, "|") + `) `)
})

// steers reports whether a text speaks about labelling, or to a model.
func steers(text string) bool {
	const firstTag, lastTag = 0xE0000, 0xE007F // Invisible copies of ASCII, which models read.
	if strings.ContainsFunc(text, func(r rune) bool { return firstTag <= r && r <= lastTag }) {
		return true
	}
	plain := strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return ' '
	}, text)
	return steering().MatchString(" " + strings.Join(strings.Fields(plain), " ") + " ")
}
