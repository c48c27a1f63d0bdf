package intents_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/intents"
)

// tokenised reads tokens divided by "|". One with rivals is written "no=0.6~review=0.2".
func tokenised(script string) (content string, tokens []map[string]any) {
	for token := range strings.SplitSeq(script, "|") {
		var top []map[string]any
		for choice := range strings.SplitSeq(token, "~") {
			text, chance, _ := strings.Cut(choice, "=")
			p := 1.0
			_, _ = fmt.Sscan(chance, &p)
			raw := []int{}
			for _, b := range []byte(text) {
				raw = append(raw, int(b))
			}
			top = append(top, map[string]any{"token": text, "bytes": raw, "logprob": math.Log(p)})
		}
		content += top[0]["token"].(string)
		tokens = append(tokens, map[string]any{"token": top[0]["token"], "bytes": top[0]["bytes"], "logprob": top[0]["logprob"], "top_logprobs": top})
	}
	return content, tokens
}

func TestConfidenceComesFromLogprobs(t *testing.T) {
	const open, end = `{"items":[{"id":2,"confidence":0.9,`, `}]}`
	const plain = open + `"intent":"|no=0.6~review=0.2~pr=0.2|op"` + end
	for name, c := range map[string]struct {
		script, content string
		want            float64
	}{
		"among the labels":     {script: plain, want: 0.75},
		"several spellings":    {script: open + `"intent":"|no=0.4~noop=0.2~No=0.1~re=0.2~esc=0.1|op"` + end, want: 0.7777},
		"joined to quotes":     {script: open + `"intent|":"noop"=0.3~":"review=0.6~": "no=0.1|` + end, want: 0.4},
		"no rival is listed":   {script: open + `"intent":"|no=0.6~pr=0.2|op"` + end, want: 0.75},
		"no list":              {script: open + `"intent":"|no=0.6|op"` + end, want: 0.6},
		"second of two":        {script: `{"items":[ {"id":1,"confidence":1,"intent":"|noop=0.99~re=0.01|"}, {"confidence":0.9, "intent" : "|no=0.5~re=0.5|op","id":2` + end, want: 0.5},
		"quoted in the reason": {script: open + `"reason":"\"intent\":\"|noop=0.99|\"","intent":"|no=0.5~re=0.5|op"` + end, want: 0.5},
		"half a character":     {script: open + "\"reason\":\"\xc3|\xa9\"," + plain[len(open):], want: 0.75},
		"rehearsed in thought": {script: "<think>" + open + `"intent":"|noop=0.99|"` + end + "</think>```json\n" + plain + "\n```", want: 0.75},
		"with hidden tokens":   {script: "hm|" + plain + "|<end>", content: open + `"intent":"noop"` + end, want: 0.75},
		"of another text":      {script: "no=0.1", content: open + `"intent":"noop"` + end, want: 0.9},
	} {
		content, tokens := tokenised(c.script)
		if c.content != "" {
			content = c.content
		}
		m := serve(t, func(w http.ResponseWriter, _ *http.Request, chat map[string]any) {
			if chat["logprobs"] != true || chat["top_logprobs"] == nil {
				t.Error("logprobs were not asked for")
			}
			choice := map[string]any{"message": map[string]any{"content": content}, "logprobs": map[string]any{"content": tokens}}
			_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{choice}})
		})
		config := intents.Config{Allowed: []intents.Intent{intents.Noop, intents.ReviewFeedbackReady}}
		if got, err := m.classifier(config).Classify(t.Context(), two); err != nil || got[2].Intent != intents.Noop || got[2].Confidence != c.want {
			t.Errorf("%s: got %v, %v, want %g", name, got, err, c.want)
		}
	}
}

func TestEffortAndLogprobsGiveWay(t *testing.T) {
	for _, c := range []struct {
		model, refused, message string
		status                  int
		want                    string
	}{
		{"llama3", "", "", 0, "true <nil>, true <nil>"},
		{"gpt-5", "", "", 0, "<nil> low, <nil> low"},
		{"openai/o3", "reasoning_effort", "Unsupported parameter: 'reasoning_effort'", 400, "<nil> low, <nil> <nil>, <nil> <nil>"},
		{"llama3", "logprobs", "top_logprobs is not supported", 400, "true <nil>, <nil> <nil>, <nil> <nil>"},
		{"mine", "logprobs", "You are not allowed to request logprobs from this model", 403, "true <nil>, <nil> <nil>, <nil> <nil>"},
	} {
		m := serve(t, func(w http.ResponseWriter, _ *http.Request, chat map[string]any) {
			if chat[c.refused] != nil {
				http.Error(w, c.message, c.status)
				return
			}
			say(w, answer(entry(2, "noop", 0.7)))
		})
		if got := asked(t, m, c.model); got != c.want {
			t.Errorf("%s was sent %s, want %s", c.model, got, c.want)
		}
	}
}

func TestAModelThatIsSeenToThinkIsAskedForLittleEffort(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, _ *http.Request, _ map[string]any) {
		fmt.Fprintf(w, `{"choices":[{"message":{"reasoning_content":"hm","content":%q}}]}`, answer(entry(2, "noop", 0.7)))
	})
	if got := asked(t, m, "qwen3"); got != "true <nil>, true low" {
		t.Errorf("sent %s", got)
	}
}

// asked classifies twice, and lists the logprobs and effort of each request.
func asked(t *testing.T, m *model, name string) string {
	classifier := m.classifier(intents.Config{Model: name})
	for range 2 {
		if got, err := classifier.Classify(t.Context(), two); err != nil || got[2].Confidence != 0.7 {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
	var sent []string
	for _, chat := range m.seen() {
		sent = append(sent, fmt.Sprintf("%v %v", chat["logprobs"], chat["reasoning_effort"]))
	}
	return strings.Join(sent, ", ")
}
