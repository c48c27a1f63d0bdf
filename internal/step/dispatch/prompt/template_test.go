package prompt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func mustLoad(t testing.TB, path string) *Template {
	t.Helper()
	template, err := LoadTemplate(path)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func mustRender(t *testing.T, template *Template, b Batch) string {
	t.Helper()
	text, err := template.Render(b)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func templateFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mine.tmpl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDefaultPromptFollowsTheBatch(t *testing.T) {
	bare := batchOf(Entry{Item: comment(8, "A", "Rename this.")}, Entry{Item: comment(7, "B", "Why?")})
	full := bare
	full.Structured, full.GitHubAccess, full.Verify = true, true, []string{"make lint", "make test"}
	full.Brief.FailedOutput = strings.Repeat("ok\n", maxOutputBytes) + "\x1b[31mFAIL total"
	full.ConventionsFile, full.Conventions = "AGENTS.md", "Use tabs."+strings.Repeat(".", maxConventionsBytes)
	bareText, fullText := mustRender(t, mustLoad(t, ""), bare), mustRender(t, mustLoad(t, ""), full)

	for phrase, want := range map[string][2]bool{
		"acme/shop#12": {true, true}, "these ids: 7, 8.": {true, true}, "posted publicly": {true, true},
		"`fixed`": {true, true}, "`answered`": {true, true}, "`declined`": {true, true}, "`needs_human`": {true, true},
		"Do not push": {true, false}, "REVIEWLOOP_REPORT": {true, false},
		"structured output": {false, true}, "make lint\nmake test": {false, true}, "last attempt": {false, true},
		"\nFAIL total": {false, true}, "left out at its start": {false, true},
		"`AGENTS.md`": {false, true}, "Use tabs.": {false, true}, "9 bytes left out at its end": {false, true},
	} {
		if got := [2]bool{strings.Contains(bareText, phrase), strings.Contains(fullText, phrase)}; got != want {
			t.Errorf("%q in the bare and full prompts: %v, want %v", phrase, got, want)
		}
	}
}

func TestOwnTemplateGetsTheReportContractAndIsNoCommand(t *testing.T) {
	template := mustLoad(t, templateFile(t, "\ufeff/fix {{.Run}}\r\n{{.Feedback}}"))
	got := mustRender(t, template, batchOf(Entry{Item: comment(7, "A", "Rename this.")}))
	if !strings.HasPrefix(got, "Your task:\n\n/fix acme/shop#12\n###") || strings.Count(got, "REVIEWLOOP_REPORT") != 1 {
		t.Errorf("got\n%s", got)
	}
}

func TestBadTemplatesAreRefusedAtLoad(t *testing.T) {
	for path, wants := range map[string][]string{
		templateFile(t, "a\n{{.Feedback"):                                   {":2", "correct that line"},
		templateFile(t, "{{.Feedback}}\n\n{{if .Verify}}{{.Titel}}{{end}}"): {":3", "Titel", ".Title"},
		templateFile(t, ""):                                                 {"add {{.Feedback}}"},
		templateFile(t, "{{if .Verify}}{{.Feedback}}{{end}}"):               {"add {{.Feedback}}"},
		templateFile(t, "{{range 99999999}}{{$.Report}}{{end}}"):            {"larger than 4 MiB"},
		templateFile(t, "caf\xe9"):                                          {"not UTF-8"},
		templateFile(t, strings.Repeat("x", maxTemplateBytes+1)):            {"larger than 64 KiB"},
		filepath.Join(t.TempDir(), "absent"):                                {"no such file", "default prompt"},
		t.TempDir():                                                         {"not a regular file"},
	} {
		_, err := LoadTemplate(path)
		for _, want := range append(wants, path) {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/reference/prompt.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.SplitSeq(fieldNames(), ", ") {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("%s is not documented", name)
		}
	}
}
