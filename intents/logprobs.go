package intents

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// alternatives is how many tokens the server is asked to name at each place. Some allow no more.
const alternatives = 5

// tokens is a piece of the model's output, with what else it might have written.
type tokens struct {
	all []openai.LogProb
	// start is where the piece begins in the text of all.
	start int
}

// textOf prefers the bytes, since a token may hold half a character.
func textOf(token string, raw []byte) string {
	if len(raw) > 0 {
		return string(raw)
	}
	return token
}

// tokensOf finds the answer among the tokens, which may also hold thoughts before it and a stop token after it.
// It returns none if they do not spell the answer.
func tokensOf(logprobs *openai.LogProbs, answer string) tokens {
	if logprobs == nil {
		return tokens{}
	}
	var text strings.Builder
	for _, token := range logprobs.Content {
		text.WriteString(textOf(token.Token, token.Bytes))
	}
	start := strings.LastIndex(text.String(), answer)
	if start < 0 {
		return tokens{}
	}
	return tokens{logprobs.Content, start}
}

func (t tokens) from(offset int) tokens { return tokens{t.all, t.start + offset} }

// member is a value in a JSON object or array, and where it begins in it.
type member struct {
	key    string
	value  json.RawMessage
	offset int
}

// membersOf takes valid JSON apart by its structure, so that a label quoted in a string is never taken for one.
func membersOf(value []byte) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	open, _ := decoder.Token()
	for decoder.More() {
		var m member
		if open == json.Delim('{') {
			key, _ := decoder.Token()
			m.key, _ = key.(string)
		}
		if decoder.Decode(&m.value) != nil {
			return nil
		}
		m.offset = int(decoder.InputOffset()) - len(m.value)
		members = append(members, m)
	}
	return members
}

// fieldOf returns the member of an object that json.Unmarshal would read for the key.
func fieldOf(object []byte, key string) (field member) {
	for _, m := range membersOf(object) {
		if strings.EqualFold(m.key, key) {
			field = m
		}
	}
	return field
}

// probability is how likely the model was to write the label with which t begins, among the allowed ones.
// The labels differ in their first letter, so the token that holds it decides.
func (t tokens) probability(label Intent, allowed []Intent) (p float64, known bool) {
	at := t.start
	for _, token := range t.all {
		text := textOf(token.Token, token.Bytes)
		if at < len(text) {
			return shareOf(label, allowed, token, text[:at])
		}
		at -= len(text)
	}
	return 0, false
}

// shareOf weighs the tokens that might have stood in one's place. Lead is what it holds before the label, such as a quote.
func shareOf(label Intent, allowed []Intent, token openai.LogProb, lead string) (p float64, known bool) {
	written := textOf(token.Token, token.Bytes)
	if !begins(label, written[len(lead):]) {
		return 0, false
	}
	own, rivals, unlisted := math.Exp(token.LogProb), 0.0, 1-math.Exp(token.LogProb)
	least, rivalListed := 1.0, false
	for _, other := range token.TopLogProbs {
		text, chance := textOf(other.Token, other.Bytes), math.Exp(other.LogProb)
		if least = min(least, chance); text == written {
			continue
		}
		unlisted -= chance
		if lead != "" { // Another token may divide the punctuation otherwise.
			text = strings.TrimLeft(text, "\": \t\n")
		}
		for _, intent := range allowed {
			switch {
			case !begins(intent, text):
			case intent == label:
				own += chance
			default:
				rivals, rivalListed = rivals+chance, true
			}
		}
	}
	if !rivalListed && len(allowed) > 1 { // One may be just off the end of the list.
		rivals = max(0, min(unlisted, least))
	}
	if own+rivals == 0 || token.LogProb > 0 {
		return 0, false
	}
	return math.Floor(own/(own+rivals)*1e4+1e-6) / 1e4, true
}

// begins reports whether a token can be the start of a label, or all of it and its closing quote.
func begins(label Intent, token string) bool {
	token, whole := strings.ToLower(strings.TrimSpace(token)), string(label)+`"`
	return token != "" && (strings.HasPrefix(whole, token) || strings.HasPrefix(token, whole))
}
