package findings

import (
	"regexp"
	"strings"
)

// strip drops hidden comments and the bot's boilerplate. It never looks into code.
func (r *reading) strip(blocks []block) []block {
	var kept []block
	enclosed := inRegions(blocks, boilerplateRegion)
	for i, b := range blocks {
		if b.kind == prose || b.kind == item {
			b = r.bot.withoutFooters(b)
		}
		if b.raw != "" && !enclosed[i] && b.kind != hidden && b.kind != closing && !r.bot.isFold(b) {
			kept = append(kept, b)
		}
	}
	return kept
}

func matches(pattern phrasing, label string) bool {
	return pattern != nil && pattern.MatchString(label)
}

var regionMarker = regexp.MustCompile(`^(.+) (start|begin|end)$`)

// inRegions tells which blocks stand between a hidden start and end marker of one of the names.
func inRegions(blocks []block, names phrasing) []bool {
	enclosed := make([]bool, len(blocks))
	starts, done := map[string]int{}, 0
	for i, b := range blocks {
		match := regionMarker.FindStringSubmatch(b.marker())
		if match == nil || !matches(names, match[1]) {
			continue
		}
		if match[2] != "end" {
			starts[match[1]] = i
		} else if from, open := starts[match[1]]; open {
			delete(starts, match[1])
			for at := i; at >= from && (at >= done || !enclosed[from]); at-- {
				enclosed[at] = true
			}
			done = i
		}
	}
	return enclosed
}

// marker is the words of a short hidden comment.
func (b block) marker() string {
	const longest = 100
	if text := b.comment(); text != "" && len(text) <= longest {
		return words(text)
	}
	return ""
}

func (b *bot) isFold(c block) bool {
	return c.kind == details && (matches(b.folds, c.label) || agentPrompt.MatchString(c.label))
}

var smallPrint = regexp.MustCompile(`^<su[bp]>.*</su[bp]>$`)

// isFooter takes small print for a footer only if it links somewhere, and points at no code.
func (b *bot) isFooter(line string) bool {
	label := words(line)
	links := strings.Contains(line, "](") || strings.Contains(line, "href=")
	return matches(b.footers, label) || reaction.MatchString(label) ||
		links && (survey.MatchString(label) || smallPrint.MatchString(line) && !strings.Contains(line, "/blob/") && !badge.MatchString(line))
}

func (b *bot) withoutFooters(c block) block {
	raw := c.raw
	for raw != "" {
		text := strings.TrimRight(raw, " \t\r\n")
		start := strings.LastIndexByte(text, '\n') + 1
		line := text[start:]
		if c.kind == item && (start == 0 || strings.HasPrefix(line, " ")) || !b.isFooter(strings.TrimSpace(line)) {
			break
		}
		raw = raw[:start]
	}
	if raw == c.raw {
		return c
	}
	c.end = -1 // The next block no longer follows on.
	return c.rewritten(raw)
}

var (
	reservation = regexp.MustCompile(`\b(?:but|however|though|except|should|consider|minor)\b`)
	advert      = regexp.MustCompile(`(?is)^(?:💡|\*\*Tip:\*\*) .*(?:copilot|mcp servers)`)
	// idleTable matches the head of a table that describes files, or tells how far a review has come.
	idleTable = regexp.MustCompile(`(?i)^\| *(?:file(?:name|s)? *\| *(?:description|summary|overview|change)|(?:review|check|task|step) *\| *status *\|)`)
	// findingsTable matches a head with a column that only findings have.
	findingsTable = regexp.MustCompile(`(?i)^.*\| *(?:severity|priority|lines?) *\|`)
)

// isFiller reports whether a whole block is a stock phrase or table.
func (b *bot) isFiller(c block) bool {
	if c.kind == details || c.label == "" {
		return false
	}
	return matches(b.filler, c.label) || matches(b.clean, c.label) && !reservation.MatchString(c.label) ||
		c.kind == prose && (advert.MatchString(c.raw) || idleTable.MatchString(c.raw) && !findingsTable.MatchString(c.raw))
}

var alertWord = regexp.MustCompile(`^(?:note|tip|important|warning|caution) `)

func (b *bot) noticeIn(c block) string {
	switch {
	case c.kind == code || c.label == "":
		return ""
	case alertWord.MatchString(c.label) && !strings.Contains(c.raw, "[!"):
		// Prose may begin "Warning: rate limit exceeded" too.
		return ""
	case matches(b.quota, c.label):
		return noticeQuota
	case matches(b.status, c.label):
		return noticeStatus
	}
	return ""
}

// isNarrative reports whether a block under a summary's heading is part of that summary.
func isNarrative(b block) bool {
	switch b.kind {
	case prose, item:
		return !badge.MatchString(b.raw) && !boldPlace.MatchString(b.raw)
	case code:
		return !strings.Contains(b.raw, "```suggestion")
	}
	return false
}

// isThreadLink reports whether a block is a one-line pointer to another comment.
func isThreadLink(b block) bool {
	line, rest := b.firstLine()
	return b.kind == item && (strings.Contains(line, "#discussion_r") || strings.Contains(line, "#issuecomment-")) && strings.TrimSpace(rest) == ""
}

var contentment = regexp.MustCompile(`\b(?:i have no|there (?:is|are) no)(?: further| additional| specific)? (?:feedback|review comments|comments)(?: to (?:provide|address|add))?$`)

// isContent reports whether a verdict ends by saying that it has nothing to say, and has no reservation.
func isContent(text string) bool {
	label := words(text)
	return contentment.MatchString(label) && !asking.MatchString(label) && !strings.Contains(text, "?")
}
