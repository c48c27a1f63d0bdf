package findings

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// place is a file and its lines.
type place struct {
	path      string
	from, end int
}

// newPlace reads a range of which either number may be missing.
func newPlace(path, from, to string) place {
	// GitHub breaks long paths with zero-width spaces.
	p := place{path: strings.TrimSpace(strings.ReplaceAll(path, "\u200b", ""))}
	p.from, _ = strconv.Atoi(from)
	p.end, _ = strconv.Atoi(to)
	if p.end <= p.from {
		p.from, p.end = 0, p.from
	}
	return p
}

func (f Finding) at(p place) Finding {
	f.Path, f.StartLine, f.Line = p.path, p.from, p.end
	return f
}

const (
	lineRange = `(\d{1,9})(?:[-–]L?(\d{1,9}))?`
	lineEnd   = `[ \t\r]*(?:\n|$)`
	codePlace = "`([^`\n]+):" + lineRange + "`"
)

// The ways in which a place is written. Each captures the path, if it has one, and then the range.
var (
	boldPlace    = regexp.MustCompile("^\\*\\*`?([^*`\n]+):" + lineRange + "`?\\*\\*:?[ \t\r]*\n?")
	placeLine    = regexp.MustCompile(`^\s*` + codePlace + `(?:` + lineEnd + `|(?::| [-–—·]) )`)
	permalink    = regexp.MustCompile(`^https://\S+?/blob/[0-9a-f]+/([^#\s]+)#L` + lineRange + `\s*`)
	fileThenLine = regexp.MustCompile("^`([^`\n]+?)(?::" + lineRange + ")?`(?:, lines? " + lineRange + `)?(?: \(\[link\]\(\S*\)\))?` + lineEnd)
	afterTitle   = regexp.MustCompile(`^(.*\*\*)[ ·—-]+\[?` + codePlace + `(?:\]\(\S*\))?(?: *<a [^<>]*>[^<>]*</a>)?(` + lineEnd + `)`)
	placeInTitle = regexp.MustCompile("([^\\s<>`]+\\.\\w+):" + lineRange)
	linesOnly    = regexp.MustCompile("^\\s*(?:Line range hint )?`?L?" + lineRange + "`?:[ \t]*")
)

// cutPlace takes the file and lines out of the first line of the blocks.
func cutPlace(blocks []block) (place, []block) {
	if len(blocks) == 0 || blocks[0].kind != prose {
		return place{}, blocks
	}
	raw := blocks[0].raw
	for _, form := range []*regexp.Regexp{boldPlace, placeLine, permalink, fileThenLine} {
		match := form.FindStringSubmatch(raw)
		if match == nil {
			continue
		}
		at := newPlace(match[1], match[2], match[3])
		if form == fileThenLine && match[4] != "" {
			at = newPlace(match[1], match[4], match[5])
		} else if path, err := url.PathUnescape(at.path); form == permalink && err == nil {
			at.path = path
		}
		return at, withFirst(blocks, raw[len(match[0]):])
	}
	if match := afterTitle.FindStringSubmatch(raw); match != nil {
		return newPlace(match[2], match[3], match[4]), withFirst(blocks, match[1]+match[5]+raw[len(match[0]):])
	}
	return place{}, blocks
}

var (
	titleMarkup = regexp.MustCompile("</?(?:code|strong|b|em|h[1-6])>|^#+ |`|\\*\\*")
	fileTitle   = regexp.MustCompile(`^(?:(\S+?|.*?[./]\S+?)(?:-\d+-\d+)?(?: \(\d+\)|: \d+)|([^\s:]*[./][^\s:]*\w))$`)
)

// fileIn returns the path of a title that names nothing but a file, and perhaps how many findings it has.
func fileIn(title string) string {
	match := fileTitle.FindStringSubmatch(strings.TrimSpace(titleMarkup.ReplaceAllString(title, "")))
	if match == nil {
		return ""
	}
	return html.UnescapeString(cmp.Or(match[1], match[2]))
}
