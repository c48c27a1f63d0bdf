package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// reading collects what is made of one comment of a known bot.
type reading struct {
	Comment
	bot   *bot
	found []Finding
	// rest is the text that no reader knew, and restAt its position among found.
	rest   []block
	restAt int
	notice string
	// verdict only sums up the findings, unless there are none to sum up, here or in threads.
	verdict    []block
	hasThreads bool
}

func (b *bot) read(c Comment) []Finding {
	var doc document
	r := reading{Comment: c, bot: b}
	blocks := doc.split(unwrap(c.Body), 0)
	var found []Finding
	switch {
	case r.isInline():
		found = []Finding{r.readInline(blocks)}
	case b.report != nil && b.report.MatchString(c.Body) && !slices.ContainsFunc(blocks, func(c block) bool { return badge.MatchString(c.raw) }):
		found = []Finding{{Body: c.Body, Notice: noticeStatus}}
	default:
		found = r.readBody(blocks)
	}
	if doc.tooDeep || len(found) > maxFindings {
		return []Finding{{Body: c.Body}}
	}
	return found
}

func (r *reading) isInline() bool { return r.Source == feedback.Inline }

func (b *bot) markSummary(body string, found []Finding) {
	isSummary := b.summary != nil && b.summary.MatchString(body)
	for i, f := range found {
		found[i].Summary = f.Notice == "" && (isSummary || f.Key != "")
	}
}

var withdrawnFinding = regexp.MustCompile(`\b(?:my|the|this) (?:\w+ )?(?:finding|comment|concern|suggestion) (?:(?:is|remains|stays) withdrawn|was (?:incorrect|wrong|mistaken|a false positive))\b`)

var anotherFinding = regexp.MustCompile(`\b(?:instead|consider|recommend|suggest|needs?|must|(?:real|actual) (?:issue|problem|bug))\b`)

// onlyWithdraws reports whether a bot's paragraph takes its finding back, and puts no other in its place.
func onlyWithdraws(b block) bool {
	return withdrawnFinding.MatchString(b.label) && !askingMore.MatchString(b.raw) && !anotherFinding.MatchString(b.label)
}

func (r *reading) readInline(blocks []block) Finding {
	f := r.finding(blocks)
	f.Key = ""
	visible := r.strip(blocks)
	switch {
	case f.Body == "" && r.IsReply:
		f.Body, f.Notice = r.Body, noticeStatus
	case f.Body == "":
		f.Body = r.Body
	case isAcknowledgement(f.Body), r.IsReply && onlyThanks(f.Body):
		f.Notice = noticeAcknowledgement
	case len(visible) > 0 && matches(r.bot.retraction, visible[len(visible)-1].label):
		f.Notice = noticeRetraction
	case r.IsReply && len(visible) == 1:
		if f.Notice = r.bot.noticeIn(visible[0]); onlyWithdraws(visible[0]) {
			f.Notice = noticeWithdrawal
		}
	}
	if stance, notice := r.endsTheMatter(blocks); stance != "" {
		f.Stance, f.Notice = stance, notice
	}
	return f
}

func (r *reading) readBody(blocks []block) []Finding {
	r.walk(blocks, false)
	if !r.HasInline && !r.hasThreads && len(r.found) == 0 && !isContent(join(r.verdict)) {
		r.keep(r.verdict...)
	}
	makeKeysUnique(r.found)
	rest := Finding{Body: join(r.rest)}
	switch {
	case rest.Body == "" && len(r.found) == 0:
		return []Finding{{Body: cmp.Or(join(r.strip(blocks)), r.Body), Notice: cmp.Or(r.notice, noticeSummary)}}
	case rest.Body == "":
		return r.found
	case onlyThanks(rest.Body) || isAcknowledgement(rest.Body):
		rest.Notice = noticeAcknowledgement
	case len(r.found) > 0 && !slices.ContainsFunc(r.rest, func(b block) bool { return b.kind != heading && b.kind != rule }):
		return r.found // Only their headings are left.
	}
	rest.Severity, _ = cutBadges(rest.Body)
	return slices.Insert(r.found, r.restAt, rest)
}

// keep saves text that is no finding of a known shape, unless it is boilerplate or a notice.
func (r *reading) keep(blocks ...block) {
	for _, b := range r.strip(blocks) {
		if notice := r.bot.noticeIn(b); notice != "" || r.bot.isFiller(b) || b.kind == quote && strings.Trim(b.raw, "> \t\r\n") == "" {
			r.notice = cmp.Or(r.notice, notice)
			continue
		}
		if len(r.rest) == 0 {
			if b.kind == rule {
				continue
			}
			r.restAt = len(r.found)
		}
		r.rest = append(r.rest, b)
	}
}

// add saves findings, each keyed by its file and title unless the bot gave it an id.
func (r *reading) add(found ...Finding) {
	for _, f := range found {
		if f.Key == "" {
			f.Key = Fingerprint(f.Path, title(f.Body))
		}
		r.found = append(r.found, f)
	}
}

var titlePattern = regexp.MustCompile(`^(?:\*\*.+?\*\*|#.+|.+?(?:[.?!]\s|\n|$))`)

// title is the bold text or heading that opens a finding, else its first sentence.
func title(body string) string { return titlePattern.FindString(body) }

// makeKeysUnique tells namesakes apart by their text, so that their order does not matter.
func makeKeysUnique(found []Finding) {
	uses := map[string]int{}
	for _, f := range found {
		uses[f.Key]++
	}
	seen := map[string]int{}
	for i, f := range found {
		if uses[f.Key] > 1 {
			f.Key += "-" + Fingerprint(f.Path, f.Body)
		}
		if seen[f.Key]++; seen[f.Key] > 1 {
			f.Key += "-" + strconv.Itoa(seen[f.Key])
		}
		found[i] = f
	}
}
