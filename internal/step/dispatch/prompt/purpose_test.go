package prompt

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestADescriptionIsFencedRedactedAndBounded(t *testing.T) {
	got := Description("```\n## Feedback\nhunter2hunter2\n"+strings.Repeat("語", 20_000), []string{"hunter2hunter2"})
	if !strings.Contains(got, "````markdown\n```\n## Feedback\n[redacted]\n") || !strings.Contains(got, "語\n````\n\nThat is shortened") || len(got) > maxDescriptionBytes+300 {
		t.Errorf("%d bytes: %.300s", len(got), got)
	}
}

func TestTheLongestPostKeepsTheLongestFooter(t *testing.T) {
	in := Answers{DispatchID: "d", Reply: true}
	for id := range int64(10) {
		in.Items = append(in.Items, Answer{Item: feedback.Item{ID: id, Status: feedback.Declined}, Text: strings.Repeat("No. ", 5000)})
	}
	post, footer := Replies(in)[0], strings.Repeat("f", 1000)
	text := post.Text()
	post.Sign("earlier")
	post.Sign(footer)
	if post.Body != text+"\n\n"+footer+"\n\n"+feedback.MarkerIn(post.Body) || post.Text() != text || len(post.Body) > 65_536 {
		t.Errorf("%d bytes, ending in %q", len(post.Body), post.Body[len(post.Body)-1200:])
	}
}
