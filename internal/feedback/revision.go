package feedback

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"time"
)

// RevisionOf hashes a text so that cosmetic edits keep their revision: line
// endings, blank lines and spacing in prose. Indentation inside a code fence
// counts, since it may be all that a suggestion changes.
func RevisionOf(text string) string {
	hash := sha256.New()
	fenced := false
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if strings.HasPrefix(words[0], "```") || strings.HasPrefix(words[0], "~~~") {
			fenced = !fenced
		}
		if fenced {
			hash.Write([]byte(strings.TrimRight(line, " \t\r\n") + "\n"))
		} else {
			hash.Write([]byte(strings.Join(words, " ") + " "))
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

var tickedBox = regexp.MustCompile(`(?m)^(\s*(?:>\s*)*(?:[-*+]|\d+[.)])\s+)\[[xX]\]`)

// sameMeaning reports whether two texts differ in no more than spacing and the ticks in their checkboxes.
func sameMeaning(a, b string) bool {
	return a == b || RevisionOf(tickedBox.ReplaceAllString(a, "$1[ ]")) == RevisionOf(tickedBox.ReplaceAllString(b, "$1[ ]"))
}

// Past is what had become of one revision of an item, for when an edit or a reopening is undone. The JSON names are a storage format.
type Past struct {
	Revision  string   `json:"revision"`
	Status    Status   `json:"status"`
	Cause     Cause    `json:"cause,omitempty"`
	Reason    string   `json:"reason"`
	Commit    string   `json:"commit,omitempty"`
	Attempts  int      `json:"attempts,omitempty"`
	Hold      string   `json:"hold,omitempty"`
	Label     Label    `json:"label,omitzero"`
	Verdict   Verdict  `json:"verdict,omitempty"`
	Note      string   `json:"note,omitempty"`
	Announced []string `json:"announced,omitempty"`
}

// remember adds the item as it is to its past.
func (i *Item) remember() {
	const kept = 5
	past := slices.DeleteFunc(slices.Clone(i.Past), func(p Past) bool { return p.Revision == i.Revision })
	past = append(past, Past{i.Revision, i.Status, i.Cause, i.Reason, i.Commit, i.Attempts, i.Hold, i.Label, i.Verdict, i.Note, i.Announced})
	i.Past = past[max(len(past)-kept, 0):]
}

// restore gives an item back what had become of its present revision, and reports whether anything had.
func (s *State) restore(item *Item, now time.Time) bool {
	at := slices.IndexFunc(item.Past, func(p Past) bool { return p.Revision == item.Revision })
	if at < 0 {
		return false
	}
	p := item.Past[at]
	if d := s.Unsettled(); p.Status == Queued && (d == nil || !slices.Contains(d.Batch, BatchItem{item.ID, p.Revision})) {
		p.Status, p.Reason = Held, unscreened // Its dispatch has ended without it.
	}
	if p.Verdict == Approved && (p.Status == New || p.Status == Held) { // An approval is of the very text, and lapses with any edit.
		p.Verdict, p.Note, p.Announced = "", "", nil
	}
	item.Commit, item.Attempts, item.Hold, item.Label, item.Verdict, item.Note, item.Announced = p.Commit, p.Attempts, p.Hold, p.Label, p.Verdict, p.Note, p.Announced
	s.apply(item, Ruling{p.Status, p.Cause, p.Reason}, now)
	return true
}
