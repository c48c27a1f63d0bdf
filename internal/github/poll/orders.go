package poll

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/feedback/findings"
)

// read returns a comment's findings, and notes the user's orders in it, which are no feedback.
func (b *builder) read(content feedback.Content, comment findings.Comment) []findings.Finding {
	if content.Author.Bot || content.Marker != "" {
		return findings.Read(comment)
	}
	lines, beside := findings.Orders(comment.Body)
	users := feedback.Run{Viewer: b.pull.Viewer}.IsViewer(content.Author)
	// Another person's order is for their own reviewloop, but what they say with it is feedback.
	if len(lines) == 0 || !users && (slices.ContainsFunc(lines, saysMore) || beside != "") {
		return findings.Read(comment)
	}
	if content.Body = beside; users {
		b.orders = append(b.orders, feedback.OrderComment{Content: content, Lines: lines})
	}
	if beside == "" {
		finding := findings.OnlyOrders(comment.Body)
		if users && !content.EditedAt.IsZero() && slices.ContainsFunc(lines, isStop) { // An edit gives no order, but it can object.
			finding.Stance = feedback.Objects
		}
		return []findings.Finding{finding}
	}
	comment.Body = beside
	return findings.Read(comment)
}

// saysMore reports whether a line is more than our name and a verb.
func saysMore(line feedback.OrderLine) bool {
	words := strings.FieldsFunc(line.Text, func(r rune) bool { return !unicode.IsLetter(r) })
	return line.Verb == "" || line.Note != "" || len(words) > 2
}

func isStop(line feedback.OrderLine) bool { return line.Verb == feedback.VerbStop }

// ordersAsWritten returns the comments with orders, oldest first.
func (b *builder) ordersAsWritten() []feedback.OrderComment {
	slices.SortStableFunc(b.orders, func(x, y feedback.OrderComment) int {
		return cmp.Or(x.PublishedAt.Compare(y.PublishedAt), compareNumbers(x.SourceID, y.SourceID))
	})
	return b.orders
}
