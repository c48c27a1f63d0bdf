package findings

import (
	"regexp"
	"strings"
)

const votedSeverity = `(critical|high|major|moderate|medium|minor|low|nit)`

var (
	// vote is how Copilot marks a finding amid its description of a change, and leadingVote the form that comes before the finding.
	vote        = regexp.MustCompile(`(?i)\b` + votedSeverity + `\b[^|()\n]{0,200}\(\d+ votes?\b|\(` + votedSeverity + `[,;] \d+ votes?\b`)
	leadingVote = regexp.MustCompile(`(?i)(?:\*\*)?\b` + votedSeverity + `(?: \w+)?(?:\*\*)? \(\d+ votes?(?: each)?\)(?::\*\*|\*\*:|:)`)
	namedFile   = regexp.MustCompile("^[-*] +`([^`:\n]*[./][^`:\n]*)(?::" + lineRange + ")?`")
)

// addVoted saves the findings in the rows and lines of a text that is otherwise dropped, and reports whether it had any.
func (r *reading) addVoted(text string) bool {
	known := len(r.found)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, " vote") || !vote.MatchString(line) {
			continue
		}
		var at place
		line = strings.TrimSpace(line)
		if row, ok := strings.CutPrefix(line, "|"); ok {
			file, cells, _ := strings.Cut(row, "|")
			at, line = newPlace(strings.Trim(file, " `*"), "", ""), cells
		} else if match := namedFile.FindStringSubmatch(line); match != nil {
			at = newPlace(match[1], match[2], match[3])
		}
		for _, f := range splitAtVotes(line) {
			r.add(f.at(at))
		}
	}
	return len(r.found) > known
}

// splitAtVotes keeps the line whole unless each vote in it comes before some text.
func splitAtVotes(line string) (found []Finding) {
	tidy := func(text string) string { return strings.Trim(strings.ReplaceAll(text, "<br>", " "), " ;|") }
	first := vote.FindStringSubmatch(line)
	whole := []Finding{{Body: tidy(line), Severity: severities[strings.ToLower(first[1]+first[2])]}}
	tags, texts := leadingVote.FindAllStringSubmatch(line, -1), leadingVote.Split(line, -1)
	if len(tags) == 0 || vote.MatchString(texts[0]) {
		return whole
	}
	for i, tag := range tags {
		if tidy(texts[i+1]) == "" {
			return whole
		}
		found = append(found, Finding{Body: tidy(texts[i+1]), Severity: severities[strings.ToLower(tag[1])]})
	}
	return found
}
