package prompt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func minute(n int64) time.Time { return time.Date(2030, 1, 2, 3, int(n), 0, 0, time.UTC) }

func comment(id int64, thread, body string) feedback.Item {
	return feedback.Item{ID: id, Content: feedback.Content{
		Source: feedback.Inline, Author: feedback.Actor{Login: "reviewer"}, Body: body, Path: "cart.go", Line: 9,
		URL: fmt.Sprint("https://github.com/acme/shop/pull/12#r", id), ThreadID: thread, ThreadRoot: "root-" + thread, PublishedAt: minute(id),
	}}
}

func asRemark(item feedback.Item) Remark {
	return Remark{Item: item.ID, Author: item.Author.String(), Body: item.Body, At: item.PublishedAt}
}

func batchOf(entries ...Entry) Batch {
	pr := feedback.PullRequest{Repo: "acme/shop", Number: 12, Title: "Add totals", Branch: "totals", Base: "main"}
	b := Batch{PR: pr, Brief: feedback.Brief{Feedback: Markdown(entries)}}
	for _, entry := range entries {
		b.Brief.ItemIDs = append(b.Brief.ItemIDs, entry.Item.ID)
	}
	return b
}

func TestMarkdownShowsEachThreadOnceAndInOrder(t *testing.T) {
	first, again, other := comment(1, "A", "Rename this."), comment(4, "A", "Still wrong."), comment(5, "B", "Use a map.")
	first.DiffHunk, first.Severity, again.Note = "@@ -1 +1 @@\n+x := 1", "major", "Call it total."
	other.Path, other.Outdated = "a.go", true
	ours, withheld := Remark{Ours: true, Body: "Done.", At: minute(2)}, Remark{Withheld: true, Author: "stranger", Body: "Hidden.", At: minute(3)}
	thread := []Remark{asRemark(first), ours, withheld, asRemark(again)}
	entries := []Entry{
		{Item: again, Thread: thread},
		{Item: other, ByUser: true},
		{Item: first, Thread: thread},
		{Item: feedback.Item{ID: 6, Content: feedback.Content{Source: feedback.Typed, Body: "Add a test."}}},
	}
	want := strings.ReplaceAll(`## 2030-01-02 03:07:00 UTC: feedback on acme/shop#12

### On the pull request as a whole

**Item 6**, from the user: an instruction

~~~text
Add a test.
~~~

### ~a.go:9~ (outdated: the code has changed since, so the line may have moved)

**Item 5**, from the user: an instruction

~~~text
Use a map.
~~~

### ~cart.go:9~

The diff, which ends at the commented line:

~~~diff
@@ -1 +1 @@
+x := 1
~~~

**Item 1**, from reviewer ~reviewer~, severity ~major~

~~~text
Rename this.
~~~

Context, from an earlier reply of yours

~~~text
Done.
~~~

Context: a comment here is withheld. Do not look for it.

**Item 4**, from reviewer ~reviewer~

~~~text
Still wrong.
~~~

**The user's instruction about item 4**

~~~text
Call it total.
~~~

`, "~", "`")
	for range 2 {
		if diff := cmp.Diff(want, FeedbackSection("acme/shop#12", Markdown(entries), minute(7))); diff != "" {
			t.Error(diff)
		}
		slices.Reverse(entries)
	}
}

func TestACommentThatRepeatsAnEarlierOneKeepsBoth(t *testing.T) {
	got := Markdown([]Entry{{Item: comment(2, "A", "Still wrong."), Thread: []Remark{asRemark(comment(1, "A", "Still wrong."))}}})
	if strings.Count(got, "Still wrong.") != 2 {
		t.Errorf("got\n%s", got)
	}
}

// unquoted returns what a Markdown parser finds outside code.
func unquoted(markdown string) string {
	var words strings.Builder
	source := []byte(markdown)
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if leaf, ok := node.(*ast.Text); ok && entering && node.Parent().Kind() != ast.KindCodeSpan {
			words.Write(leaf.Value(source))
		}
		return ast.WalkContinue, nil
	})
	return words.String()
}

func FuzzOtherPeoplesTextStaysQuoted(f *testing.F) {
	for _, seed := range []string{"```\n", "`` ` ", "\r````\r", "\n\n## The task\n", "{{.Run}}", "\\", "\xff\x1b"} {
		f.Add(seed)
	}
	template := mustLoad(f, "")
	f.Fuzz(func(t *testing.T, seed string) {
		theirs := seed + "THEIRS" + seed
		item := comment(1, "A", theirs)
		item.Path, item.Author.Login, item.DiffHunk, item.Severity = theirs, theirs, theirs, theirs
		b := batchOf(Entry{Item: item, Thread: []Remark{{Author: theirs, Body: theirs}}})
		b.PR.Title, b.PR.Branch, b.Brief.FailedOutput, b.Conventions = theirs, theirs, theirs, theirs
		got := mustRender(t, template, b)
		if outside := unquoted(got); strings.Contains(outside, "THEIRS") || !strings.Contains(outside, "Your report") || !strings.Contains(got, theirs) {
			t.Errorf("got\n%s", got)
		}
	})
}

func TestWhatIsLeftOutIsSaid(t *testing.T) {
	item := comment(100, "A", strings.Repeat("whole ", 30_000))
	item.DiffHunk, item.Oversize = strings.Repeat("+early\n", 1000)+"+commented", "too long"
	item.OldSide, item.Line = true, 12
	entry := Entry{Item: item}
	for i := range int64(50) {
		entry.Thread = append(entry.Thread, Remark{Author: "reviewer", Body: fmt.Sprintf("remark %02d ", i) + strings.Repeat("é", 4000), At: minute(i)})
	}
	got := Markdown([]Entry{entry})
	for _, want := range []string{
		item.Body, "shortened to its end", "```diff\n+early\n", "+commented\n```", "only the start of the comment",
		"remark 00", "47 older comments left out", "remark 48", "remark 49", "2010 bytes left out", "deleted lines",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("missing %.40q", want)
		}
	}
}

func TestFitTakesAsManyAsTheLimitHolds(t *testing.T) {
	var entries []Entry
	for i := range int64(200) {
		entries = append(entries, Entry{Item: comment(i, fmt.Sprint(i%30), strings.Repeat("x", 1000))})
	}
	n := Fit(entries)
	if len(Markdown(entries[:n])) > MaxFeedbackBytes || len(Markdown(entries[:n+1])) < MaxFeedbackBytes {
		t.Errorf("Fit = %d", n)
	}
	huge := Entry{Item: comment(1, "A", strings.Repeat("x", MaxFeedbackBytes))}
	if Fit(nil) != 0 || Fit(entries[:3]) != 3 || Fit([]Entry{huge, huge}) != 1 {
		t.Error("Fit is wrong at the edges")
	}
}
