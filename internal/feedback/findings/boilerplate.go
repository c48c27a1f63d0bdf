package findings

import (
	"regexp"
	"strings"
)

// strip drops hidden comments and the bot's boilerplate. It never looks into code.
func (r *reading) strip(blocks []block) []block {
	var kept []block
	for _, b := range blocks {
		if b.kind == prose || b.kind == item {
			b = r.bot.withoutFooters(b)
		}
		if b.raw != "" && b.kind != hidden && b.kind != closing && !r.bot.isFold(b) {
			kept = append(kept, b)
		}
	}
	return kept
}

func matches(pattern phrasing, label string) bool {
	return pattern != nil && pattern.MatchString(label)
}

func (b *bot) isFold(c block) bool { return c.kind == details && matches(b.folds, c.label) }

// button is a line of linked images that send a finding to some tool.
var button = regexp.MustCompile(`^<(?:a|p|div)\b.*\balt="(?:Fix|Open|View) `)

func (b *bot) withoutFooters(c block) block {
	raw := c.raw
	for raw != "" {
		text := strings.TrimRight(raw, " \t\r\n")
		start := strings.LastIndexByte(text, '\n') + 1
		line := text[start:]
		if c.kind == item && (start == 0 || strings.HasPrefix(line, " ")) {
			break
		}
		if label := words(line); !matches(b.footers, label) && (label != "" || !button.MatchString(line)) {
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
		return !badge.MatchString(b.raw)
	case code:
		return !strings.Contains(b.raw, "```suggestion")
	}
	return false
}

// isThreadLink reports whether a block is a one-line pointer to an inline comment.
func isThreadLink(b block) bool {
	line, rest := b.firstLine()
	return b.kind == item && strings.Contains(line, "#discussion_r") && strings.TrimSpace(rest) == ""
}
