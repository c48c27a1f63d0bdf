package poll

import (
	"cmp"
	"slices"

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
	noted := slices.ContainsFunc(lines, func(line feedback.OrderLine) bool { return line.Verb == "" || line.Note != "" })
	// Another person's order is for their own reviewloop, but what they say with it is feedback.
	if len(lines) == 0 || !users && (noted || beside != "") {
		return findings.Read(comment)
	}
	if content.Body = beside; users {
		b.orders = append(b.orders, feedback.OrderComment{Content: content, Lines: lines})
	}
	if beside == "" {
		return []findings.Finding{findings.OnlyOrders(comment.Body)}
	}
	comment.Body = beside
	return findings.Read(comment)
}

// ordersAsWritten returns the comments with orders, oldest first.
func (b *builder) ordersAsWritten() []feedback.OrderComment {
	slices.SortStableFunc(b.orders, func(x, y feedback.OrderComment) int {
		return cmp.Or(x.PublishedAt.Compare(y.PublishedAt), compareNumbers(x.SourceID, y.SourceID))
	})
	return b.orders
}
