package findings

import (
	"regexp"
	"slices"
	"strings"
)

// botSection is a part of a description that a bot keeps between two hidden comments.
type botSection struct{ opens, closes *regexp.Regexp }

func between(opens, closes string) botSection {
	return botSection{regexp.MustCompile(`(?i)^<!--\s*(?:` + opens + `)`), regexp.MustCompile(`(?i)^<!--\s*(?:` + closes + `)`)}
}

var botSections = []botSection{
	between(`this is an auto-generated (?:comment|description)`, `end of auto-generated (?:comment|description)`), // CodeRabbit and cubic
	between(`greptile_comment\b`, `/greptile_comment\b`),
	between(`greptile_failed_comments\b`, `/greptile_failed_comments\b`),
	between(`cursor_summary\b`, `/cursor_summary\b`),
	between(`.{1,40} pull request summary starts here`, `.{1,40} pull request summary ends here`), // Macroscope
	between(`devin-review-badge-begin`, `devin-review-badge-end`),
	between(`ellipsis_hidden`, `ellipsis_hidden`),
}

var (
	// botHeading begins a section that has no markers, and lasts until the next heading of its rank.
	botHeading    = regexp.MustCompile(`(?i)^(?:#{1,3} +|<h[1-3]>)(?:summary by (?:coderabbit|cubic|sourcery)|greptile (?:summary|overview))\b`)
	topHeading    = regexp.MustCompile(`^##? `)
	spanOrComment = regexp.MustCompile("``[^`\n]+(?:`[^`\n]+)?``|`[^`\n]+`|<!--")
	blankLines    = regexp.MustCompile(`\n(?:[ \t]*\n){2,}`)
)

// Authored returns what people wrote in a pull request's description, and GitHub shows:
// the text without bots' sections and hidden comments. A section that is never closed lasts to the end.
func Authored(description string) string {
	source := strings.ReplaceAll(description[:min(len(description), maxBody)], "\r\n", "\n")
	var a authored
	at := 0
	for _, block := range append(codeBlocks(source), [2]int{len(source), len(source)}) {
		if at = a.addProse(source, at, block[0]); at == block[0] { // Otherwise it starts within a comment.
			a.add(source[at:block[1]])
			at = block[1]
		}
	}
	return strings.TrimSpace(a.text.String())
}

// codeBlocks returns where each outermost block of code starts and ends.
func codeBlocks(source string) (blocks [][2]int) {
	if nestsTooDeeply(source) {
		return nil
	}
	marks := append(findMarks(source), mark{at: len(source)})
	for i, m := range marks[:len(marks)-1] {
		if m.kind == code {
			blocks = append(blocks, [2]int{m.at, marks[i+1].at})
		}
	}
	return blocks
}

// authored collects the text outside bots' sections.
type authored struct {
	text strings.Builder
	// closes ends the marked section that is open, if one is.
	closes       *regexp.Regexp
	underHeading bool
}

func (a *authored) add(text string) {
	if a.closes == nil && !a.underHeading {
		a.text.WriteString(text)
	}
}

// addProse returns how far it read, which a long comment takes past the end.
func (a *authored) addProse(source string, from, end int) int {
	for at := from; at < end; {
		found := spanOrComment.FindStringIndex(source[at:end])
		if found == nil {
			break
		}
		start := at + found[0]
		if at += found[1]; source[start] == '<' {
			comment, rest, _ := strings.Cut(source[start:], "-->")
			a.addLines(source[from:start])
			a.follow(comment)
			from, at = len(source)-len(rest), len(source)-len(rest)
		}
	}
	a.addLines(source[from:max(from, end)])
	return max(from, end)
}

func (a *authored) addLines(text string) {
	for line := range strings.Lines(blankLines.ReplaceAllString(text, "\n\n")) {
		if a.closes == nil {
			a.underHeading = botHeading.MatchString(line) || a.underHeading && !topHeading.MatchString(line)
		}
		a.add(line)
	}
}

// follow opens or closes a section, if the hidden comment is one of its markers.
func (a *authored) follow(comment string) {
	if a.closes != nil {
		if a.closes.MatchString(comment) {
			a.closes = nil
		}
	} else if at := slices.IndexFunc(botSections, func(s botSection) bool { return s.opens.MatchString(comment) }); at >= 0 {
		a.closes = botSections[at].closes
	}
}
