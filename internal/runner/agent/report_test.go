package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

const goodReport = `{"items":[{"id":7,"outcome":"fixed","reply":"Done."}]}`

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || len(err.Error()) > 400 {
		t.Errorf("got %.500v, want a short error with %q", err, part)
	}
}

func TestOrdinaryReportsJustWork(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(goodReport)
	want := &feedback.Report{Items: []feedback.Claim{{ID: 7, Outcome: feedback.ClaimFixed, Reply: "Done."}}}
	for _, text := range []string{
		goodReport, "\ufeff" + goodReport + "\r\n", utf16,
		`{"Items":[{"ID":"7","OUTCOME":" Fixed","reply":"Done.","extra":1}],"summary":"x"}`,
	} {
		got, err := parseReport([]byte(text), []int64{7, 8})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
	if got, err := parseReport([]byte(`{"items":[]}`), []int64{7}); err != nil || got == nil {
		t.Errorf("an empty report is still a report: %v, %v", got, err)
	}
}

func TestBadReportsAreRefused(t *testing.T) {
	for text, reason := range map[string]string{
		``:                                "malformed",
		`[]`:                              "malformed",
		goodReport + goodReport:           "malformed",
		strings.Repeat("[", 100_000):      "malformed",
		`null`:                            `no "items"`,
		`{}`:                              `no "items"`,
		`{"items":[null]}`:                "not in its batch",
		`{"items":[{"id":7.5}]}`:          "not in its batch",
		`{"items":[{"id":9}]}`:            `item "9"`,
		`{"items":[{"id":7}]}`:            `the outcome ""`,
		strings.Repeat(" ", 1<<20) + `{}`: "larger than 1 MiB",
		`{"items":[{"id":7,"outcome":"` + strings.Repeat("x", 9999) + `"}]}`:   "use fixed, answered",
		`{"items":[{"id":7,"outcome":"fixed"},{"id":7,"outcome":"declined"}]}`: "item 7 twice",
	} {
		_, err := parseReport([]byte(text), []int64{7})
		wantError(t, err, reason)
	}
}

func TestOnlyARegularFileIsAReport(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, err := range []error{
		os.WriteFile(at("file"), []byte(goodReport), 0o600), os.WriteFile(at("huge"), nil, 0o600), os.Truncate(at("huge"), 1<<32),
		os.Symlink(at("file"), at("link")), os.Symlink(at("absent"), at("dangling")), syscall.Mkfifo(at("fifo"), 0o600), os.Mkdir(at("dir"), 0o700),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"link", "dangling", "fifo", "dir"} {
		_, err := readReport(at(name), []int64{7})
		wantError(t, err, "not a regular file")
	}
	_, err := readReport(at("huge"), nil)
	wantError(t, err, "larger than")
	if report, err := readReport(at("absent"), nil); report != nil || err != nil {
		t.Error(report, err)
	}
}

func FuzzParseReport(f *testing.F) {
	f.Add([]byte(goodReport))
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := parseReport(data, []int64{7})
		if err != nil {
			return
		}
		if len(report.Items) > 1 || len(report.Items) == 1 && (report.Items[0].ID != 7 || !slices.Contains(outcomes, report.Items[0].Outcome)) {
			t.Errorf("accepted %+v", report)
		}
	})
}
