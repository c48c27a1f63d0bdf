package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// severities puts the bots' scales on ours.
var severities = map[string]string{
	"critical": critical, "p0": critical,
	"major": major, "high": major, "p1": major,
	"minor": minor, "medium": minor, "moderate": minor, "p2": minor,
	"trivial": nit, "nitpick": nit, "nit": nit, "low": nit, "p3": nit,
}

// olderSeverities count where a header has nothing else.
var olderSeverities = map[string]string{"potential issue": major, "refactor suggestion": minor}

const badgeName = `critical|high|medium|low|p[0-3]`

// A badge is what unwrap makes of its picture.
var (
	badge        = regexp.MustCompile(`(?i)\B\[(?:` + badgeName + `)\] `)
	leadingBadge = regexp.MustCompile(`(?i)^\s*(\*\*)?(?:\[(` + badgeName + `)\]|(p[0-3]):)\s+`)
)

// cutBadges takes the severity badges off the start of a text. The first one counts.
func cutBadges(text string) (severity, rest string) {
	bold := ""
	for {
		match := leadingBadge.FindStringSubmatch(text)
		if match == nil {
			return severity, bold + text
		}
		if severity == "" {
			severity, bold = severities[strings.ToLower(match[2]+match[3])], match[1]
		}
		text = text[len(match[0]):]
	}
}

// cutHeader takes off the line that rates a finding, which comes first or just after its heading.
func cutHeader(blocks []block) (severity string, rest []block) {
	at := 0
	if len(blocks) > 0 && blocks[0].kind == heading {
		at = 1
	}
	if at < len(blocks) && blocks[at].kind == prose {
		line, after := blocks[at].firstLine()
		if severity, ok := header(line); ok {
			return severity, slices.Concat(blocks[:at], withFirst(blocks[at:], after))
		}
	}
	return "", blocks
}

var headerField = regexp.MustCompile("^(?:_([^\\w\\s])?[^_]+_|[^\\w\\s*]{0,2} ?\\*\\*([^*]+)\\*\\*(?: `[^`]+:\\d+`)?)$")

// header reads emphasised fields between pipes or dots, which a severity or an emoji in italics tells from prose.
func header(line string) (severity string, ok bool) {
	older := ""
	for _, field := range strings.FieldsFunc(line, func(r rune) bool { return r == '|' || r == '·' }) {
		match := headerField.FindStringSubmatch(strings.TrimSpace(field))
		if match == nil {
			return "", false
		}
		label := words(badge.ReplaceAllString(cmp.Or(match[2], field), ""))
		if match[2] == "" && strings.HasPrefix(label, "nitpick ") {
			label = "nitpick"
		}
		severity = cmp.Or(severities[strings.TrimSuffix(label, " severity")], severity)
		older = cmp.Or(older, olderSeverities[label])
		ok = ok || len(match[1]) > 1 && strings.Count(label, " ") < 5
	}
	severity = cmp.Or(severity, older)
	return severity, ok || severity != ""
}
