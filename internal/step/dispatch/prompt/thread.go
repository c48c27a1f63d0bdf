package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	maxRemarkBytes  = 6000
	maxContextBytes = 24_000
)

// contextOf returns the comments of a thread that are not among its entries.
func contextOf(entries []Entry) []Remark {
	given := make(map[int64]bool, len(entries))
	for _, entry := range entries {
		given[entry.Item.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(entries[0].Thread), func(remark Remark) bool { return remark.Item != 0 && given[remark.Item] })
}

// boundContext keeps the first remark, which states the matter, and as many of
// the latest as fit.
func boundContext(context []Remark) (kept []Remark, omitted int) {
	if len(context) == 0 {
		return nil, 0
	}
	room := maxContextBytes - len(remarkText(context[0]))
	for i := len(context) - 1; i > 0; i-- {
		if room -= len(remarkText(context[i])); room < 0 {
			return slices.Concat(context[:1], context[i+1:]), i
		}
	}
	return context, 0
}

func remarkText(remark Remark) string {
	who := "reviewer " + inline(remark.Author)
	switch {
	case remark.Withheld:
		return "Context: a comment here is withheld. Do not look for it."
	case remark.Ours:
		who = "an earlier reply of yours"
	case remark.ByUser:
		who = "the user"
	}
	var text strings.Builder
	body := safetext.Head(remark.Body, maxRemarkBytes)
	fmt.Fprintf(&text, "Context, from %s\n\n%s", who, safetext.Fence("text", body))
	if cut := len(remark.Body) - len(body); cut > 0 {
		fmt.Fprintf(&text, "\n\nThat comment is shortened: %s left out at its end.", count(cut, "byte"))
	}
	return text.String()
}

func precedentText(precedent Precedent) string {
	parts := []string{fmt.Sprintf("There was an earlier finding at %s. %s. If this one asks for the same, that decision stands.", inline(precedent.Place), precedent.Fate)}
	remarks, _ := boundContext(precedent.Remarks)
	for _, remark := range remarks {
		parts = append(parts, remarkText(remark))
	}
	return strings.Join(parts, paragraphBreak)
}
