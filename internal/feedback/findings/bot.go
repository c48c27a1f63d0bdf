package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// bot describes what one review bot posts. Its patterns match labels: see words.
type bot struct {
	logins []string
	// footers matches the lines of boilerplate that may end a paragraph.
	footers phrasing
	// folds matches the summaries of the <details> that are boilerplate.
	folds phrasing
	// quota and status match blocks that tell of the bot and not of the code.
	quota, status phrasing
	// summary matches the raw text of a conversation comment that is really a review.
	summary *regexp.Regexp

	// finding reads one finding. It is optional: the default knows badges and boilerplate.
	finding func(r *reading, blocks []block) Finding
	// body reads a review or a conversation comment. What it neither adds nor keeps is dropped.
	body func(r *reading, blocks []block)
}

var bots = map[string]*bot{}

func register(b *bot) *bot {
	for _, login := range b.logins {
		bots[login] = b
	}
	return b
}

// reading collects what a bot's reader makes of one comment.
type reading struct {
	Comment
	bot   *bot
	found []Finding
	// rest is the text that no reader knew, and restAt its position among found.
	rest   []block
	restAt int
	notice string
}

func (b *bot) read(c Comment) []Finding {
	var doc document
	r := reading{Comment: c, bot: b}
	blocks := doc.split(c.Body, 0)
	var found []Finding
	if c.Source == feedback.Inline {
		found = []Finding{r.readInline(blocks)}
	} else {
		found = r.readBody(blocks)
	}
	if doc.tooDeep || len(found) > maxFindings {
		return []Finding{{Body: c.Body}}
	}
	return found
}

func (b *bot) markSummary(body string, found []Finding) {
	isSummary := b.summary != nil && b.summary.MatchString(body)
	for i, f := range found {
		found[i].Summary = f.Notice == "" && (isSummary || f.Key != "")
	}
}

func (r *reading) readInline(blocks []block) Finding {
	f := r.finding(blocks)
	f.Key = ""
	switch {
	case f.Body == "" && r.IsReply:
		f.Body, f.Notice = r.Body, noticeStatus
	case f.Body == "":
		f.Body = r.Body
	case isAcknowledgement(f.Body), r.IsReply && onlyThanks(f.Body):
		f.Notice = noticeAcknowledgement
	case r.IsReply:
		if visible := r.strip(blocks); len(visible) == 1 {
			f.Notice = r.bot.noticeIn(visible[0])
		}
	}
	if stance, notice := r.endsTheMatter(blocks); stance != "" {
		f.Stance, f.Notice = stance, notice
	}
	return f
}

func (r *reading) readBody(blocks []block) []Finding {
	r.bot.body(r, blocks)
	makeKeysUnique(r.found)
	rest := Finding{Body: join(r.rest)}
	switch {
	case rest.Body == "" && len(r.found) == 0:
		return []Finding{{Body: cmp.Or(join(r.strip(blocks)), r.Body), Notice: cmp.Or(r.notice, noticeSummary)}}
	case rest.Body == "":
		return r.found
	case onlyThanks(rest.Body) || isAcknowledgement(rest.Body):
		rest.Notice = noticeAcknowledgement
	}
	rest.Severity, _ = cutBadges(rest.Body)
	return slices.Insert(r.found, r.restAt, rest)
}

func (r *reading) finding(blocks []block) Finding {
	if r.bot.finding != nil {
		return r.bot.finding(r, blocks)
	}
	severity, body := cutBadges(join(r.strip(blocks)))
	return Finding{Body: body, Severity: severity}
}

// keep saves text that is no finding of a known shape, unless it is boilerplate or a notice.
func (r *reading) keep(blocks ...block) {
	for _, b := range r.strip(blocks) {
		if notice := r.bot.noticeIn(b); notice != "" {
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

// add saves a finding, keyed by its file and title unless the bot gave it an id.
func (r *reading) add(f Finding) {
	if f.Key == "" {
		f.Key = Fingerprint(f.Path, title(f.Body))
	}
	r.found = append(r.found, f)
}

var number = regexp.MustCompile(`\d+`)

// addSection saves the findings split from a section, and the stray text between
// them. If they are not as many as its label says, it saves the section whole instead.
func (r *reading) addSection(label string, whole []block, found []Finding, stray []block) {
	stated, err := strconv.Atoi(number.FindString(label))
	if err == nil && stated == 0 && len(found) == 0 {
		r.keep(stray...)
		return
	}
	blank := slices.ContainsFunc(found, func(f Finding) bool { return f.Body == "" })
	if blank || len(found) == 0 || err == nil && stated != len(found) {
		r.add(Finding{Key: Fingerprint("", number.ReplaceAllString(label, "")), Body: join(whole)})
		return
	}
	r.keep(stray...)
	for _, f := range found {
		r.add(f)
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
