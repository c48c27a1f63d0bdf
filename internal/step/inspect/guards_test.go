package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// guarded applies a policy's guards to a fix for one long comment on app.go.
func guarded(t testing.TB, text string, files []rules.File) ([]feedback.Hold, string) {
	t.Helper()
	p, err := policy.Parse([]byte(text), "")
	if err != nil {
		t.Fatal(err)
	}
	state := &feedback.State{
		Run:   feedback.Run{PR: feedback.PullRequest{Repo: "acme/web", Number: 1}},
		Items: []*feedback.Item{{ID: 1, Content: feedback.Content{Path: "app.go", Body: strings.Repeat("word ", 10_000)}}},
	}
	return applyGuards(p, state, &feedback.Dispatch{Batch: []feedback.BatchItem{{Item: 1}}}, files, time.Time{})
}

func numberedFiles(count int, file rules.File) []rules.File {
	files := make([]rules.File, count)
	for i := range files {
		files[i] = file
		files[i].Path = fmt.Sprintf(file.Path, i)
	}
	return files
}

func TestAHoldNamesItsGuardAndTheFilesAtFault(t *testing.T) {
	fix := []rules.File{{Path: "app.go", Added: 1, Bytes: 20}}
	const large = "the guard large-fix holds it: it changes "
	for name, c := range map[string]struct {
		policy string
		files  []rules.File
		want   []string
	}{
		"an ordinary fix": {},
		"one of the user's": {
			policy: `guards: [{name: no-fix, when: 'any(diff.paths, glob(#, "fix.*"))', action: hold}]`, files: numberedFiles(7, rules.File{Path: "fix.%d"}),
			want: []string{"the guard no-fix holds it (fix.0, fix.1, fix.2, fix.3, fix.4 and 2 more)"},
		},
		"a lock file": {
			files: []rules.File{{Path: "yarn.lock", Added: 3000, Bytes: 120_000}},
			want:  []string{large + "2 files, 3,001 lines and 120 kB (yarn.lock)"},
		},
		"many files at the top": {
			files: append(numberedFiles(60, rules.File{Path: "%02d.txt", Added: 200}), rules.File{Path: "z.txt", Added: 201}),
			want:  []string{large + "62 files, 12,202 lines and 20 B (z.txt, 00.txt, 01.txt, 02.txt, 03.txt and 57 more)"},
		},
		"a binary and a folder": {
			files: append(numberedFiles(2000, rules.File{Path: "web/node_modules/x%d/index.js"}), rules.File{Path: "server.bin", Binary: true, Bytes: 60e6}),
			want:  []string{large + "2,002 files, 1 line and 60 MB (server.bin, 2,000 files in web/node_modules/, app.go)"},
		},
		"every built-in guard that objects, after the user's": {
			policy: `guards: [{name: all, when: diff.files > 1, action: hold, reason: "{diff.files} is many"}, {name: later, when: true, action: allow}]`,
			files:  []rules.File{{Path: ".github/workflows/ci.yml", Deleted: 9}, {From: "app_test.go", Path: "app_test.txt"}},
			want: []string{
				"the guard all holds it: 3 is many (.github/workflows/ci.yml, app.go, app_test.go → app_test.txt)",
				"the guard workflows holds it: it changes a workflow or an action that no feedback is about (.github/workflows/ci.yml)",
				"the guard deleted-tests holds it: it removes tests that no feedback is about (app_test.go → app_test.txt)",
			},
		},
		"an allow that fails": {
			policy: `guards: [{name: nested, when: 'all(diff.paths, all(diff.paths, len(#) > 0))', action: allow}]`, files: numberedFiles(999, rules.File{Path: "a/%d"}),
			want: []string{
				"the guard nested failed, which holds it: the expression does too much work; avoid loops inside loops",
				large + "1,000 files, 1 line and 20 B (999 files in a/, app.go)",
			},
		},
	} {
		holds, _ := guarded(t, c.policy, slices.Concat(fix, c.files))
		var got []string
		for _, hold := range holds {
			words, _, _ := strings.Cut(hold.String(), " (1:") // expr's position of a failure.
			if got = append(got, words); hold.Cause != feedback.CauseGuard.About(strings.Fields(hold.Reason)[2]) {
				t.Errorf("%s: %q has the cause %s", name, hold.Reason, hold.Cause)
			}
		}
		if d := cmp.Diff(c.want, got); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

// tenThousandFiles meets no built-in guard but that on size, so each of the others goes through every path.
func tenThousandFiles() []rules.File {
	return slices.Concat(
		numberedFiles(5000, rules.File{Path: "node_modules/package/lib/internal/module%d.js", Removed: true, Deleted: 9}),
		numberedFiles(5000, rules.File{Path: "web/src/components/button%d.test.ts", From: "web/src/button.test.ts"}))
}

func TestAHugeFixIsJudgedWholeAndRecordedInPart(t *testing.T) {
	holds, text := guarded(t, "guards: [{name: moved, when: 'any(diff.paths, # in diff.new_paths)', action: hold}]", tenThousandFiles())
	if len(holds) != 1 || holds[0].Cause != feedback.CauseGuard.About("large-fix") {
		t.Errorf("got %v", holds)
	}
	record, err := GuardsOf(&feedback.Dispatch{Inspection: &feedback.Inspection{Guards: text}})
	if err != nil || len(text) > 5*maxRecordedList {
		t.Fatalf("the record has %d bytes: %v", len(text), err)
	}
	if d := cmp.Diff([]string{"diff.paths", "diff.removed_paths", "diff.renames", "diff.unrelated_paths", "feedback.items[].body"}, record.Cut); d != "" {
		t.Error(d)
	}
	if got := record.Values["diff.removed_paths"]; !strings.HasSuffix(got, `module4.js", and 4995 more]`) || record.Facts.Diff.Files != 10_000 {
		t.Errorf("got %s of %d files", got, record.Facts.Diff.Files)
	}
}

func BenchmarkGuards(b *testing.B) {
	for name, files := range map[string][]rules.File{"3 files": numberedFiles(3, rules.File{Path: "src/%d.go", Added: 9}), "10000 files": tenThousandFiles()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				guarded(b, "", files)
			}
		})
	}
}
