package findings

import (
	"regexp"
	"slices"
	"strings"
)

var _ = register(&bot{
	logins: []string{"copilot-pull-request-reviewer", "copilot"},
	footers: phrases(
		`copilot reviewed \d+ out of \d+ changed files in this pull request and generated (?:\d+|no)(?: new)? comments?`,
		`copilot uses ai check for mistakes`, `review effort(?: level)? \w+`, `findings(?: none|(?: \d+)+)`, `\d+ open (?:findings?|issues?)`,
	),
	folds: phrases(`show a summary per file|file summaries|files not reviewed \d+|what changed in this pr`,
		`resolved since last review \d+|\d+ (?:\w+ )?resolved since last review`),
	quota: phrases(`copilot was unable to review this pull request because(?: \w+){1,12} quota limit`),
	status: phrases(`copilot wasn t able to review(?: \w+){1,30}`,
		`copilot encountered an error and was unable to review this pull request(?: \w+){0,15}`),
	body: copilotBody,
})

var (
	copilotSection = phrases(
		`(?:suppressed comments?|comments? suppressed due to low confidence|low confidence comments|previously missed)(?: \d+)?`,
		`\d+ previously missed \w+`,
	)
	copilotOverview = phrases(`pull request overview|copilot review overview|reviewed changes|(?:key )?changes|review details`,
		`approval recommended|approved|looks good`)
	copilotVerdict = phrases(`changes recommended|needs a closer look`)
	copilotThreads = phrases(`open \d+|(?:\d+ )?open (?:findings?|issues?)`)
	copilotFiller  = phrases(
		`(?:previously missed \d+ )?in code that has(?:n t| not) changed since (?:the )?last review`, `previously missed \d+`,
		`files reviewed \d+ \d+ changed files|comments generated \d+(?: new)?|review effort(?: level)? \w+`,
	)
	copilotAdvert = regexp.MustCompile(`(?is)^(?:💡|\*\*Tip:\*\*) .*(?:copilot|mcp servers)`)
	copilotTable  = regexp.MustCompile(`^\| *File *\| *Description *\|`)
	copilotEntry  = regexp.MustCompile(`^\*\*([^*\n]+):` + lineRange + `\*\*:?[ \t\r]*\n?`)
)

func copilotBody(r *reading, blocks []block) {
	verdict, threads := copilotWalk(r, blocks, false)
	// A verdict only sums up the findings, unless there are none to sum up.
	if !r.HasInline && !threads && len(r.found) == 0 {
		r.keep(verdict...)
	}
}

func copilotWalk(r *reading, blocks []block, inOverview bool) (verdict []block, threads bool) {
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		switch {
		case b.kind == details && copilotSection.MatchString(b.label):
			copilotSplit(r, b.label, blocks[i:i+1], b.children())
		case isCopilotSection(b):
			n := leading(blocks[i+1:], func(c block) bool { return c.kind != heading && c.kind != rule && !isCopilotFold(r, c) })
			copilotSplit(r, b.label, blocks[i:i+1+n], blocks[i+1:i+1+n])
			i += n
		case b.kind == details && copilotOverview.MatchString(b.label):
			copilotWalk(r, b.children(), b.label != "review details")
		case b.kind == details && copilotThreads.MatchString(b.label):
			threads = true
			r.keep(slices.DeleteFunc(b.children(), isThreadLink)...)
		case b.kind == heading && copilotVerdict.MatchString(b.label):
			n := leading(blocks[i+1:], func(c block) bool { return isNarrative(c) && !isCopilotSection(c) })
			verdict = append(verdict, blocks[i+1:i+1+n]...)
			i += n
		case b.kind == heading && copilotOverview.MatchString(b.label):
			inOverview = true
			continue
		case b.kind == prose && copilotTable.MatchString(b.raw):
		case strings.HasPrefix(b.label, "copilot reviewed "):
			r.keep(b) // It ends the overview.
		case inOverview && isNarrative(b) && !copilotEntry.MatchString(b.raw), b.kind == hidden:
			continue
		case b.kind == prose && copilotAdvert.MatchString(b.raw):
		case !copilotFiller.MatchString(b.label) || b.kind == details:
			r.keep(b)
		}
		inOverview = false
	}
	return verdict, threads
}

func isCopilotSection(b block) bool {
	return (b.kind == heading || b.kind == prose) && copilotSection.MatchString(b.label)
}

func isCopilotFold(r *reading, b block) bool {
	return b.kind == details && (r.bot.isFold(b) || copilotSection.MatchString(b.label) ||
		copilotOverview.MatchString(b.label) || copilotThreads.MatchString(b.label))
}

// copilotSplit reads a section of **file:line** entries, or of one <details> per finding.
func copilotSplit(r *reading, label string, whole, parts []block) {
	var blocks []block
	for _, b := range parts {
		for _, piece := range cutAtCopilotEntries(b) {
			if piece.kind == details || !copilotFiller.MatchString(piece.label) {
				blocks = append(blocks, piece)
			}
		}
	}
	stray, entries := groups(blocks, func(i int) bool {
		return blocks[i].kind == details || blocks[i].kind == prose && copilotEntry.MatchString(blocks[i].raw)
	})
	var found []Finding
	for _, entry := range entries {
		if first := entry[0]; first.kind == details {
			severity, name := cutBadges(first.summary)
			at, inner := cutPlace(first.children())
			body := strings.TrimSpace(name + "\n\n" + join(r.strip(inner)))
			found, stray = append(found, Finding{Body: body, Severity: severity}.at(at)), append(stray, entry[1:]...)
			continue
		}
		match := copilotEntry.FindStringSubmatch(entry[0].raw)
		body := join(r.strip(withFirst(entry, entry[0].raw[len(match[0]):])))
		found = append(found, Finding{Body: strings.TrimPrefix(body, "* ")}.at(newPlace(match[1], match[2], match[3])))
	}
	r.addSection(label, whole, found, stray)
}

// cutAtCopilotEntries parts entries that no blank line divides, which Markdown runs together.
func cutAtCopilotEntries(b block) []block {
	if b.kind != prose && b.kind != item {
		return []block{b}
	}
	var pieces []block
	from, at := 0, 0
	for line := range strings.Lines(b.raw) {
		if at > 0 && copilotEntry.MatchString(line) {
			pieces = append(pieces, b.rewritten(b.raw[from:at]))
			from, b.kind = at, prose
		}
		at += len(line)
	}
	return append(pieces, b.rewritten(b.raw[from:]))
}
