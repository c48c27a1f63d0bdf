package findings

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestAcknowledgements(t *testing.T) {
	for want, bodies := range map[string][]string{
		noticeAcknowledgement: {
			"LGTM", "lgtm!", "**Done.**", "Thanks!", "👍", "👍🏽", "+1", ":+1:", "Fixed in abc1234", "FIXED in `abc1234`.",
			"LGTM, thanks @me 🎉", "Looks good to me\r\n", "Done in https://example.test/acme/app/commit/abc1234",
		},
		"": {
			"LGTM, but rename x", "Done?", "Not done", "👎", "-1", "LGTM 👎", "~~Done~~", "Done :(", "...", "@me", "Yes", "Fix",
			"Fixed in main", "This reads much better than the old loop did.", "> Done", "Thanks, 请改名", "Almost done", "+10",
			"`ok`", "```suggestion\ndone\n```",
		},
	} {
		for _, body := range bodies {
			for _, login := range []string{"", "some-linter", "coderabbitai"} {
				if got := Read(Comment{Bot: login, Source: feedback.Inline, Body: body}); got[0].Notice != want {
					t.Errorf("%q from %q: notice %q, want %q", body, login, got[0].Notice, want)
				}
			}
		}
	}
}

func TestABotsThanks(t *testing.T) {
	for body, want := range map[string]bool{
		"@me Thank you for the explanation. You're right, and I'll withdraw this comment.": true,
		"Confirmed — the new guard looks correct. ✅":                                       true,
		"My finding was wrong: the lock is held by the caller.":                            true,
		"My finding was wrong, but the lock is held too long.":                             false,
		"My finding was wrong. The real problem is the lock.":                              false,
		"Thanks! Could you add a test?":                                                    false,
		"Thanks for the fix, add a test.":                                                  false,
		"Thanks for the fix and add a test.":                                               false,
		"Thanks for the fix but it leaks":                                                  false,
		"Thanks. This only addresses the issue.":                                           false,
		"Thanks. Make sure that the total is correct.":                                     false,
		"Thanks. Check that the total is correct.":                                         false,
		"Thanks!\n```suggestion\n```":                                                      false,
	} {
		got := Read(Comment{Bot: "coderabbitai", Source: feedback.Inline, Body: body, IsReply: true})
		if (got[0].Notice != "") != want {
			t.Errorf("%q: notice %q", body, got[0].Notice)
		}
	}
}

func TestABareCommandToABotIsNoWork(t *testing.T) {
	for body, want := range map[string]bool{
		"@codex review": true, "@CodeRabbitAI full review": true, "/gemini review": true, "bugbot run": true, "@greptileai\r\n@cursor review": true,
		"@codex review, and rename x": false, "@codex review\nRename x.": false, "@someone review": false, "cursor": false, "Review": false,
	} {
		got := Read(Comment{Source: feedback.Conversation, Body: body})[0]
		if (got.Notice == noticeCommand && got.Stance == feedback.Order) != want {
			t.Errorf("%q: %+v", body, got)
		}
	}
}

func TestAFindingOfOnlyHiddenPlacesIsKept(t *testing.T) {
	body := "<!-- LOCATIONS START\na.go#L1-L2\nb.go#L3-L4\nLOCATIONS END -->"
	if got := Read(Comment{Bot: "cursor", Source: feedback.Inline, Body: body}); got[0].Notice != "" || !strings.Contains(got[0].Body, "b.go") {
		t.Errorf("got %+v", got)
	}
}

func TestATableOfFilesIsKeptIfItRatesThemOrNamesLines(t *testing.T) {
	for head, kept := range map[string]bool{
		"| File | Description | Severity |": true, "| File | Summary | Lines |": true, "| File | Description | Status |": false,
	} {
		got := Read(Comment{Bot: "coderabbitai", Source: feedback.Review, Body: head + "\n|-|-|-|\n| a.go | The lock is never released | 1 |"})
		if (got[0].Notice == "") != kept {
			t.Errorf("%q: notice %q", head, got[0].Notice)
		}
	}
}

func TestAPersonsNit(t *testing.T) {
	for body, want := range map[string]string{
		"nit: a space": nit, "Nit: a space": nit, "**nit:** a space": nit, "[nit] a space": nit, "nitpick (non-blocking): x": nit,
		"nitrogen: wrong unit": "", "Not a nit: it crashes": "",
	} {
		if diff := cmp.Diff([]Finding{{Body: body, Severity: want}}, Read(Comment{Body: body})); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBlankTextHasNoFindings(t *testing.T) {
	if got := Read(Comment{Bot: "cursor", Body: "\ufeff \r\n"}); got != nil {
		t.Errorf("got %+v", got)
	}
}

func nitpicks(entries ...string) Comment {
	return Comment{Bot: "coderabbitai", Source: feedback.Review, Body: fmt.Sprintf(
		"<details>\n<summary>🧹 Nitpick comments (%d)</summary><blockquote>\n\n<details>\n<summary>a.go (%[1]d)</summary><blockquote>\n\n%s\n\n</blockquote></details>\n\n</blockquote></details>",
		len(entries), strings.Join(entries, "\n\n---\n\n"))}
}

func manyNitpicks(n int) Comment {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf("`%d`: **Rename v%[1]d.**\n\n%s", i+1, strings.Repeat("It says too little. ", 30000/n/20+1))
	}
	return nitpicks(entries...)
}

func TestKeysSurviveEdits(t *testing.T) {
	before := Read(nitpicks("`1`: **Rename x.**\n\nToo short.", "`5`: **Drop y.**", "`9`: **Old title.**\n\n<!-- cr-comment:v1:c3 -->"))
	after := Read(nitpicks(
		"`2`: **Something new.**",
		"`30`: **New title.**\n\n<!-- cr-comment:v1:c3 -->",
		"`11-12`: **Rename `X`**\n\nFar too short.",
		"`15`: _🟡 Minor_\n\n**Drop y.**\n\n✅ Addressed in commit 1a2b3c4",
	))
	if before[0].Key != after[2].Key || before[1].Key != after[3].Key || before[2].Key != after[1].Key {
		t.Errorf("keys moved:\n%+v\n%+v", before, after)
	}
	if before[1].Body != after[3].Body {
		t.Errorf("a cosmetic edit made %q of %q", after[3].Body, before[1].Body)
	}
}

func TestNamesakesKeepTheirKeysWhenReordered(t *testing.T) {
	a, b := "`1`: **Check the error.**\n\nOf Open.", "`2`: **Check the error.**\n\nOf Close."
	first, second := identities(Read(nitpicks(a, b, b))), identities(Read(nitpicks(b, a, b)))
	if len(first) != 3 || !cmp.Equal(first, second) {
		t.Errorf("%v, then %v", first, second)
	}
}

func TestLimits(t *testing.T) {
	if got := Read(manyNitpicks(maxFindings)); len(got) != maxFindings {
		t.Errorf("%d findings at the limit", len(got))
	}
	for name, body := range map[string]string{
		"findings": manyNitpicks(maxFindings + 1).Body,
		"details":  nitpicks("`1`: **Deep.**\n" + strings.Repeat("<details>\n", maxNesting) + strings.Repeat("</details>\n", maxNesting)).Body,
		"quotes":   nitpicks("`1`: **Deep.**\n" + strings.Repeat(">", maxNesting+1)).Body,
		"lists":    nitpicks("`1`: **Deep.**\n" + strings.Repeat("- ", maxNesting+1) + "x").Body,
	} {
		if got := Read(Comment{Bot: "coderabbitai", Source: feedback.Review, Body: body}); !cmp.Equal(got, []Finding{{Body: body}}) {
			t.Errorf("past the limit on %s the body did not stay whole", name)
		}
	}
	if largest := strings.Repeat("𝄞", 65536); Read(Comment{Body: largest})[0].Body != largest {
		t.Error("the largest text that GitHub allows was cut")
	}
	huge := strings.Repeat("語", maxBody)
	got := Read(Comment{Body: huge})[0]
	if !strings.Contains(got.Oversize, "512 KiB") || len(got.Body) > keptStart || !utf8.ValidString(got.Body) || !strings.HasPrefix(huge, got.Body) {
		t.Errorf("oversize %q with %d bytes", got.Oversize, len(got.Body))
	}
}

func TestInDescription(t *testing.T) {
	const (
		section = "<!-- greptile_failed_comments -->\n<details><summary><h3>Comments Outside Diff (1)</h3></summary>\n\n" +
			"1. `a.go`, line 3\n\n   **Close it**\n\n</details>\n<!-- /greptile_failed_comments -->\n"
		start = "<!-- greptile_comment -->\n<h3>Greptile Summary</h3>\n\nAdds a loader.\n\n"
		end   = "<!-- /greptile_comment -->\n"
	)
	one := []Finding{{Key: Fingerprint("a.go", "Close it"), Path: "a.go", Line: 3, Body: "**Close it**", Summary: true}}
	for name, c := range map[string]struct {
		body string
		want []Finding
	}{
		"between the author's text":  {"Mine.\n\n" + start + section + end + "\nMine too.", one},
		"without the outer markers":  {"Mine.\n\n" + section + "Mine too.", one},
		"after an unclosed details":  {"<details>\n\n" + start + section + end, one},
		"no summary":                 {"Mine.", nil},
		"a summary without findings": {"Mine.\n\n" + start + end + "Mine too.", nil},
		"shown as code":              {"```\n" + start + section + end + "```", nil},
		"an unknown section":         {start + "## Risks\nLeaks.\n" + end, []Finding{{Key: "summary", Body: "## Risks\nLeaks.", Summary: true}}},
	} {
		if diff := cmp.Diff(c.want, InDescription(c.body)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestFingerprint(t *testing.T) {
	const original = "**Close the file.**\n\nThe return on line 12 leaks it, as in load.go:40."
	for _, again := range []string{
		"**close the FILE**\r\n\r\nThe return on lines 30-31 _leaks_ it, as in `load.go:77`.",
		"_⚠️ Potential issue_ | _🟠 Major_\n\n" + original + "\n\nAlso applies to: 5-6, 9-9",
		"`3-4`: " + original + "\n<!-- id: 7 -->",
		"![high](https://example.test/high.svg)\n" + original,
		`<a href="#"><img alt="P1" src="p1.svg"></a> ` + original,
		"### Close the file\n\n**Low Severity**\n\nThe return on line 1 leaks it, as in load.go:2.",
	} {
		if Fingerprint("a.go", original) != Fingerprint("a.go", again) {
			t.Errorf("%q is taken for another finding", again)
		}
	}
	if Fingerprint("a.go", original) == Fingerprint("b.go", original) {
		t.Error("the file does not count")
	}
	for _, pair := range [][2]string{
		{"**Check the error.** Of Open.", "**Check the error.** Of Close."},
		{"Wait 30 seconds.", "Wait 60 seconds."},
		{"Use `a < b`.", "Use `a > b`."},
		{"Test `ok`.", "Test `!ok`."},
		{"Use `List<String>`.", "Use `List<Long>`."},
		{"Wrap it in `<div>`.", "Wrap it in `<p>`."},
		{"```suggestion\nf(a)[b]\n```", "```suggestion\nf(a[b])\n```"},
		{"👎", "😕"},
	} {
		if Fingerprint("a.go", pair[0]) == Fingerprint("a.go", pair[1]) {
			t.Errorf("%q and %q are taken for the same", pair[0], pair[1])
		}
	}
}

func BenchmarkPerson(b *testing.B) {
	c := Comment{Source: feedback.Inline, Body: "Please rename this to count, since it is no longer an index."}
	for b.Loop() {
		Read(c)
	}
}

func BenchmarkReview(b *testing.B) {
	c := manyNitpicks(37)
	b.SetBytes(int64(len(c.Body)))
	for b.Loop() {
		Read(c)
	}
}

// BenchmarkRepetition shows whether time stays linear: the two sizes should run at the same MB/s.
func BenchmarkRepetition(b *testing.B) {
	for _, unit := range []string{
		"<!--\n", "<!---->", "[a](", "`", "<a ", "<details>", "<details></details>\n", "- a\n\n", "- a\n  - b\n", "> a\n", "a\n", "# a\n",
		"![p1](x)", "**a:1**\n", "**a comments (1)**\n\n", "### Suppressed comments\n", "Additional comments\n\n", "thanks, ", "<b>\n\n",
		"Useful? React with\n", "<!-- greptile_comment -->", "> a comments 1\n\n", "<picture>", "<dl>", "`a:1`\n\n", "<!-- tips_start --><!-- tips_end -->", "Nit (1 vote): a ",
	} {
		for _, size := range []int{32 << 10, 256 << 10} {
			body := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					for login := range bots {
						Read(Comment{Bot: login, Source: feedback.Review, Body: body})
					}
					InDescription(body)
					Fingerprint("", body)
				}
			})
		}
	}
}
