package page

import (
	"bytes"
	"crypto/sha256"
	"html"
	"html/template"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// prose is somebody's Markdown, made safe to show.
type prose struct {
	HTML template.HTML
	// Hides is set if an agent would read something that a person would not see, here or on GitHub.
	Hides bool
}

const (
	// Longer or more deeply nested text is shown as it is, since parsing it can take seconds.
	mostMarkdown = 16 << 10
	mostNesting  = 40
	// mostRemembered bounds the bytes of HTML that are kept between renderings.
	mostRemembered = 4 << 20
)

// markdown renders comments. A live page asks for the same ones again and again, so it remembers them.
type markdown struct {
	converter goldmark.Markdown
	allowed   *bluemonday.Policy
	tag       *regexp.Regexp

	mu         sync.Mutex
	remembered map[[sha256.Size]byte]prose
	size       int
}

func newMarkdown() *markdown {
	allowed := bluemonday.NewPolicy()
	allowed.AllowElements(strings.Fields("p br hr h1 h2 h3 h4 h5 h6 blockquote pre code em strong del ul ol li table thead tbody tr th td")...)
	allowed.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	allowed.AllowAttrs("href").OnElements("a")
	allowed.AllowURLSchemes("http", "https").RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
	return &markdown{
		converter: goldmark.New(
			goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify),
			goldmark.WithRendererOptions(goldhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))),
		),
		allowed: allowed, tag: regexp.MustCompile(`<[^>]*>`), remembered: map[[sha256.Size]byte]prose{},
	}
}

func (m *markdown) render(source string) prose {
	key := sha256.Sum256([]byte(source))
	m.mu.Lock()
	defer m.mu.Unlock()
	shown, known := m.remembered[key]
	if !known {
		if m.size > mostRemembered {
			m.size = 0
			clear(m.remembered)
		}
		shown = m.convert(source)
		m.remembered[key], m.size = shown, m.size+len(key)+len(shown.HTML)
	}
	return shown
}

func (m *markdown) convert(source string) prose {
	var out bytes.Buffer
	if len(source) > mostMarkdown || deeplyNested(source) || m.converter.Convert([]byte(source), &out) != nil {
		return prose{template.HTML("<pre>" + html.EscapeString(safetext.Reveal(source)) + "</pre>"), safetext.Hides(source)}
	}
	safe := m.allowed.Sanitize(out.String())
	visible := html.UnescapeString(m.tag.ReplaceAllString(safe, " "))
	// Revealing comes last, since an entity such as &#x202E; has only now become a character.
	safe = strings.ReplaceAll(safetext.Reveal(safe), "<U+", "&lt;U+")
	return prose{template.HTML(safe), safetext.Hides(source) || losesWords(source, visible)}
}

func deeplyNested(source string) bool {
	for line := range strings.Lines(source) {
		markers := line[:len(line)-len(strings.TrimLeft(line, ">-+*.)0123456789 \t"))]
		if strings.Count(markers, ">")+len(strings.Fields(markers)) > mostNesting {
			return true
		}
	}
	return false
}

// losesWords notices what Markdown itself can hide: link titles and targets, unused references, surplus table cells.
func losesWords(source, visible string) bool {
	const tolerated = 2 // Such as the language of a code block.
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	shown, lost := map[string]int{}, map[string]bool{}
	for word := range strings.FieldsFuncSeq(visible, notLetter) {
		shown[word]++
	}
	letters := 0
	for word := range strings.FieldsFuncSeq(source, notLetter) {
		if shown[word]--; shown[word] < 0 && !lost[word] {
			lost[word], letters = true, letters+len(word)
		}
	}
	return len(lost) > tolerated || letters > 12*tolerated
}

// inert renders HTML as the text that it is, and an image as a link to it.
type inert struct{}

func (inert) RegisterFuncs(funcs renderer.NodeRendererFuncRegisterer) {
	funcs.Register(ast.KindRawHTML, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			_, _ = w.WriteString("<code>" + escaped(source, node.(*ast.RawHTML).Segments) + "</code>")
		}
		return ast.WalkSkipChildren, nil
	})
	funcs.Register(ast.KindHTMLBlock, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if block := node.(*ast.HTMLBlock); entering {
			lines := escaped(source, block.Lines())
			if block.HasClosure() {
				lines += html.EscapeString(string(block.ClosureLine.Value(source)))
			}
			_, _ = w.WriteString("<pre>" + lines + "</pre>")
		}
		return ast.WalkSkipChildren, nil
	})
	funcs.Register(ast.KindImage, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			_, _ = w.WriteString(`<a href="` + html.EscapeString(string(node.(*ast.Image).Destination)) + `">[image] `)
		} else {
			_, _ = w.WriteString("</a>")
		}
		return ast.WalkContinue, nil
	})
}

func escaped(source []byte, segments *text.Segments) string {
	return html.EscapeString(string(segments.Value(source)))
}
