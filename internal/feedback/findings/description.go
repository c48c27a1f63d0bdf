package findings

import (
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// InDescription returns the findings that Greptile wrote into a pull request's
// description, each with a Key. The author's own text is never among them.
func InDescription(prBody string) []Finding {
	if !strings.Contains(prBody, greptileMarker) {
		return nil
	}
	var found []Finding
	for _, f := range Read(Comment{Bot: greptileLogin, Source: feedback.Conversation, Body: greptilePart(prBody)}) {
		if f.Key == "" {
			f.Key = "summary"
		}
		if f.Notice == "" {
			f.Summary = true
			found = append(found, f)
		}
	}
	return found
}

const greptileMarker = "<!-- greptile_"

var greptileBracket = regexp.MustCompile(`^\s*<!-- (/?)(greptile_comment|greptile_failed_comments) -->`)

// greptilePart is what stands between Greptile's markers, other than markers shown as code.
func greptilePart(prBody string) string {
	if len(prBody) > maxBody || nestsTooDeeply(prBody) {
		part, _, _ := strings.Cut(prBody[strings.Index(prBody, greptileMarker):], "<!-- /greptile_comment -->")
		return part
	}
	var out strings.Builder
	open, from := "", 0
	for _, m := range findMarks(prBody) {
		if m.kind != hidden {
			continue
		}
		switch match := greptileBracket.FindStringSubmatch(prBody[m.at:]); {
		case match == nil:
		case open == "" && match[1] == "":
			open, from = match[2], m.at
		case open == match[2] && match[1] == "/":
			out.WriteString(prBody[from:m.at] + "\n")
			open = ""
		}
	}
	if open != "" {
		out.WriteString(prBody[from:])
	}
	return out.String()
}
