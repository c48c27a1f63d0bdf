package findings

import (
	"regexp"
	"slices"
	"strings"
)

var _ = register(&bot{
	logins: []string{"cursor"},
	footers: phrases(
		`(?:reviewed|written) by cursor bugbot for commit [0-9a-f]+(?: this will update automatically on new commits)?(?: configure here)?`,
		`fix in cursor(?: fix in web)?`, `was this report helpful give feedback by reacting with or`,
		`(?:cursor )?bugbot (?:has )?reviewed your changes(?: using \w+ effort)? and found (?:\d+|no)(?: potential| new)? (?:issues?|bugs?)`,
		`there are \d+ total unresolved issues including \d+ from previous reviews?`,
		`bugbot autofix is (?:off|on)(?: \w+){0,25}`,
		`comment (?:cursor review or )?bugbot run to trigger another review on this pr`,
	),
	quota:   phrases(`bugbot (?:couldn t run )?(?:usage limit reached|free trial)(?: \w+){0,30}`, `you have (?:used|reached|run out of)(?: \w+){0,6} bugbot(?: \w+){0,30}`),
	status:  phrases(`bugbot is (?:not enabled|disabled|paused)(?: \w+){0,30}`, `enable bugbot in the cursor dashboard(?: \w+){0,12}`),
	finding: cursorFinding,
	body:    cursorBody,
})

var (
	cursorSeverity = regexp.MustCompile(`^(critical|high|medium|low) severity$`)
	cursorID       = regexp.MustCompile(`^BUGBOT_BUG_ID: *([\w-]{1,64})$`)
	cursorLocation = regexp.MustCompile(`(?m)^(.+)#L` + lineRange)
)

// cursorBody splits at the headings of findings. As a rule there are none, only their count.
func cursorBody(r *reading, blocks []block) {
	before, parts := groups(blocks, func(i int) bool { return blocks[i].kind == heading })
	r.keep(before...)
	for _, part := range parts {
		if f := cursorFinding(r, part); f.Body != "" && (f.Key != "" || f.Severity != "") {
			r.add(f)
		} else {
			r.keep(part...)
		}
	}
}

func cursorFinding(r *reading, blocks []block) Finding {
	var f Finding
	var locations [][]string
	for _, b := range blocks {
		if match := cursorID.FindStringSubmatch(b.comment()); match != nil {
			f.Key = match[1]
		} else if list, ok := strings.CutPrefix(b.comment(), "LOCATIONS START"); ok {
			locations = cursorLocation.FindAllStringSubmatch(list, -1)
		}
	}
	blocks = r.strip(blocks)
	for i, b := range blocks[:min(2, len(blocks))] {
		if match := cursorSeverity.FindStringSubmatch(b.label); match != nil && b.kind == prose {
			f.Severity, blocks = severities[match[1]], slices.Delete(blocks, i, i+1)
			break
		}
	}
	f.Body = join(blocks)
	if len(locations) == 0 {
		return f
	}
	if len(locations) > 1 && !strings.Contains(f.Body, "Additional Locations") {
		others := make([]string, 0, len(locations)-1)
		for _, other := range locations[1:] {
			others = append(others, strings.TrimSpace(other[0]))
		}
		f.Body = strings.TrimSpace(f.Body + "\n\nAlso at: " + strings.Join(others, ", "))
	}
	return f.at(newPlace(locations[0][1], locations[0][2], locations[0][3]))
}
