package poll

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestExcerpt(t *testing.T) {
	noise := strings.Repeat("2026-03-02T09:00:00.0000000Z ok  \tpackage\n", 2000)
	for name, c := range map[string]struct {
		log        string
		has, lacks []string
	}{
		"a failure long before the end": {
			noise + "--- FAIL: TestTotal\n    got 3, want 4\n" + noise + "last words\n##[error]exit code 1\nPost job cleanup.\ncleaning\n",
			[]string{"--- FAIL: TestTotal\n    got 3, want 4", "last words\n##[error]exit code 1", gap}, []string{"cleaning", "2026"},
		},
		"a later step that fails too": {"the cause\n##[error]exit code 2\n" + noise + "##[error]No files were found\n", []string{"the cause", "No files"}, nil},
		"no error mark":               {noise + "killed\nPost job cleanup.\n" + noise, []string{"killed"}, []string{"cleanup"}},
		"progress and colour":         {"\ufeff2026-03-02T09:00:00.1Z 10%\r90%\r\x1b[1mdone\x1b[0m\r\n", []string{"done"}, []string{"%", "\x1b", "2026"}},
		"a secret at a line's limit":  {strings.Repeat("x", longestLine-8) + "first-\x1b[0mhalf-of-it\nsecond-half-of-it\n", []string{"xxx"}, []string{"first", "second"}},
		"a private key":               {"-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("MIIE\n", 2000) + "-----END PRIVATE KEY-----\nafter\n", []string{"after"}, []string{"MIIE"}},
	} {
		got := logExcerpt(c.log, 4000, []string{"first-half-of-it\nsecond-half-of-it"})
		for _, part := range c.has {
			if !strings.Contains(got, part) {
				t.Errorf("%s: %q is missing from:\n%s", name, part, got)
			}
		}
		for _, part := range c.lacks {
			if strings.Contains(got, part) {
				t.Errorf("%s: %q is in:\n%s", name, part, got)
			}
		}
	}
}

func FuzzAnExcerptIsBoundedText(f *testing.F) {
	f.Add("FAIL\n"+strings.Repeat("é\xff\x1b[\n", 30)+"##[error]\n", uint8(200), uint16(3000))
	f.Add("a\n", uint8(1), uint16(0))
	f.Fuzz(func(t *testing.T, part string, times uint8, limit uint16) {
		got := logExcerpt(strings.Repeat(part, int(times)), int(limit), nil)
		if len(got) > int(limit) || !utf8.ValidString(got) || strings.ContainsAny(got, "\x1b\r\x00") {
			t.Errorf("%d bytes for a limit of %d: %q", len(got), limit, got)
		}
	})
}
