package findings

import (
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var _ = register(&bot{
	logins: []string{"gemini-code-assist"},
	folds:  phrases(`using gemini code assist|changelog|activity|highlights`),
	quota:  phrases(`(?:warning )?you have reached your daily quota limit(?: please wait(?: \w+){0,20})?`),
	status: phrases(
		`(?:important|caution|warning|note) the consumer version of gemini code assist(?: \w+){0,8} sunset(?: \w+){0,80}`,
		`(?:warning|note) gemini (?:encountered an error|is unable to)(?: \w+){0,40}`,
	),
	body: geminiBody,
})

var (
	geminiChanges = phrases(`summary of changes|highlights|changelog`)
	geminiContent = regexp.MustCompile(`\b(?:i have no|there (?:is|are) no)(?: further| additional| specific)? (?:feedback|review comments|comments)(?: to (?:provide|address|add))?$`)
)

func geminiBody(r *reading, blocks []block) {
	inSummary := false
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		switch {
		case b.kind == heading && b.label == "code review":
			n := leading(blocks[i+1:], isNarrative)
			if text := blocks[i+1 : i+1+n]; !r.HasInline && !geminiIsContent(join(text)) {
				r.keep(text...)
			}
			i += n
			inSummary = false
		case b.kind == heading:
			inSummary = geminiChanges.MatchString(b.label) && (inSummary || b.label == "summary of changes")
			if !inSummary {
				r.keep(b)
			}
		case inSummary && isNarrative(b):
		case r.Source == feedback.Conversation && strings.HasPrefix(b.raw, "[^1]: Review the"):
		default:
			inSummary = inSummary && b.kind != details
			r.keep(b)
		}
	}
}

// geminiIsContent reports whether a review ends by saying that it has nothing to say, and has no reservation.
func geminiIsContent(text string) bool {
	label := words(text)
	return geminiContent.MatchString(label) && !asking.MatchString(label) && !strings.Contains(text, "?")
}
