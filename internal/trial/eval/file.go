package eval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxFileBytes = 16 << 20
	maxCases     = 10_000
	maxMistakes  = 10
)

// Read reads JSON Lines with a body, a label and perhaps a kind each. Its error names the bad lines.
func Read(file io.Reader, name string) ([]Case, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; score a part of it", name, maxFileBytes>>20)
	}
	var cases []Case
	var mistakes []error
	var number int64
	for line := range bytes.Lines(safetext.Decode(data)) {
		number++
		// Files that were joined have a BOM each.
		if line = bytes.TrimSpace(safetext.Decode(line)); len(line) == 0 {
			continue
		}
		c, err := readCase(line)
		c.ID = number
		switch {
		case err != nil && len(mistakes) == maxMistakes:
			return nil, errors.Join(append(mistakes, errors.New("more lines are wrong; mend these first"))...)
		case err != nil:
			mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", name, number, err))
		case len(cases) == maxCases:
			return nil, fmt.Errorf("%s has more than the limit of %d comments; score a part of it", name, maxCases)
		default:
			cases = append(cases, c)
		}
	}
	if len(cases)+len(mistakes) == 0 {
		return nil, fmt.Errorf("%s has no comments; write one to a line, as %s", name, example)
	}
	return cases, errors.Join(mistakes...)
}

const example = `{"body": "Handle nil.", "label": "change"}`

func readCase(line []byte) (Case, error) {
	var row struct{ Body, Label, Kind any }
	if json.Unmarshal(line, &row) != nil {
		return Case{}, errors.New("not one JSON object; write each comment on one line, as " + example)
	}
	kind, err := kindOf(row.Kind)
	if err != nil {
		return Case{}, err
	}
	c := Case{Item: intents.Item{Author: "reviewer", Kind: kind}}
	body, _ := row.Body.(string)
	found := findings.Read(findings.Comment{Source: c.source(), Body: strings.ReplaceAll(body, "\r\n", "\n")})
	if len(found) == 0 {
		return Case{}, errors.New(`"body" must hold the comment's text`)
	}
	if found[0].Oversize != "" {
		return Case{}, errors.New(found[0].Oversize + ", so no model would see it; leave it out")
	}
	const choices = "change, question, no_action, review_feedback_ready, noop or escalate_guidance"
	label, isText := row.Label.(string)
	name := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(label)))
	switch {
	case !isText:
		return Case{}, errors.New(`"label" must be ` + choices)
	case wanted(name) == "":
		return Case{}, fmt.Errorf("unknown label %q; use %s", safetext.Line(label, 40), choices)
	}
	c.Body, c.Class, c.Screened, c.Stance = found[0].Body, name, found[0].Notice != "", found[0].Stance
	return c, nil
}

// kindOf takes a comment without a kind for a reply. That is easier to drop than one that opens a thread, so no loss is hidden.
func kindOf(value any) (intents.Kind, error) {
	if value == nil {
		return intents.Reply, nil
	}
	name := fmt.Sprint(value)
	switch kind := intents.Kind(strings.ToLower(strings.TrimSpace(name))); kind {
	case "":
		return intents.Reply, nil
	case intents.Inline, intents.Reply, intents.Conversation:
		return kind, nil
	}
	return "", fmt.Errorf("unknown kind %q; use inline (it opens a thread), reply or conversation", safetext.Line(name, 40))
}
