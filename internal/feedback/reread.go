package feedback

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
)

// reread keeps a change in how comments are read from making work of what is already stored.
// It returns the snapshot's items, with a stored item standing in for the findings that it holds.
func (s *State) reread(snapshot Snapshot) []Content {
	stored := map[string][]*Item{}
	for _, item := range s.Items {
		if !item.Deleted {
			stored[item.commentID()] = append(stored[item.commentID()], item)
		}
	}
	places := map[string][]int{}
	for i, content := range snapshot.Items {
		if id := content.commentID(); content.Digest != "" && stored[id] != nil {
			places[id] = append(places[id], i)
		}
	}
	items := slices.Clone(snapshot.Items)
	for id, at := range places {
		c := rereading{stored: stored[id], written: snapshot.ourTime(items[at[0]].EditedAt)}
		for _, i := range at {
			c.found = append(c.found, &items[i])
		}
		items = append(items, c.reconcile()...)
	}
	return items
}

func (c Content) commentID() string {
	id, _, _ := strings.Cut(c.Key, "#")
	return id
}

// rereading is one comment, as it is stored and as it is read now.
type rereading struct {
	stored []*Item
	found  []*Content
	// written is when it was last edited, by our clock, or zero.
	written time.Time
}

// reconcile rewrites what was found, and returns the stored items that stay although their keys are gone.
func (c rereading) reconcile() (kept []Content) {
	same := map[*Item]*Content{}
	var unseen []*Content
	for _, content := range c.found {
		if at := slices.IndexFunc(c.stored, func(item *Item) bool { return item.Key == content.Key }); at >= 0 {
			same[c.stored[at]] = content
		} else if content.Notice == "" || content.Stance == Repeats {
			unseen = append(unseen, content)
		}
	}
	// Only an item that is read otherwise now can hold another: two findings may have the same words.
	former := slices.DeleteFunc(slices.Clone(c.stored), func(item *Item) bool {
		now := same[item]
		return item.passedOver() || now != nil && (now.Body == item.Body || !c.unedited(item) && !holds(now.Body, item))
	})
	standing := map[*Item]bool{}
	for _, content := range unseen {
		holders := c.holders(*content, former)
		for _, item := range holders {
			if !standing[item] {
				standing[item], kept = true, append(kept, content.readAs(item))
			}
			*content = content.readAs(item)
		}
	}
	for _, item := range c.stored {
		switch now := same[item]; {
		case now == nil:
			if !standing[item] && c.unedited(item) && (item.Status == Queued || item.Settled()) {
				kept = append(kept, c.found[0].readAs(item))
			}
		case standing[item]:
			*now = now.readAs(item)
		case now.Body == item.Body || item.passedOver() && now.Notice == "" || !c.saysNothingNew(*now, item):
		case item.Verdict == Approved:
			now.Body = item.Body
		default:
			item.Body = now.Body // The revision stays, and later edits are compared with this text.
		}
	}
	return kept
}

// passedOver reports whether the item was taken to ask for nothing, so that a finding in it was lost.
func (i *Item) passedOver() bool { return i.Notice != "" && i.Status == Ignored && i.Verdict == "" }

// unedited reports whether the comment is as it was when the item was last read.
func (c rereading) unedited(item *Item) bool {
	if item.Digest != "" {
		return item.Digest == c.found[0].Digest
	}
	return c.written.Add(time.Second).Before(item.SeenAt) // GitHub's times are whole seconds.
}

// saysNothingNew also allows for a bot's edit of its boilerplate, where the stored text may be another reader's.
func (c rereading) saysNothingNew(now Content, item *Item) bool {
	return c.unedited(item) || item.Author.Bot && (item.Digest == "" || item.Settled()) && holds(now.Body, item)
}

// holders returns the item that holds all of a finding, or else the items that do so between them.
func (c rereading) holders(content Content, former []*Item) []*Item {
	former = slices.DeleteFunc(slices.Clone(former), func(item *Item) bool {
		otherFile := item.Path != "" && content.Path != "" && item.Path != content.Path
		return otherFile || item.Line != 0 && item.Line != content.Line && !c.unedited(item)
	})
	if at := slices.IndexFunc(former, func(item *Item) bool { return holds(content.Body, item) }); at >= 0 {
		return former[at : at+1]
	}
	if len(former) > 1 && holds(content.Body, former...) {
		return former
	}
	return nil
}

// readAs is the comment as it is now, with the finding that was stored of it.
func (c Content) readAs(item *Item) Content {
	c.Key, c.Source, c.Path, c.StartLine, c.Line = item.Key, item.Source, item.Path, item.StartLine, item.Line
	c.Body, c.Severity, c.Notice, c.Stance, c.Fingerprint = item.Body, item.Severity, item.Notice, item.Stance, item.Fingerprint
	return c
}

// holds reports whether the items have every line of a text, whatever its markup.
func holds(text string, items ...*Item) bool {
	var all strings.Builder
	for _, item := range items {
		all.WriteString(wording(item.Body))
	}
	for line := range strings.Lines(text) {
		if own := wording(line); own != "" && !strings.Contains(all.String(), own) {
			return false
		}
	}
	return wording(text) != ""
}

var markup = regexp.MustCompile(`</?(?:a|img|picture|source|sub|br|div|dl|dd|details|summary|blockquote)\b[^<>\n]*>|&nbsp;|!\[[^\[\]\n]*\]\([^()\s]*\)|(?i:\[(?:p[0-3]|critical|high|medium|low)\])`)

// wording is the words and operators of a text, each between spaces.
func wording(text string) string {
	words := strings.FieldsFunc(markup.ReplaceAllString(text, " "), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("<=+!&", r)
	})
	if len(words) == 0 {
		return ""
	}
	return " " + strings.Join(words, " ") + " "
}
