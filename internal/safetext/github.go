package safetext

import (
	"regexp"
	"strings"
)

const (
	// MaxReply is the most bytes that ForGitHub returns.
	MaxReply = 16000

	shortened = "\n\n_(shortened)_"
	// gap is invisible, and ends a mention or a command for whatever parses one.
	gap = "\u200b"
)

// ForGitHub makes an agent's Markdown fit to post under the user's name. It is
// redacted, holds no HTML or image, pings only the logins in mayMention,
// commands no bot, and leaves nothing open that could swallow a paragraph
// appended to it. The result must start a line.
func ForGitHub(s string, secrets []string, mayMention []string) string {
	return ForGitHubWithin(MaxReply, s, secrets, mayMention)
}

// ForGitHubWithin is ForGitHub in at most maxBytes. It says when it shortened the text.
func ForGitHubWithin(maxBytes int, s string, secrets []string, mayMention []string) string {
	// A reader drops a byte order mark, which would bare a command behind it.
	s = strings.TrimSpace(Redact(strings.ReplaceAll(Terminal(s), "\ufeff", ""), secrets...))
	if len(s) <= maxBytes {
		if out := disarm(s, mayMention); len(out) <= maxBytes {
			return out
		}
	}
	// Cutting comes first, since a cut in disarmed text could reopen a fence.
	for keep := min(len(s), maxBytes) - len(shortened); keep > 0; keep = keep * 3 / 4 {
		if out := disarm(Head(s, keep), mayMention) + shortened; len(out) <= maxBytes {
			return out
		}
	}
	return ""
}

// Fence quotes text as a Markdown code block that nothing in it can close.
func Fence(language, text string) string {
	fence := strings.Repeat("`", max(3, longestTicks(text)+1))
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// Code quotes one line as a Markdown code span that nothing in it can close.
func Code(line string) string {
	longest := longestTicks(line)
	if longest > 0 || line == "" {
		line = " " + line + " "
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + line + ticks
}

func longestTicks(s string) int {
	longest, run := 0, 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

var (
	fenceOpening = regexp.MustCompile("^([ \t]*)(`{3,}|~{3,})[ \t]*([\\w+#.-]*)[^`]*$")
	tableRule    = regexp.MustCompile(`(?m)^[> \t|:-]*(?:-[ \t]*[|:]|[|:][ \t]*-)[ \t|:-]*$`)

	// Bots read the raw text, so these are disarmed even inside code.
	slashCommand = regexp.MustCompile(`(?m)^([ \t]*)(/[A-Za-z][\w-]*(?:[ \t]|$))`)
	botHandle    = regexp.MustCompile(`(?i)@((?:dependabot|renovate|coderabbit|copilot|cursor|claude|codex|gemini|greptile|mergify|bors)[\w-]*(?:[^\w/-]|$))`)
	ourMarker    = regexp.MustCompile(`(?i)<(!--\s*reviewloop)`)
)

// disarm does not guess how GitHub would read an odd text. It rewrites the text
// so that there is one reading: each fence starts at the margin and is closed,
// and each code span lies within a line.
func disarm(s string, mayMention []string) string {
	inline := prose{mayMention: mayMention, hasTable: tableRule.MatchString(s)}
	var out []string
	for lines := strings.Split(s, "\n"); len(lines) > 0; {
		var block string
		if opening := fenceOpening.FindStringSubmatch(lines[0]); opening != nil {
			block, lines = takeCode(lines[1:], opening[1], opening[2])
			block = Fence(opening[3], block)
		} else {
			block, lines = inline.line(lines[0]), lines[1:]
		}
		out = append(out, block)
	}
	s = slashCommand.ReplaceAllString(strings.Join(out, "\n"), "${1}"+gap+"${2}")
	for botHandle.MatchString(s) { // One match may take the @ of the next.
		s = botHandle.ReplaceAllString(s, "@"+gap+"${1}")
	}
	return ourMarker.ReplaceAllString(s, "<"+gap+"${1}")
}

// takeCode returns the lines before the closing fence, and those after it.
func takeCode(lines []string, indent, fence string) (code string, rest []string) {
	var kept []string
	for i, line := range lines {
		if bare := strings.TrimSpace(line); strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
			return strings.Join(kept, "\n"), lines[i+1:]
		}
		kept = append(kept, strings.TrimPrefix(line, indent))
	}
	return strings.Join(kept, "\n"), nil
}
