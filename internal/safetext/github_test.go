package safetext

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"golang.org/x/net/html"
	"pgregory.net/rapid"
)

func TestForGitHubLeavesOrdinaryMarkdownAlone(t *testing.T) {
	for _, text := range []string{
		"Thanks @Reviewer, I added `@Override` and ``a ` <b>``.",
		"```java\n@Override\nList<T> a; // b && c\n/usr/bin/env\n```",
		"- **one** & [two](https://example.com/a?b=1#c)\n\n> mail me@example.com, pin mod@v1.2",
		"````md\n```\n@inner\n```\n````",
		"| a | b |\n|---|---|\n| `@x` | y |",
	} {
		if got := ForGitHub(text, nil, []string{"reviewer"}); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

var (
	mention = regexp.MustCompile(`(?:^|[^A-Za-z0-9])@([A-Za-z0-9][A-Za-z0-9/-]*)`)
	command = regexp.MustCompile(`(?m)^\s*/[a-z]+(\s|$)|@dependabot\s|<!-- reviewloop`)
)

// checkHarmless renders a reply with an independent parser and reads the page.
func checkHarmless(t interface{ Fatalf(string, ...any) }, in string) {
	out := ForGitHub(in, nil, []string{"reviewer", "dependabot"})
	var page bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(out+"\n\nEND"), &page); err != nil {
		t.Fatalf("%v", err)
	}
	rendered := page.String()
	if command.MatchString(out) || !strings.HasSuffix(rendered, "<p>END</p>\n") || strings.Contains(rendered, "<!--") || strings.Contains(rendered, "<img") {
		t.Fatalf("%q became %q, shown as %s", in, out, rendered)
	}
	inCode := false
	for tokens := html.NewTokenizer(&page); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type != html.TextToken && token.Data == "code" {
			inCode = token.Type == html.StartTagToken
		}
		for _, match := range mention.FindAllStringSubmatch(token.Data, -1) {
			if !inCode && match[1] != "reviewer" {
				t.Fatalf("%q became %q, which pings %s", in, out, match[1])
			}
		}
	}
}

func TestForGitHubDisarms(t *testing.T) {
	for _, in := range []string{
		"@stranger", "@acme/team", "@reviewer/team", "@reviewer-two", "@reviewer\\-two", "@reviewer&#97;",
		"&#64;stranger &commat;stranger @&#115;tranger \\@stranger _@stranger_", "@\x1b[0mstranger",
		"/approve", "ok\r/merge now", "```\n/lgtm\n@dependabot merge\n```", "@dependabot merge",
		"done\n<!-- reviewloop:x -->", "`<!-- reviewloop:x -->`", "<!-- open", "<details><pre>", "![x](https://example.com/x.png)",
		"```go\nopen", "~~~\nopen", "- ```\n  a\n@stranger\n```", "> ```\n@stranger", "  ```\n@stranger",
		"`a\n\n@stranger`", "`a\n`@stranger`", "\\`@stranger`", "[a](`) @stranger `", "https://example.com/`a @stranger`",
		"a|b\n-|-\n`x | @stranger`", "[a]: `\n@stranger`",
	} {
		checkHarmless(t, in)
	}
}

func TestForGitHubLeavesNoFootnoteAroundCode(t *testing.T) {
	if got := ForGitHub("[^`@stranger`]", nil, nil); got != "["+gap+"^`@stranger`]" {
		t.Errorf("got %q", got)
	}
}

func TestForGitHubDisarmsAnyMixture(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"`", "`", "``", "```", "~~~", "~", "\n", "\n", "\n\n", " ", "    ", "\t", "> ", "- ", "1. ", "\\", "|", "-|-", "*", "_", "a", "#",
		"@stranger", "@reviewer", "@", "/team", "&#64;", "&", ";", "<", "<pre>", "<!--", "[", "]", "(", ")", ":", "!", "\"", "https://a.example/",
	})
	rapid.Check(t, func(t *rapid.T) {
		for _, words := range rapid.SliceOfN(rapid.SliceOfN(pieces, 2, 24), 20, 20).Draw(t, "texts") {
			checkHarmless(t, strings.Join(words, ""))
		}
	})
}

func TestForGitHubIsBoundedAndSaysSo(t *testing.T) {
	for _, piece := range []string{"é", "<", "`x` ``", "```\n@stranger "} {
		in := strings.Repeat(piece, MaxReply)
		out := ForGitHub(in, nil, nil)
		if len(out) > MaxReply || len(out) < MaxReply/4 || !utf8.ValidString(out) || !strings.HasSuffix(out, shortened) {
			t.Errorf("%q repeated gave %d bytes", piece, len(out))
		}
		checkHarmless(t, in)
	}
}

func TestForGitHubRedactsASecretSplitByControlsOrByTheLimit(t *testing.T) {
	const secret = "dummy-secret-value"
	for _, in := range []string{"dummy-\x1b[0msecret-value", strings.Repeat(" a", 36) + secret + strings.Repeat(" b", 50)} {
		if out := ForGitHubWithin(100, in, []string{secret}, nil); strings.Contains(out, "dummy") || !strings.Contains(out, Redacted) {
			t.Errorf("got %q", out)
		}
	}
}
