package findings

import (
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

type fixture struct {
	name    string
	comment Comment
	want    []expected
}

// expected is a finding as a fixture states it. The key "*" stands for any but the empty one.
type expected struct {
	Key, Place, Severity, Notice, Body string
	Summary, Drifted                   bool
}

var attribute = regexp.MustCompile(`(\w+)=(?:"([^"]*)"|(\S+))`)

func fixtures(t testing.TB) []fixture {
	paths, err := filepath.Glob("testdata/*/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	var all []fixture
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		head := map[string]string{}
		for line := range strings.Lines(string(archive.Comment)) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			head[name] = value
		}
		f := fixture{name: strings.TrimPrefix(path, "testdata/"), comment: Comment{
			Bot: filepath.Base(filepath.Dir(path)), Source: feedback.Source(head["source"]),
			Body: string(archive.Files[0].Data), IsReply: head["reply"] == "true", HasInline: head["inline"] == "true",
		}}
		for _, file := range archive.Files[1:] {
			a := map[string]string{}
			for _, match := range attribute.FindAllStringSubmatch(file.Name, -1) {
				a[match[1]] = match[2] + match[3]
			}
			f.want = append(f.want, expected{
				a["key"], a["place"], a["severity"], a["notice"], strings.TrimSpace(string(file.Data)), a["summary"] == "true", a["drifted"] == "true",
			})
		}
		all = append(all, f)
	}
	return all
}

func (f fixture) check(t *testing.T, found []Finding) {
	t.Helper()
	var got []expected
	for i, one := range found {
		where := feedback.Content{Path: one.Path, StartLine: one.StartLine, Line: one.Line}.Place()
		e := expected{one.Key, where, one.Severity, one.Notice, strings.ReplaceAll(one.Body, "\r", ""), one.Summary, one.Drifted}
		if e.Key != "" && i < len(f.want) && f.want[i].Key == "*" {
			e.Key = "*"
		}
		if e.Notice != "" {
			e.Body = ""
		}
		got = append(got, e)
	}
	if diff := cmp.Diff(f.want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestFixtures(t *testing.T) {
	for _, f := range fixtures(t) {
		t.Run(f.name, func(t *testing.T) {
			found := Read(f.comment)
			f.check(t, found)
			checkInvariants(t, f.comment, found)

			f.comment.Body = "\ufeff" + strings.ReplaceAll(f.comment.Body, "\n", "\r\n")
			windows := Read(f.comment)
			f.check(t, windows)
			if diff := cmp.Diff(identities(found), identities(windows)); diff != "" {
				t.Errorf("CRLF changed a key or a revision:\n%s", diff)
			}
		})
	}
}

func identities(found []Finding) map[string]string {
	revisions := map[string]string{}
	for _, f := range found {
		revisions[f.Key] = feedback.RevisionOf(f.Body)
	}
	return revisions
}

func TestEveryBotHasFixtures(t *testing.T) {
	covered := map[*bot]bool{}
	for _, f := range fixtures(t) {
		covered[bots[f.comment.Bot]] = true
	}
	for login, b := range bots {
		if !covered[b] {
			t.Errorf("testdata/%s is missing", login)
		}
	}
}

func TestPeopleAndUnknownBotsAreReadAsWritten(t *testing.T) {
	for _, f := range fixtures(t) {
		for _, f.comment.Bot = range []string{"", "some-linter"} {
			if diff := cmp.Diff([]Finding{{Body: strings.TrimSpace(f.comment.Body)}}, Read(f.comment)); diff != "" {
				t.Errorf("%s from %q:\n%s", f.name, f.comment.Bot, diff)
			}
		}
	}
}

func TestAnUnknownSectionIsNeverLost(t *testing.T) {
	const point = "The cache outlives its owner."
	for _, f := range fixtures(t) {
		for i, body := range []string{
			point + "\n\n" + f.comment.Body,
			f.comment.Body + "\n\n## Lifetimes\n\n" + point,
			f.comment.Body + "\n\n<details><summary>Lifetimes</summary>\n\n" + point + "\n</details>",
		} {
			c := f.comment
			c.Body = body
			// A closing mark is the bot's own verdict on all that comes before it.
			kept := i == 0 && (strings.Contains(body, "<review_comment_") || f.want[0].Notice == noticeRetraction)
			for _, one := range Read(c) {
				kept = kept || one.Notice == "" && strings.Contains(one.Body, point)
			}
			if !kept {
				t.Errorf("%s lost addition %d", f.name, i)
			}
		}
	}
}

func TestBoilerplateInAFenceIsKept(t *testing.T) {
	for _, f := range fixtures(t) {
		f.comment.Body = "This is misread:\n\n~~~~~~\n" + f.comment.Body + "~~~~~~"
		if diff := cmp.Diff(map[string]string{"": feedback.RevisionOf(f.comment.Body)}, identities(Read(f.comment))); diff != "" {
			t.Errorf("%s:\n%s", f.name, diff)
		}
	}
}

func checkInvariants(t *testing.T, c Comment, found []Finding) {
	t.Helper()
	if (len(found) == 0) != (trim(c.Body) == "") || len(found) > maxFindings {
		t.Fatalf("%d findings", len(found))
	}
	if c.Source == feedback.Inline && (len(found) > 1 || len(found) == 1 && found[0].Key != "") {
		t.Fatalf("an inline comment was split: %+v", found)
	}
	keys := map[string]bool{}
	for _, f := range found {
		if keys[f.Key] || strings.TrimSpace(f.Body) == "" || f.StartLine > f.Line {
			t.Fatalf("repeated key, blank body or backward lines: %+v", f)
		}
		keys[f.Key] = true
	}
}

func FuzzRead(f *testing.F) {
	sources := []feedback.Source{feedback.Inline, feedback.Review, feedback.Conversation}
	for i, fixture := range fixtures(f) {
		f.Add(fixture.comment.Bot, fixture.comment.Body, uint8(i))
	}
	f.Fuzz(func(t *testing.T, login, body string, flags uint8) {
		for _, source := range sources {
			c := Comment{Bot: login, Source: source, Body: body, IsReply: flags&1 != 0, HasInline: flags&2 != 0}
			checkInvariants(t, c, Read(c))
		}
		Fingerprint(strconv.Itoa(int(flags)), body)
		InDescription("<!-- greptile_comment -->\n" + body)

		var doc document
		var all strings.Builder
		for _, b := range doc.split(body, 0) {
			all.WriteString(b.raw)
		}
		if !doc.tooDeep && strings.Join(strings.Fields(all.String()), "") != strings.Join(strings.Fields(body), "") {
			t.Fatalf("the blocks hold %q", all.String())
		}
	})
}

// Whole lines of several fixtures reach broken structures that a byte fuzzer seldom finds.
func TestSplicedFixtures(t *testing.T) {
	all := fixtures(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 600 {
		c := all[random.IntN(len(all))].comment
		lines := strings.SplitAfter(c.Body, "\n")
		for range 3 {
			other := strings.SplitAfter(all[random.IntN(len(all))].comment.Body, "\n")
			at, from := random.IntN(len(lines)), random.IntN(len(other))
			lines = slices.Replace(lines, at, at+random.IntN(2), other[from:min(from+1+random.IntN(3), len(other))]...)
		}
		c.Body = strings.Join(lines, "")
		checkInvariants(t, c, Read(c))
	}
}
