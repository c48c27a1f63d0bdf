package findings

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/spelling"
)

// maxOrderLines bounds the lines of one comment that are tried as orders. Any further ones are text.
const maxOrderLines = 20

var (
	slashLine = regexp.MustCompile(`^/[\s\p{Zs}]*([A-Za-z-]+)(?:$|[\s\p{Zs}:,]+(.*))`)
	verbFirst = regexp.MustCompile(`^([A-Za-z]+)(?:[.!]*$|[.!:,]*[\s\p{Zs}]+(.*))`)
)

// Orders returns the lines of a comment that speak to reviewloop, and the text beside them. A line
// counts only in a paragraph of the comment itself: not in a quote, a list, code, or HTML that quotes or hides it.
func Orders(body string) (orders []feedback.OrderLine, beside string) {
	if len(body) > maxBody || !strings.Contains(body, "/") {
		return nil, body
	}
	body = strings.ReplaceAll(safetext.Decode(body), "\r\n", "\n")
	var blocks []block
	var text strings.Builder
	at, tried := 0, 0
	for line := range strings.Lines(body) {
		order, ok := orderIn(line)
		if ok {
			if tried++; tried == 1 {
				blocks = new(document).split(body, 0)
			}
			ok = tried <= maxOrderLines && standsFree(blocks, at)
		}
		switch at += len(line); {
		case ok:
			orders = append(orders, order)
		case len(orders) > 0 && orders[len(orders)-1].Verb == feedback.VerbFix:
			orders[len(orders)-1].Note += line
		default:
			text.WriteString(line)
		}
	}
	for i := range orders {
		orders[i].Note = strings.TrimSpace(orders[i].Note)
	}
	return orders, strings.TrimSpace(text.String())
}

func orderIn(line string) (order feedback.OrderLine, ok bool) {
	const name = "reviewloop"
	line = strings.TrimSpace(line)
	match := slashLine.FindStringSubmatch(line)
	if match == nil {
		return order, false
	}
	order.Text = safetext.Line(line, 200)
	if called := strings.ToLower(match[1]); called != name {
		// Other bots answer to /review and /reviewer.
		return order, strings.HasPrefix(called, name) || len(called) >= len(name)-1 && spelling.Within(2, called, []string{name}) != ""
	}
	words := verbFirst.FindStringSubmatch(match[2])
	if words == nil {
		return order, true
	}
	switch verb := feedback.Verb(strings.ToLower(words[1])); {
	case verb == feedback.VerbFix:
		order.Verb, order.Note = verb, words[2]+"\n"
	// Further words may be a condition, which only a stop is safe without.
	case verb == feedback.VerbStop, words[2] == "" && slices.Contains(feedback.Verbs, verb):
		order.Verb = verb
	}
	return order, true
}

var codeSpans = regexp.MustCompile("(?s)``.+?``|`[^`]+`")

// standsFree reports whether the line at an offset is a paragraph's own, outside any code span or enclosing HTML.
func standsFree(blocks []block, at int) bool {
	var before strings.Builder
	for _, b := range blocks {
		switch {
		case at >= b.end && b.kind != code && b.kind != hidden:
			before.WriteString(codeSpans.ReplaceAllString(b.raw, ""))
		case at < b.start || at >= b.end:
		case b.kind == prose:
			at -= b.start
			inSpan := slices.ContainsFunc(codeSpans.FindAllStringIndex(b.raw, -1), func(span []int) bool { return span[0] < at && at < span[1] })
			return !inSpan && !endsEnclosed(before.String()+codeSpans.ReplaceAllString(b.raw[:at], ""))
		}
	}
	return false
}

var enclosing = []string{"blockquote", "q", "pre", "code", "samp", "kbd", "tt", "details"}

// endsEnclosed reports whether what follows a text would be inside a tag, an HTML comment or an enclosing element.
func endsEnclosed(text string) bool {
	const probe = "<reviewloop-probe>"
	tokens, depth := html.NewTokenizer(strings.NewReader(text+probe)), 0
	for token := tokens.Next(); token != html.ErrorToken; token = tokens.Next() {
		atEnd := string(tokens.Raw()) == probe
		switch name, _ := tokens.TagName(); {
		case atEnd && tokens.Next() == html.ErrorToken:
			return depth > 0
		case !slices.Contains(enclosing, string(name)):
		case token == html.EndTagToken:
			depth = max(depth-1, 0)
		default:
			depth++
		}
	}
	return true
}

// OnlyOrders is the finding of a comment that holds nothing but orders.
func OnlyOrders(body string) Finding {
	return Finding{Body: trim(body), Stance: feedback.Order, Notice: "an order to reviewloop"}
}
