package prompt

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

func answer(id int64, thread string, status feedback.Status, text string) Answer {
	item := comment(id, thread, "The reviewer's words.")
	if item.Status = status; status == feedback.Addressed {
		item.Commit = commit
	}
	if thread == "" {
		item.Source, item.Path = feedback.Review, ""
	}
	return Answer{Item: item, Text: text}
}

func answers(items ...Answer) Answers {
	changes := &feedback.Inspection{}
	for _, answer := range items {
		changes.Touched = append(changes.Touched, answer.Item.ID)
	}
	return Answers{DispatchID: "d/1", Viewer: "me", Items: items, Changes: changes, Reported: true, Reply: true, Resolve: "all", Secrets: []string{"dummy-secret"}}
}

func TestAThreadStaysOpenWhenTheFixIsInOtherFiles(t *testing.T) {
	in := answers(answer(1, "A", feedback.Addressed, "Done."), answer(2, "B", feedback.Addressed, "Done."))
	in.Changes = &feedback.Inspection{Touched: []int64{2}, Paths: []string{"NOTES.md", "@team"}, Files: 4}
	writes := Replies(in)
	if kinds(writes) != "reply reply resolve" || writes[2].ThreadID != "B" || strings.Contains(writes[1].Body, "NOTES") {
		t.Fatalf("got %+v", writes)
	}
	if want := "The change is in `NOTES.md`, `@"; !strings.Contains(writes[0].Body, want) || !strings.Contains(writes[0].Body, "and 2 more, and not in this file.") {
		t.Errorf("the reply is %q", writes[0].Body)
	}
	if in.Changes = nil; kinds(Replies(in)) != "reply reply" {
		t.Errorf("a fix that was never inspected resolved a thread")
	}
}

func kinds(writes []feedback.Write) string {
	var words []string
	for _, write := range writes {
		words = append(words, string(write.Kind))
	}
	return strings.Join(words, " ")
}

func TestRepliesAreOnePerThreadAndOneForTheRest(t *testing.T) {
	typed := answer(6, "", feedback.Addressed, "Private.")
	typed.Item.Source = feedback.Typed
	in := answers(
		answer(1, "A", feedback.Addressed, "Renamed with dummy-secret, @reviewer and @stranger."),
		answer(2, "B", feedback.Answered, "```\nopen"), answer(3, "B", feedback.Declined, "It is needed."),
		answer(4, "C", feedback.Answered, " \n"), answer(5, "", feedback.Addressed, ""), typed,
	)
	writes := Replies(in)
	if kinds(writes) != "reply resolve reply comment" || writes[0].ThreadRoot != "root-A" || writes[1].ThreadID != "A" {
		t.Fatalf("got %+v", writes)
	}
	const link = "by reviewer](https://github.com/acme/shop/pull/12#r"
	markers := map[string]bool{"": true}
	for i, want := range map[int]string{
		0: "Addressed in " + commit + ".\n\nRenamed with [redacted], @reviewer and @\u200bstranger.",
		2: "**On [the comment " + link + "2):**\n\n```\nopen\n```\n\n**On [the comment " + link + "3):** Not changed.\n\nIt is needed.",
		3: "**On [the review " + link + "5):** Addressed in " + commit + ".",
	} {
		write := writes[i]
		if write.Body != want+"\n\n"+write.Marker || feedback.MarkerIn(write.Body) != write.Marker || markers[write.Marker] {
			t.Errorf("write %d is %q", i, write.Body)
		}
		markers[write.Marker] = true
	}
	slices.Reverse(in.Items)
	if diff := cmp.Diff(writes, Replies(in)); diff != "" {
		t.Error(diff)
	}
	if in.DispatchID = "d/2"; markers[Replies(in)[0].Marker] {
		t.Error("two dispatches share a marker")
	}
}

func TestWhenAThreadIsResolved(t *testing.T) {
	bot := feedback.Actor{Login: "linter", Bot: true}
	for name, c := range map[string]struct {
		change func(*Answers)
		want   string
	}{
		"a bot's thread":         {func(*Answers) {}, "reply resolve"},
		"replies are off":        {func(in *Answers) { in.Reply = false }, "resolve"},
		"never":                  {func(in *Answers) { in.Resolve = "never" }, "reply"},
		"no report":              {func(in *Answers) { in.Reported = false }, "reply"},
		"other feedback is open": {func(in *Answers) { in.StillOpen = map[string]bool{"A": true} }, "reply"},
		"an unknown opener":      {func(in *Answers) { in.Opener = nil }, "reply"},
		"a person began it":      {func(in *Answers) { in.Opener["A"] = feedback.Actor{Login: "reviewer"} }, "reply"},
		"a person joined it":     {func(in *Answers) { in.Items = append(in.Items, answer(2, "A", feedback.Addressed, "")) }, "reply"},
		"one item only answered": {func(in *Answers) {
			in.Resolve, in.Items = "all", append(in.Items, answer(2, "A", feedback.Answered, ""))
		}, "reply"},
		"no commit": {func(in *Answers) { in.Items[0].Item.Commit = "" }, ""},
		"held":      {func(in *Answers) { in.Items[0].Item.Status = feedback.Held }, ""},
	} {
		in := answers(answer(1, "A", feedback.Addressed, "Done."))
		in.Resolve, in.Items[0].Item.Author, in.Opener = "bots", bot, map[string]feedback.Actor{"A": bot}
		c.change(&in)
		if got := kinds(Replies(in)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRerequestAsksOnlyPeopleWhoseItemsWereAddressed(t *testing.T) {
	in := answers(answer(9, "", feedback.Declined, "No."))
	in.Reply, in.Rerequest, in.PR.Author.Login = false, true, "author"
	for i, author := range []feedback.Actor{{Login: "lead"}, {Login: "Lead"}, {Login: "ME"}, {Login: "author"}, {}, {Login: "linter", Bot: true}} {
		in.Items = append(in.Items, answer(int64(i), "", feedback.Addressed, ""))
		in.Items[i+1].Item.Author = author
	}
	if diff := cmp.Diff([]feedback.Write{{Kind: feedback.WriteRerequest, Reviewers: []string{"lead"}, Commit: commit}}, Replies(in)); diff != "" {
		t.Error(diff)
	}
}

func TestAHugeAnswerFitsOneComment(t *testing.T) {
	for _, c := range []struct {
		items, words int
		want         string
	}{{8, 4000, "#r8)"}, {1000, 10, "more, which do not fit"}} {
		in := answers(answer(0, "", feedback.Answered, "Short and whole."))
		for i := range c.items {
			in.Items = append(in.Items, answer(int64(i+1), "", feedback.Addressed, strings.Repeat("word ", c.words)))
		}
		write := Replies(in)[0]
		if len(write.Body) > 65_536 || feedback.MarkerIn(write.Body) != write.Marker || !strings.Contains(write.Body, c.want) {
			t.Errorf("%d items: %d bytes", c.items, len(write.Body))
		}
		if c.items < 100 && !strings.Contains(write.Body, "Short and whole.") {
			t.Error("a short answer paid for the long ones")
		}
	}
}

func TestCommitMessage(t *testing.T) {
	for want, paths := range map[string][]string{
		"Address review feedback on a.go\n\nMade in response to 2 comments.\n":                                    {"a.go", "a.go"},
		"Address review feedback\n\nMade in response to 1 comment.\n":                                             {""},
		"Address review feedback\n\nMade in response to 3 comments:\n\n- 1 on a.go\n- 1 on b.go\n- 1 elsewhere\n": {"b.go", "", "a.go"},
		"Address review feedback\n\nMade in response to 4 comments.\n":                                            {"fixes #1", "@acme/team", "[skip ci]", "GH-1"},
	} {
		var items []feedback.Item
		for i, path := range paths {
			items = append(items, comment(int64(i), fmt.Sprint(i), "Closes #1, @stranger"))
			items[i].Path = path
		}
		if got := CommitMessage(items); got != want {
			t.Errorf("%q: got %q", paths, got)
		}
	}
}
