// Package manual_test keeps the README and the docs linked up, and short enough to be read.
package manual_test

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/reviewloop/reviewloop/policy"
)

var project = os.DirFS("../..")

func TestEveryLinkResolvesAndTheREADMEListsEveryPage(t *testing.T) {
	pages := map[string]page{}
	for name, source := range read(t, "README.md", "docs/*.md", "docs/*/*.md") {
		pages[name] = parse(source)
	}
	for name, from := range pages {
		if name != "README.md" && !slices.Contains(pages["README.md"].links, name) {
			t.Errorf("the README does not list %s", name)
		}
		for _, link := range from.links {
			to, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			if to.IsAbs() {
				continue
			}
			target := name
			if to.Path != "" {
				target = path.Join(path.Dir(name), to.Path)
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if to.Fragment != "" && !slices.Contains(pages[target].anchors, to.Fragment) {
				t.Errorf("%s links to %s, which is no heading", name, link)
			}
		}
	}
}

func TestTheManualIsShort(t *testing.T) {
	const limit = 10_000
	words := 0
	for _, source := range read(t, "README.md", "docs/*.md", "docs/guides/*.md") {
		words += len(strings.Fields(source))
	}
	if words >= limit {
		t.Errorf("the manual has %d words, and must stay under %d; move details to docs/reference", words, limit)
	}
}

func TestTheOvernightPolicyIsComplete(t *testing.T) {
	const guide = "docs/guides/overnight.md"
	_, example, _ := strings.Cut(read(t, guide)[guide], "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	p, err := policy.Parse([]byte(example), guide)
	if err != nil {
		t.Fatal(err)
	}
	if p.Warnings() != nil {
		t.Errorf("the policy is doubted: %v", p.Warnings())
	}
	feedback, model := p.GitPR.ReviewFeedback, p.Operator.LLM
	for part, present := range map[string]bool{
		"auto mode with a condition": feedback.Mode == "auto" && feedback.AutoWhen != "",
		"a footer":                   feedback.ReplyFooter != "",
		"the built-in classifier":    model.Provider == "builtin" && model.Mode == "auto",
		"verify":                     len(p.Agent.Verify) > 0,
		"the sandbox":                p.Agent.Sandbox.Mode == "on",
		"a budget":                   p.Agent.DailyBudgetUSD > 0,
		"a guard":                    len(p.Guards) > 0,
		"a digest":                   p.Alerts.Digest != "",
	} {
		if !present {
			t.Errorf("the policy lacks %s", part)
		}
	}
}

// read returns the files that match the patterns, by name.
func read(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, pattern := range patterns {
		names, err := fs.Glob(project, pattern)
		if err != nil || names == nil {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, name := range names {
			source, err := fs.ReadFile(project, name)
			if err != nil {
				t.Fatal(err)
			}
			files[name] = string(source)
		}
	}
	return files
}

type page struct{ links, anchors []string }

// notInAnchor matches what GitHub drops from a heading to make its anchor.
var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

func parse(markdown string) (p page) {
	source := []byte(markdown)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // This visitor never fails.
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			title := notInAnchor.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
		}
		return ast.WalkContinue, nil
	})
	return p
}
