package findings

import (
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

var greptile = register(&bot{
	logins: []string{"greptile-apps"},
	footers: phrases(
		`(?:reviews \d+ )?last reviewed commit(?: [^ ]+){0,30}`, `\d+ files? reviewed (?:\d+|no) comments?(?: edit code review agent settings greptile)?`,
		`edit code review agent settings greptile`, `greptile also left \d+ inline comments? on this pr`,
		`\d \d (?:reply to|you can|greptile learns)(?: \w+){0,25}`,
		`note if this suggestion doesn t match your team s coding style(?: \w+){0,20}`,
	),
	folds: phrases(`prompt to fix(?: all)? with ai|fix with agent prompt|context used(?: \d+)?`),
	quota: phrases(
		`(?:\w+ ){1,4}(?:has|have) reached (?:the|its|your)(?: \w+){0,4} limit for trial accounts(?: \w+){0,20}`,
		`your (?:free )?trial has ended(?: \w+){0,30}`,
	),
	status:  phrases(`too many files changed for review(?: \w+){0,15}`, `skipped this pr(?: \w+){0,20}`),
	summary: regexp.MustCompile(`(?im)(?:>|^#+ |^\*\*)(?:greptile (?:summary|overview)|confidence score|comments outside diff)|<!-- greptile_`),
	body:    func(r *reading, blocks []block) { greptileWalk(r, blocks, false) },
})

var (
	greptileSection  = phrases(`(?:comments outside diff|additional comments)(?: \d+)?`)
	greptileOverview = phrases(
		`greptile (?:summary|overview)|summary|confidence score \d+ \d+|important files changed|file analysis|(?:key )?changes`,
		`(?:(?:sequence|class|state|entity relationship) )?diagram|flowchart`,
	)
	greptilePlace = regexp.MustCompile("^`([^`\n]+?)(?::" + lineRange + ")?`(?:, lines? " + lineRange + `)?(?: \(\[link\]\(\S*\)\))?[ \t\r]*(?:\n|$)`)
)

func greptileWalk(r *reading, blocks []block, inOverview bool) {
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		switch {
		case b.kind == details && greptileSection.MatchString(b.label):
			greptileSplit(r, b.label, blocks[i:i+1], b.children())
		case (b.kind == heading || b.kind == prose) && greptileSection.MatchString(b.label):
			n := leading(blocks[i+1:], func(c block) bool { return c.kind == item || c.kind == prose || c.kind == code })
			greptileSplit(r, b.label, r.strip(blocks[i:i+1+n]), blocks[i+1:i+1+n])
			i += n
		case b.kind == details && greptileOverview.MatchString(b.label):
			greptileWalk(r, b.children(), true)
		case b.kind == heading && greptileOverview.MatchString(b.label):
			inOverview = true
			continue
		case inOverview && strings.HasPrefix(b.raw, "```mermaid"):
			// The diagram ends the overview, as does the footer.
		case b.kind == prose && r.bot.footers.MatchString(b.label):
			r.keep(b)
		case b.kind == hidden, inOverview && isNarrative(b):
			continue
		case isThreadLink(b), b.kind == heading && b.label == "findings":
		default:
			r.keep(b)
		}
		inOverview = false
	}
}

// greptileSplit reads a list with one finding to an item.
func greptileSplit(r *reading, label string, whole, parts []block) {
	var found []Finding
	var stray []block
	for _, part := range parts {
		if part.kind != item {
			stray = append(stray, part)
			continue
		}
		var at place
		blocks := part.children()
		if len(blocks) > 0 {
			if match := greptilePlace.FindStringSubmatch(blocks[0].raw); match != nil {
				at = newPlace(match[1], match[2], match[3])
				if match[4] != "" {
					at = newPlace(match[1], match[4], match[5])
				}
				blocks = withFirst(blocks, blocks[0].raw[len(match[0]):])
			}
		}
		found = append(found, r.finding(blocks).at(at))
	}
	r.addSection(label, whole, found, stray)
}

// InDescription returns the findings that Greptile wrote into a pull request's
// description, each with a Key. The author's own text is never among them.
func InDescription(prBody string) []Finding {
	if !strings.Contains(prBody, greptileMarker) {
		return nil
	}
	var found []Finding
	for _, f := range Read(Comment{Bot: greptile.logins[0], Source: feedback.Conversation, Body: greptilePart(prBody)}) {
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
