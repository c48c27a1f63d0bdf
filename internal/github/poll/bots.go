package poll

import "github.com/reviewloop/reviewloop/internal/feedback"

func (b *builder) noteDrift(item feedback.Content) {
	if b.drifted == nil {
		b.drifted = map[string]string{}
	}
	b.drifted[item.Author.Login] = item.URL
}

// keepFirstMentions makes feedback of what a bot calls a duplicate, where no earlier comment of its has a finding on that file.
func (b *builder) keepFirstMentions() {
	type subject struct{ bot, path string }
	first := map[subject]string{}
	for i := range b.items {
		item := &b.items[i]
		about := subject{item.Author.Login, item.Path}
		if !item.Author.Bot || item.Notice != "" && item.Stance != feedback.Repeats {
			continue
		}
		if first[about] == "" {
			first[about] = item.SourceID
		}
		if first[about] == item.SourceID {
			item.Notice = ""
		}
	}
}
