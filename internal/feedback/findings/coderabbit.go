package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var _ = register(&bot{
	logins: []string{"coderabbitai"},
	footers: phrases(
		`(?:addressed|resolved) in commits? [0-9a-f]{7,40}(?: to [0-9a-f]{7,40})?`,
		`confirmed as addressed by(?: \w+){1,4}`, `review thread resolved`,
		`sources?(?: coding guidelines| path instructions| learnings| linters sast tools| mcp tools| pipeline failures)+`,
		`actionable comments posted \d+`, `you are interacting with an ai system`,
	),
	folds: phrases(
		`prompt for (?:all review comments with )?ai agents?|fix all issues with ai agents|prompt to fix review comments`,
		`analysis chain|supported by static analysis|learnings (?:added|used)(?: \d+)?|autofix(?: beta)?`,
		`(?:recent )?review (?:details|info)|additional comments(?: not posted)? \d+`,
		`walkthrough|tips|share|finishing touches`,
	),
	quota: phrases(`warning (?:rate limit exceeded|review limit reached)(?: .*)?`, `(?:review )?rate limit(?:ed| exceeded)`),
	status: phrases(
		`(?:important|note) (?:review skipped|reviews paused|draft pr not reviewed|currently processing new changes)(?: .*)?`,
		`caution review failed(?: .*)?`, `actions? (?:performed|not completed)`,
		`tip for best results initiate chat on the files or code changes`,
	),
	finding: rabbitFinding,
	body:    rabbitBody,
})

var (
	rabbitSection = phrases(`(?:\w+ ){1,4}comments \d+`, `comments failed to post \d+`)
	rabbitFiller  = phrases(
		`(?:caution|warning|note)`,
		`(?:caution )?some comments are outside the diff and can t be posted inline due to \w+ limitations`,
		`(?:caution )?inline review comments failed to post this is likely due to(?: \w+){1,50}`,
		`(?:note )?due to the large number of review comments(?: \w+){1,8} prioritized as inline comments`,
		`no actionable comments were generated(?: in the recent review)?`,
	)
	rabbitCount   = regexp.MustCompile(`\bcomments (?:failed to post )?\d`)
	rabbitFile    = regexp.MustCompile(`^(.+?)(?:-\d+-\d+)? \(\d+\)$`)
	rabbitLines   = regexp.MustCompile("^\\s*(?:Line range hint )?`?" + lineRange + "`?:[ \t]*")
	rabbitPlace   = regexp.MustCompile(`([^\s<>]+\.\w+):` + lineRange)
	rabbitID      = regexp.MustCompile(`^cr-comment:v1:([\w-]{1,64})$`)
	rabbitField   = regexp.MustCompile(`^_([^\w\s])?[^_]+_$`)
	rabbitRegion  = regexp.MustCompile(`^(walkthrough|tips|pre_merge_checks_walkthrough|finishing_touch_checkbox)_start$`)
	olderSeverity = map[string]string{"potential issue": major, "refactor suggestion": minor}
)

func rabbitBody(r *reading, blocks []block) {
	regionEnds := map[string]int{}
	for i, b := range blocks {
		if name, ok := strings.CutSuffix(b.comment(), "_end"); ok {
			regionEnds[name] = i
		}
	}
	skipTo := 0
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		if match := rabbitRegion.FindStringSubmatch(b.comment()); match != nil {
			skipTo = max(skipTo, regionEnds[match[1]])
		}
		isSection := rabbitSection.MatchString(b.label) && !r.bot.isFold(b)
		switch {
		case isSection && b.kind == details:
			rabbitSplit(r, b.label, blocks[i:i+1], b.children())
		case isSection && (b.kind == heading || strings.HasPrefix(b.raw, "**")):
			n := leading(blocks[i+1:], func(c block) bool {
				return c.kind == details && !rabbitSection.MatchString(c.label) && !r.bot.isFold(c)
			})
			if !r.bot.folds.MatchString(b.label) {
				rabbitSplit(r, b.label, blocks[i:i+1+n], blocks[i+1:i+1+n])
			}
			i += n
		case b.kind == quote && rabbitCount.MatchString(b.label):
			rabbitBody(r, b.children())
		case i < skipTo:
		case b.kind == details || !rabbitFiller.MatchString(b.label):
			r.keep(b)
		}
	}
}

// rabbitSplit reads a section, whose parts each hold a file's findings or a single one.
func rabbitSplit(r *reading, label string, whole, parts []block) {
	var found []Finding
	var stray []block
	for _, part := range parts {
		if part.kind != details || r.bot.isFold(part) {
			stray = append(stray, part)
			continue
		}
		blocks := part.children()
		file := rabbitFile.FindStringSubmatch(part.summary)
		if file == nil {
			found = append(found, rabbitFolded(r, part, blocks))
			continue
		}
		before, entries := groups(blocks, func(i int) bool {
			return blocks[i].kind == prose && rabbitLines.MatchString(blocks[i].raw) && (i == 0 || blocks[i-1].kind == rule)
		})
		if join(r.strip(before)) != "" {
			stray = append(stray, part.rewritten(part.summary+"\n\n"+join(before)+"\n\n"))
		}
		for _, entry := range entries {
			lines := rabbitLines.FindStringSubmatch(entry[0].raw)
			f := rabbitFinding(r, withFirst(entry, entry[0].raw[len(lines[0]):]))
			found = append(found, f.at(newPlace(html.UnescapeString(file[1]), lines[1], lines[2])))
		}
	}
	firstWord, _, _ := strings.Cut(label, " ")
	for i, f := range found {
		found[i].Severity = cmp.Or(f.Severity, severities[firstWord])
	}
	known := len(r.found)
	if firstWord == "duplicate" {
		stray = nil
	}
	if r.addSection(label, whole, found, stray); firstWord == "duplicate" {
		for i := known; i < len(r.found); i++ {
			r.found[i].Stance, r.found[i].Notice = feedback.Repeats, noticeRepeat
		}
	}
}

// rabbitFolded reads a finding that has a <details> to itself.
func rabbitFolded(r *reading, part block, blocks []block) Finding {
	at, blocks := cutPlace(blocks)
	if match := rabbitPlace.FindStringSubmatch(part.summary); match != nil && at.path == "" {
		at = newPlace(match[1], match[2], match[3])
	}
	f := rabbitFinding(r, blocks).at(at)
	if !strings.HasPrefix(f.Body, "**") {
		f.Body = strings.TrimSpace(part.summary + "\n\n" + f.Body)
	}
	return f
}

func rabbitFinding(r *reading, blocks []block) Finding {
	var f Finding
	for _, b := range blocks {
		if match := rabbitID.FindStringSubmatch(b.comment()); match != nil {
			f.Key = match[1]
		}
	}
	blocks = slices.DeleteFunc(r.strip(blocks), func(b block) bool {
		return b.kind == quote && r.bot.noticeIn(b) == noticeStatus && strings.HasPrefix(b.label, "tip ")
	})
	if len(blocks) > 0 && blocks[0].kind == prose {
		line, rest := blocks[0].firstLine()
		if severity, ok := rabbitHeader(line); ok {
			f.Severity, blocks = severity, withFirst(blocks, rest)
		}
	}
	f.Body = join(blocks)
	return f
}

// rabbitHeader reads italic fields between pipes, which an emoji or a severity tells from prose.
func rabbitHeader(line string) (severity string, ok bool) {
	older := ""
	for field := range strings.SplitSeq(line, "|") {
		match := rabbitField.FindStringSubmatch(strings.TrimSpace(field))
		if match == nil {
			return "", false
		}
		label := words(field)
		firstWord, _, _ := strings.Cut(label, " ")
		if firstWord == label || firstWord == "nitpick" {
			severity = cmp.Or(severities[firstWord], severity)
		}
		older = cmp.Or(older, olderSeverity[label])
		ok = ok || len(match[1]) > 1 && strings.Count(label, " ") < 5
	}
	severity = cmp.Or(severity, older)
	return severity, ok || severity != ""
}
