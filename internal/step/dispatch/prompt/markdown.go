package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	paragraphBreak = "\n\n"
	maxHunkBytes   = 3000
)

// Markdown compiles the feedback: a section per thread, by file and line, after
// the feedback on the whole pull request. The order of the entries does not matter.
func Markdown(entries []Entry) string {
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b Entry) int { return byPlace(a.Item, b.Item) })
	var sections []string
	for _, thread := range groupBy(entries, func(e Entry) string { return threadKey(e.Item) }) {
		sections = append(sections, section(thread))
	}
	return strings.Join(append(sections, twins(entries)...), paragraphBreak) + "\n"
}

// twins points out a finding that was posted more than once, by one bot or by several.
// Each stays an item, since each has a thread to answer and may be about another line.
func twins(entries []Entry) (notes []string) {
	marked := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Item.Fingerprint == "" })
	for _, group := range groupBy(marked, func(e Entry) string { return e.Item.Fingerprint }) {
		var ids []string
		for _, entry := range group {
			ids = append(ids, strconv.FormatInt(entry.Item.ID, 10))
		}
		if len(ids) > 1 {
			notes = append(notes, "Items "+strings.Join(ids, ", ")+" make the same point. Judge it once, and report on each.")
		}
	}
	return notes
}

// FeedbackSection puts a run's Markdown under a dated heading, to append to a feedback file.
func FeedbackSection(run, markdown string, now time.Time) string {
	return fmt.Sprintf("## %s UTC: feedback on %s\n\n%s\n", now.UTC().Format(time.DateTime), run, markdown)
}

func byPlace(a, b feedback.Item) int {
	return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line), cmp.Compare(a.ID, b.ID))
}

// threadKey is the same for the items of one thread, and differs for all others.
func threadKey(item feedback.Item) string {
	if item.ThreadID != "" {
		return "thread " + item.ThreadID
	}
	return "item " + strconv.FormatInt(item.ID, 10)
}

// groupBy keeps the order of first appearance.
func groupBy[T any](values []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, value := range values {
		at, seen := index[key(value)]
		if !seen {
			at, index[key(value)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], value)
	}
	return groups
}

// section compiles the entries of one thread.
func section(entries []Entry) string {
	entries = slices.Clone(entries)
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(a.Item.PublishedAt.Compare(b.Item.PublishedAt), cmp.Compare(a.Item.ID, b.Item.ID))
	})
	first := entries[0].Item
	if first.Repair() {
		return repairText(first)
	}
	parts := []string{"### " + placeHeading(first)}
	if first.OldSide && first.Line > 0 {
		parts = append(parts, "This is on the old side of the diff, where deleted lines are. The line number is that of the base, not of the file as it is now.")
	}
	if first.DiffHunk != "" {
		parts = append(parts, hunk(first.DiffHunk))
	}
	context, omitted := boundContext(contextOf(entries))
	if omitted > 0 {
		parts = append(parts, fmt.Sprintf("This thread is long: %s left out after its first.", count(omitted, "older comment")))
	}
	for _, entry := range entries {
		published := entry.Item.PublishedAt
		for len(context) > 0 && (published.IsZero() || !context[0].At.After(published)) {
			parts, context = append(parts, remarkText(context[0])), context[1:]
		}
		parts = append(parts, itemText(entry))
	}
	for _, remark := range context {
		parts = append(parts, remarkText(remark))
	}
	for _, precedent := range entries[0].Precedents {
		parts = append(parts, precedentText(precedent))
	}
	return strings.Join(parts, paragraphBreak)
}

func placeHeading(item feedback.Item) string {
	if item.Path == "" {
		return "On the pull request as a whole"
	}
	if item.Outdated {
		return inline(item.Place()) + " (outdated: the code has changed since, so the line may have moved)"
	}
	return inline(item.Place())
}

func hunk(diff string) string {
	end := tail(diff, maxHunkBytes)
	if len(end) < len(diff) {
		return "The diff, shortened to its end, which is the commented line:\n\n" + safetext.Fence("diff", end)
	}
	return "The diff, which ends at the commented line:\n\n" + safetext.Fence("diff", diff)
}

func itemText(entry Entry) string {
	item := entry.Item
	who := "reviewer " + inline(item.Author.String())
	if entry.ByUser || item.Source == feedback.Typed {
		who = "the user: an instruction"
	}
	text := fmt.Sprintf("**Item %d**, from %s", item.ID, who)
	if item.Severity != "" {
		text += ", severity " + inline(item.Severity)
	}
	text += paragraphBreak + safetext.Fence("text", item.Body)
	if item.Oversize != "" {
		text += "\n\nThat is only the start of the comment: " + inline(item.Oversize) + "."
	}
	return text + noteText(item)
}

func noteText(item feedback.Item) string {
	if item.Note == "" {
		return ""
	}
	return fmt.Sprintf("\n\n**The user's instruction about item %d**\n\n%s", item.ID, safetext.Fence("text", item.Note))
}

// inline quotes a name on one line. Characters that cannot be shown are spelt
// out rather than dropped, so that a path still names its file.
func inline(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		text = strconv.Quote(text)
	}
	return safetext.Code(text)
}

// tail returns the end of text within maxBytes, in whole lines where it can.
func tail(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	end := text[len(text)-maxBytes:]
	if _, lines, ok := strings.Cut(end, "\n"); ok && strings.TrimSpace(lines) != "" {
		return lines
	}
	return strings.ToValidUTF8(end, "")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
