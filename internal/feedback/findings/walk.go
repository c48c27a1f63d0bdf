package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// walk reads the blocks of a review or a conversation comment. What it neither adds nor keeps is dropped.
func (r *reading) walk(blocks []block, inOverview bool) {
	names := boilerplateRegion
	if r.Source == feedback.Conversation && r.bot.panels != nil {
		names = r.bot.panels
	}
	enclosed := inRegions(blocks, names)
	for i := 0; i < len(blocks); i++ {
		switch b := blocks[i]; {
		case r.bot.isSection(b):
			i += r.readSection(blocks[i:])
			inOverview = false
		case b.kind == quote && slices.ContainsFunc(b.children(), r.bot.isSection):
			r.walk(b.children(), false)
		case enclosed[i]:
			r.notice = cmp.Or(r.notice, r.bot.noticeIn(b))
		case b.kind == hidden:
			inOverview = inOverview || matches(r.bot.overviews, b.marker())
		case b.kind == heading && matches(r.bot.overviews, b.label):
			inOverview = true
		case inOverview && isNarrative(b):
			r.addVoted(b.raw)
			// A diagram or a footer ends the overview.
			inOverview = !strings.HasPrefix(b.raw, "```mermaid") && (b.kind != prose || !matches(r.bot.footers, b.label))
		default:
			i += r.readPart(blocks[i:])
			inOverview = false
		}
	}
}

// readPart reads what starts at the first block, and returns how many more blocks that took.
func (r *reading) readPart(blocks []block) (more int) {
	b := blocks[0]
	switch {
	case r.bot.isFold(b), r.bot.isFiller(b):
		r.addVoted(b.raw)
	case b.kind == details && (matches(r.bot.overviews, b.label) || matches(r.bot.groups, b.label)):
		r.walk(b.children(), matches(r.bot.overviews, b.label))
	case (b.kind == details || b.kind == heading) && matches(r.bot.threads, b.label):
		r.hasThreads = true
		r.walk(b.children(), false)
	case isThreadLink(b):
	case b.kind == heading && matches(r.bot.verdicts, b.label):
		more = leading(blocks[1:], func(c block) bool { return isNarrative(c) && !r.bot.isSection(c) })
		for _, c := range blocks[1 : 1+more] {
			if !r.addVoted(c.raw) {
				r.verdict = append(r.verdict, c)
			}
		}
	case (b.kind == prose || b.kind == item) && r.addVoted(b.raw):
	default:
		return r.readUnknown(blocks)
	}
	return more
}

// readUnknown takes the findings that show by their structure alone, and keeps anything else.
func (r *reading) readUnknown(blocks []block) (more int) {
	var found []Finding
	var stray []block
	switch b := blocks[0]; {
	case opensFinding(blocks):
		for more+1 < len(blocks) && r.continues(blocks[more], blocks[more+1:]) {
			more++
		}
		found = []Finding{r.finding(blocks[:1+more])}
	case b.kind == details || b.kind == item:
		found, stray = r.entries(blocks[:1], "")
		if slices.ContainsFunc(found, func(f Finding) bool { return f.Path == "" }) {
			found = nil
		}
	}
	if len(found) == 0 || slices.ContainsFunc(found, isBlank) {
		r.keep(blocks[:1+more]...)
	} else if count := statedCount.FindStringSubmatch(blocks[0].summary); count != nil {
		r.addSection(blocks[0].label, count[1]+count[2], blocks[:1], found, stray)
	} else {
		r.keep(stray...)
		r.add(found...)
	}
	return more
}

var statedCount = regexp.MustCompile(`(?:\((\d+)\)|: (\d+))(?:</\w+>|\*)*$`)

// continues reports whether the first of the blocks belongs to the same finding as the one before it.
func (r *reading) continues(before block, blocks []block) bool {
	b := blocks[0]
	return isPermalink(before) && b.kind == prose || b.kind != heading && !r.bot.isTitled(b) && !opensFinding(blocks)
}

func (b *bot) isSection(c block) bool {
	return (c.kind == details || c.kind == heading || c.kind == prose) && matches(b.sections, c.label)
}

// isTitled reports whether a block starts another of the bot's known parts.
func (b *bot) isTitled(c block) bool {
	return b.isSection(c) || c.kind == details && (matches(b.overviews, c.label) || matches(b.groups, c.label) || matches(b.threads, c.label))
}

var number = regexp.MustCompile(`\d+`)

// readSection reads a list of findings, folded or under a title, and returns how many more blocks it took.
func (r *reading) readSection(blocks []block) (more int) {
	title := blocks[0]
	parts := title.children()
	if title.kind != details {
		for more+1 < len(blocks) && r.inSection(title, blocks[more+1:]) {
			more++
		}
		parts = blocks[1 : 1+more]
	}
	if matches(r.bot.folds, title.label) {
		return more
	}
	found, stray := r.entries(parts, "")
	firstWord, _, _ := strings.Cut(title.label, " ")
	for i, f := range found {
		if !strings.HasPrefix(title.label, "low confidence") {
			found[i].Severity = cmp.Or(f.Severity, severities[firstWord])
		}
	}
	repeats, known := firstWord == "duplicate", len(r.found)
	if repeats {
		stray = nil
	}
	r.addSection(title.label, number.FindString(title.label), blocks[:1+more], found, stray)
	for i := known; repeats && i < len(r.found); i++ {
		r.found[i].Stance, r.found[i].Notice = feedback.Repeats, noticeRepeat
	}
	return more
}

// inSection reports whether the first of the blocks still belongs under a title.
func (r *reading) inSection(title block, blocks []block) bool {
	switch b := blocks[0]; {
	case matches(r.bot.folds, title.label):
		return b.kind == details && fileIn(b.summary) != ""
	case b.kind == heading:
		return fileIn(b.raw) != ""
	case b.kind == rule:
		return len(blocks) > 1 && (opensEntry(blocks[1]) || linesOnly.MatchString(blocks[1].raw))
	case b.kind == prose && r.bot.isSection(b):
		return title.kind == heading // It is a subtitle.
	default:
		return !r.bot.isTitled(b) && !r.bot.isFold(b)
	}
}

// addSection saves the findings split from a section, and the stray text between
// them. If they are not as many as it states, it saves the section whole instead.
func (r *reading) addSection(label, stated string, whole []block, found []Finding, stray []block) {
	count, err := strconv.Atoi(stated)
	drifted := err == nil && count != len(found)
	if drifted || slices.ContainsFunc(found, isBlank) {
		r.add(Finding{Key: Fingerprint("", number.ReplaceAllString(label, "")), Body: join(r.strip(whole)), Drifted: drifted})
		return
	}
	r.keep(stray...)
	r.add(found...)
}

func isBlank(f Finding) bool { return f.Body == "" }
