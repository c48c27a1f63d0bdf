package findings

import (
	"net/url"
	"regexp"
)

var _ = register(&bot{
	logins: []string{"chatgpt-codex-connector"},
	footers: phrases(
		`useful react with`, `here are some automated review suggestions for this pull request`,
		`reviewed commit [0-9a-f]{7,40}`,
	),
	folds: phrases(`about codex in github`),
	quota: phrases(
		`you have reached your codex usage limits(?: \w+){0,50}`, `codex usage limits have been reached(?: \w+){0,50}`,
	),
	status:  phrases(`to use codex here(?: \w+){1,15}`, `codex review something went wrong(?: \w+){0,15}`),
	summary: regexp.MustCompile(`(?m)^#+ .{0,3}Codex Review\s*$`),
	body:    codexBody,
})

var (
	codexClean       = phrases(`codex review didn t find any major issues(?: \w+){0,8}`)
	codexReservation = regexp.MustCompile(`\b(?:but|however|though|except|should|consider|minor)\b`)
	codexPermalink   = regexp.MustCompile(`^https://\S+?/blob/[0-9a-f]+/([^#\s]+)#L` + lineRange + `\s*`)
)

// codexBody splits at each badge, or at the link to its lines that comes just before.
func codexBody(r *reading, blocks []block) {
	blocks = r.strip(blocks)
	linked := func(i int) bool {
		return i >= 0 && blocks[i].kind == prose && codexPermalink.MatchString(blocks[i].raw)
	}
	afterLink := func(i int) string { return codexPermalink.ReplaceAllString(blocks[i].raw, "") }
	badged := func(i int) bool {
		return i < len(blocks) && blocks[i].kind == prose && leadingBadge.MatchString(afterLink(i))
	}
	bareLink := func(i int) bool { return linked(i) && afterLink(i) == "" }
	before, entries := groups(blocks, func(i int) bool {
		return bareLink(i) && badged(i+1) || badged(i) && !bareLink(i-1)
	})
	for _, b := range before {
		clean := codexClean.MatchString(b.label) && !codexReservation.MatchString(b.label)
		if !clean && b.label != "codex review" {
			r.keep(b)
		}
	}
	for _, entry := range entries {
		var at place
		own := entry
		if match := codexPermalink.FindStringSubmatch(entry[0].raw); match != nil {
			at = newPlace(match[1], match[2], match[3])
			if path, err := url.PathUnescape(at.path); err == nil {
				at.path = path
			}
			own = withFirst(entry, entry[0].raw[len(match[0]):])
		}
		if f := r.finding(own); f.Body != "" {
			r.add(f.at(at))
		} else {
			r.keep(entry...)
		}
	}
}
