package prompt

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/template"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxTemplateBytes = 64 << 10
	maxPromptBytes   = 4 << 20
)

//go:embed default.tmpl
var defaultTemplate string

// Template turns a batch into the agent's prompt.
type Template struct {
	name   string
	parsed *template.Template
}

// LoadTemplate reads the template at path, or the default for "", and tries it
// on sample batches, so that its mistakes show now and not in a dispatch.
func LoadTemplate(path string) (*Template, error) {
	name, text := "default", defaultTemplate
	if path != "" {
		var err error
		if text, err = readTemplate(path); err != nil {
			return nil, fmt.Errorf("prompt template %s: %w: name a UTF-8 text file, or remove the setting to use the default prompt", path, err)
		}
		name = path
	}
	parsed, err := template.New(name).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("prompt %w: correct that line, in the syntax of Go's text/template", err)
	}
	t := &Template{name, parsed}
	for _, sample := range samples() {
		if _, err := t.Render(sample); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func readTemplate(path string) (string, error) {
	// Opening a named pipe would block.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxTemplateBytes+1))
	text := string(safetext.Decode(data))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxTemplateBytes:
		return "", fmt.Errorf("larger than %d KiB", maxTemplateBytes>>10)
	case !utf8.ValidString(text):
		return "", errors.New("not UTF-8")
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// samples take both branches of each condition that a template can test.
func samples() []Batch {
	sample := Entry{Item: feedback.Item{ID: 1, Content: feedback.Content{Body: "Rename this."}}}
	bare := Batch{Brief: feedback.Brief{Feedback: Markdown([]Entry{sample}), ItemIDs: []int64{1}}}
	full := bare
	full.Brief.Ticket, full.Verify, full.Brief.FailedOutput = "ABC-1", []string{"make test"}, "FAIL"
	full.Conventions, full.ConventionsFile, full.GitHubAccess, full.Structured = "Keep it short.", "AGENTS.md", true, true
	full.SelfReview, full.Brief.Draft = true, &feedback.Draft{}
	full.Brief.Description, full.Brief.Stack.Below = Description("Round once.", nil), []feedback.Neighbour{{Number: 1}}
	return []Batch{bare, full}
}

// Render writes the prompt. It always holds the feedback and the report's contract.
func (t *Template) Render(b Batch) (string, error) {
	data := fieldsOf(b)
	var out boundedBuilder
	if err := t.parsed.Execute(&out, data); errors.Is(err, errTooLong) {
		return "", fmt.Errorf("prompt template %s: %w: make it repeat less", t.name, err)
	} else if err != nil {
		return "", fmt.Errorf("prompt %w: the fields are %s", err, fieldNames())
	}
	text := out.text.String()
	if !strings.Contains(text, data.Feedback) {
		return "", fmt.Errorf("prompt template %s leaves out the feedback: add {{.Feedback}}, outside any condition", t.name)
	}
	if !strings.Contains(text, data.Draft) {
		text += "\n## Earlier work\n\n" + data.Draft + "\n"
	}
	if !strings.Contains(text, data.SelfReview) {
		text += "\n## Review your work\n\n" + data.SelfReview + "\n"
	}
	if !strings.Contains(text, data.Report) {
		text += "\n## Your report\n\n" + data.Report
	}
	// An agent would run a leading /word as one of its own commands.
	if strings.HasPrefix(strings.TrimSpace(text), "/") {
		text = "Your task:\n\n" + text
	}
	return text, nil
}

var errTooLong = fmt.Errorf("the prompt is larger than %d MiB", maxPromptBytes>>20)

type boundedBuilder struct{ text strings.Builder }

func (b *boundedBuilder) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxPromptBytes {
		return 0, errTooLong
	}
	return b.text.Write(p)
}
