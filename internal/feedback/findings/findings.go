// Package findings turns the text of a comment into the findings that it holds.
// It does no I/O. Whatever it does not recognise it keeps, because a lost
// finding is worse than a needless one.
package findings

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	// maxBody is twice the 65,536 four-byte characters that GitHub accepts.
	maxBody     = 512 << 10
	keptStart   = 4 << 10
	maxNesting  = 32
	maxFindings = 500
)

const (
	critical = "critical"
	major    = "major"
	minor    = "minor"
	nit      = "nit"
)

const (
	noticeAcknowledgement = "only an acknowledgement"
	noticeQuota           = "a quota notice"
	noticeStatus          = "a status notice"
	noticeRetraction      = "the bot has marked it as over"
	noticeSummary         = "a summary with no findings"
)

// Comment is a text and what is known of its origin.
type Comment struct {
	// Bot is the bot's login without "[bot]". It is empty for a person.
	Bot     string
	Source  feedback.Source
	Body    string
	IsReply bool
	// HasInline is set for a review that has inline comments.
	HasInline bool
}

// Finding is one thing that a comment says.
type Finding struct {
	// Key is unique within the comment and survives edits. It is empty for the
	// comment itself: all of it, or what is left beside the findings split from it.
	Key string
	// Path and the lines are set where the text names them. StartLine is 0 for a single line.
	Path      string
	StartLine int
	Line      int
	// Body is the finding's own Markdown without the bot's boilerplate.
	Body string
	// Severity is critical, major, minor, nit or empty.
	Severity string
	// Notice says why the text asks for nothing.
	Notice string
	Stance feedback.Stance
	// Oversize names the limit that the text passed. Body then holds only its start.
	Oversize string
	// Summary marks review feedback that a bot posted as a conversation comment
	// or wrote into the description.
	Summary bool
	// Drifted marks a section that is kept whole, because it states another number of findings than were read.
	Drifted bool
}

// Read returns the findings of a comment in the order of its text: at least
// one, unless the text is blank.
func Read(c Comment) []Finding {
	c.Body = trim(c.Body)
	if c.Body == "" {
		return nil
	}
	known := bots[strings.ToLower(c.Bot)]
	var found []Finding
	switch {
	case len(c.Body) > maxBody:
		found = []Finding{oversize(c.Body)}
	case isAcknowledgement(c.Body):
		return []Finding{{Body: c.Body, Notice: noticeAcknowledgement, Stance: acknowledgementsStance(c.Body)}}
	case known != nil:
		found = known.read(c)
	case c.Bot == "" && isBotCommand(c.Body):
		return []Finding{{Body: c.Body, Stance: feedback.Order, Notice: noticeCommand}}
	case c.Bot == "" && leadingNit.MatchString(c.Body):
		return []Finding{{Body: c.Body, Severity: nit}}
	case c.Bot == "":
		stance, notice := personsStance(c.Body)
		return []Finding{{Body: c.Body, Stance: stance, Notice: notice}}
	default:
		return []Finding{{Body: c.Body}}
	}
	if known != nil && c.Source == feedback.Conversation {
		known.markSummary(c.Body, found)
	}
	return found
}

var leadingNit = regexp.MustCompile(`(?i)^[*_\[(]{0,3}nit(?:pick)?(?: ?\([\w -]{1,20}\))?[*_]{0,2} ?[:\])]`)

func trim(text string) string { return strings.TrimSpace(safetext.Decode(text)) }

func oversize(text string) Finding {
	return Finding{
		Body:     strings.Clone(safetext.Head(text, keptStart)),
		Oversize: fmt.Sprintf("the text is longer than the limit of %d KiB", maxBody>>10),
	}
}
