package alert

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// Slack allows 50 blocks of 3,000 characters. These keep a message readable too.
const (
	maxBlocks       = 50
	maxBlockLength  = 3000
	maxReportLine   = 300
	maxDigestAlerts = 12
	maxSlackQuotes  = 10
)

type slackMessage struct {
	Text        string  `json:"text"`
	Blocks      []block `json:"blocks"`
	Markdown    bool    `json:"mrkdwn"`
	Parse       string  `json:"parse"`
	UnfurlLinks bool    `json:"unfurl_links"`
	UnfurlMedia bool    `json:"unfurl_media"`
}

type block struct {
	Type string    `json:"type"`
	Text blockText `json:"text"`
}

type blockText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Verbatim bool   `json:"verbatim,omitempty"`
	Emoji    *bool  `json:"emoji,omitempty"`
}

// formatted is for our own words. Other people's go in plain.
func formatted(text string) block {
	return block{"section", blockText{Type: "mrkdwn", Text: text, Verbatim: true}}
}

func plain(lines ...string) block {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	text := cmp.Or(strings.Join(lines, "\n"), "(no details)") // Slack refuses an empty section.
	return block{"section", blockText{Type: "plain_text", Text: text, Emoji: new(false)}}
}

// slackMessageFor gives each report in full, after the other alerts, as far as a message has room.
func slackMessageFor(alerts []feedback.Alert) slackMessage {
	isReport := func(a feedback.Alert) bool { return a.Intent == ReportIntent }
	message := slackMessage{Parse: "none", Text: summary(alerts[0])}
	if others := slices.DeleteFunc(slices.Clone(alerts), isReport); len(others) > 0 {
		message = alertsMessage(others)
	}
	for _, a := range alerts {
		if !isReport(a) {
			continue
		}
		blocks := reportBlocks(a)
		if len(message.Blocks)+len(blocks) > maxBlocks-2 {
			// Its command covers the later reports too.
			message.Blocks = append(message.Blocks, plain("A report does not fit in this message."), nextStep(a))
			break
		}
		message.Blocks = append(message.Blocks, blocks...)
	}
	return message
}

func reportBlocks(a feedback.Alert) []block {
	blocks, lines, length := []block{heading(a)}, []string{}, 0
	for line := range strings.Lines(a.Message) {
		// escape drops the indentation, and bytes are never fewer than Slack's characters.
		line = line[:len(line)-len(strings.TrimLeft(line, " "))] + escape(line, maxReportLine)
		if length += len(line) + 2; length > maxBlockLength {
			blocks, lines, length = append(blocks, plain(lines...)), nil, len(line)+2
		}
		lines = append(lines, cmp.Or(line, " "))
	}
	return append(blocks, plain(lines...), nextStep(a))
}

func alertsMessage(alerts []feedback.Alert) slackMessage {
	if len(alerts) == 1 {
		return slackMessage{Parse: "none", Text: summary(alerts[0]), Blocks: detail(alerts[0])}
	}
	slices.SortStableFunc(alerts, func(a, b feedback.Alert) int {
		_, first := describe(a.Intent)
		_, second := describe(b.Intent)
		return cmp.Compare(first, second)
	})
	text := fmt.Sprintf("%d alerts. %s", len(alerts), summary(alerts[0]))
	return slackMessage{Parse: "none", Text: text, Blocks: digest(alerts)}
}

func detail(a feedback.Alert) []block {
	blocks := []block{heading(a), plain(titleLine(a), escape(a.Message, 2000))}
	quotes := a.Items[:min(len(a.Items), maxSlackQuotes)]
	for _, quote := range quotes {
		blocks = append(blocks, plain(quoteLine(quote, 700)))
	}
	if more := a.More + len(a.Items) - len(quotes); more > 0 {
		blocks = append(blocks, plain(fmt.Sprintf("and %d more", more)))
	}
	if a.Next != "" {
		blocks = append(blocks, nextStep(a))
	}
	return blocks
}

func digest(alerts []feedback.Alert) []block {
	blocks := []block{formatted(fmt.Sprintf("*%d alerts from reviewloop*", len(alerts)))}
	shown := alerts[:min(len(alerts), maxDigestAlerts)]
	for _, a := range shown {
		lines := []string{titleLine(a), escape(a.Message, 300)}
		if len(a.Items) > 0 {
			lines = append(lines, quoteLine(a.Items[0], 160))
			if more := a.More + len(a.Items) - 1; more > 0 {
				lines = append(lines, fmt.Sprintf("(+%d on this pull request)", more))
			}
		}
		blocks = append(blocks, heading(a), plain(lines...))
		if a.Next != "" {
			blocks = append(blocks, nextStep(a))
		}
	}
	if more := len(alerts) - len(shown); more > 0 {
		blocks = append(blocks, formatted(fmt.Sprintf("and %d more: run `reviewloop status`", more)))
	}
	return blocks
}

var (
	runID    = regexp.MustCompile(`^[\w.-]{1,100}/[\w.-]{1,100}#\d{1,10}$`)
	plainURL = regexp.MustCompile(`^https?://[\w.:/#%~+=?-]{1,400}$`)
)

// summary is what a notification shows. Slack links whatever looks like an
// address there, so it holds nothing that other people wrote.
func summary(a feedback.Alert) string {
	headline, _ := describe(a.Intent)
	if !runID.MatchString(a.Run) {
		return "reviewloop: " + escape(headline, 100)
	}
	return a.Run + ": " + escape(headline, 100)
}

func heading(a feedback.Alert) block {
	headline, _ := describe(a.Intent)
	headline = escape(headline, 100)
	switch {
	case a.Run == "":
		return formatted("*" + headline + "*")
	case runID.MatchString(a.Run) && plainURL.MatchString(a.URL):
		return formatted(fmt.Sprintf("*%s* <%s|%s>", headline, a.URL, a.Run))
	}
	return plain(headline + ": " + escape(a.Run, 220))
}

func titleLine(a feedback.Alert) string {
	if a.Title == "" {
		return ""
	}
	return "PR: " + escape(a.Title, 200)
}

func quoteLine(quote feedback.Quote, limit int) string {
	line := escape(whoAndWhere(quote.ID, quote.Author, quote.Place), 300)
	if quote.Reason != "" {
		line += " (" + escape(quote.Reason, 200) + ")"
	}
	return line + ": “" + escape(textOf(quote), limit) + "”"
}

func nextStep(a feedback.Alert) block {
	command, order := escape(a.Next, 600), ""
	if strings.Contains(command, "`") {
		return plain("Next: " + command)
	}
	if a.Order != "" {
		link := ""
		if plainURL.MatchString(a.OrderURL) {
			link = "<" + a.OrderURL + "|its thread>"
		} else if a.OrderURL != "" {
			link = "its thread"
		}
		order = "\n" + whereToOrder(link) + ": `" + escape(a.Order, 100) + "`"
	}
	return formatted("Next: `" + command + "`" + order)
}

var slackEscapes = map[rune]string{'&': "&amp;", '<': "&lt;", '>': "&gt;"}

// escape returns one line that is at most limit long once escaped. It counts
// UTF-16 units, the strictest reading of Slack's "characters".
func escape(text string, limit int) string {
	var out strings.Builder
	length, beforeEllipsis := 0, 0
	for _, r := range safetext.Line(text, limit+1) {
		piece, size := string(r), utf16.RuneLen(r)
		if entity, ok := slackEscapes[r]; ok {
			piece, size = entity, len(entity)
		}
		if length += size; length > limit {
			return out.String()[:beforeEllipsis] + "…"
		}
		if out.WriteString(piece); length < limit {
			beforeEllipsis = out.Len()
		}
	}
	return out.String()
}
