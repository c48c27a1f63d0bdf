package questions

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// redactedWarning is there because a command can be shaped like a secret on purpose.
const redactedWarning = "\n\nPart of this looks like a secret and is not shown. It could be anything, so deny if you cannot account for it."

// questionOf returns what a request asks, as a person may see it: secrets out, and invisible characters spelt out.
func questionOf(r request, secrets []string) (Question, error) {
	const maxNameRunes = 200
	name := func(text string) string {
		return safetext.Line(safetext.Reveal(safetext.Redact(text, secrets...)), maxNameRunes)
	}
	q := Question{Run: name(r.Run)}
	if r.Type == feedbackRequest {
		if r.ReviewerFeedback == nil {
			return q, errors.New(`"reviewerFeedback" is missing; give the review as a string`)
		}
		q.Kind, q.Text = Feedback, safetext.Reveal(safetext.Redact(*r.ReviewerFeedback, secrets...))
		return q, nil
	}
	if q.Kind, q.Tool = Permission, name(r.ToolName); q.Tool == "" {
		return q, errors.New(`"tool_name" is missing; name the tool that needs permission`)
	}
	var input any = map[string]any{}
	if len(r.Input) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(r.Input))
		decoder.UseNumber()
		if err := decoder.Decode(&input); err != nil {
			return q, err
		}
	}
	warning := ""
	input = safetext.MapStrings(input, func(text string) string {
		shown := safetext.Redact(text, secrets...)
		if strings.Contains(shown, safetext.Redacted) { // A worker may have redacted it already.
			warning = redactedWarning
		}
		return shown
	})
	q.Input, q.Text = json.RawMessage(compact(input)), safetext.Reveal(q.Tool+describe(input))+warning
	return q, nil
}

// describe gives each field a line. Further lines of a field are indented, so that they cannot pose as fields.
func describe(input any) string {
	fields, ok := input.(map[string]any)
	if !ok {
		fields = map[string]any{"input": input}
	}
	var out strings.Builder
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		text, ok := fields[key].(string)
		if !ok {
			text = compact(fields[key])
		}
		fmt.Fprintf(&out, "\n%s", strings.ReplaceAll(key+": "+text, "\n", "\n    "))
	}
	return out.String()
}

func compact(value any) string {
	line, _ := encode(value) // It was decoded from JSON.
	return string(bytes.TrimSpace(line))
}
