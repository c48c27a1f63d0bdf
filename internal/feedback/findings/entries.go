package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// entries splits a list into its findings, whether each is a paragraph that opens with its place, a list
// item or a <details>, and however they are grouped by file. The path is that of the group, if any.
func (r *reading) entries(parts []block, path string) (found []Finding, stray []block) {
	var open []block
	end := func() {
		if len(open) > 0 {
			found, open = append(found, r.findingIn(path, open)), nil
		}
	}
	blocks := r.entryBlocks(parts)
	for i, b := range blocks {
		afterBreak := len(open) == 0 || blocks[i-1].kind == rule || blocks[i-1].kind == hidden
		switch {
		case opensEntry(b), path != "" && afterBreak && b.kind == prose && linesOnly.MatchString(b.raw):
			end()
			open = []block{b}
		case b.kind == heading && fileIn(b.raw) != "":
			end()
			path = fileIn(b.raw)
		case len(open) > 0 && (b.kind != details || path != "" || !placeInTitle.MatchString(b.summary)):
			open = append(open, b)
		case b.kind == item && (path == "" || hasPlace(b)):
			found = append(found, r.finding(b.children()))
		case b.kind == details && !r.bot.isFold(b):
			end()
			inner, beside := r.folded(b, path)
			found, stray = append(found, inner...), append(stray, beside...)
		default:
			stray = append(stray, b)
		}
	}
	end()
	return found, stray
}

// entryBlocks drops filler and subtitles, and parts entries that no blank line divides, which Markdown runs together.
func (r *reading) entryBlocks(parts []block) (blocks []block) {
	for _, b := range parts {
		if b.kind != prose && b.kind != item {
			blocks = append(blocks, b)
			continue
		}
		from, at := 0, 0
		for line := range strings.Lines(b.raw) {
			if at > 0 && boldPlace.MatchString(line) {
				blocks = append(blocks, b.rewritten(b.raw[from:at]))
				from, b.kind = at, prose
			}
			at += len(line)
		}
		blocks = append(blocks, b.rewritten(b.raw[from:]))
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return b.kind != details && (matches(r.bot.filler, b.label) || r.bot.isSection(b)) })
}

// folded reads a <details> that holds a group of findings, or else one.
func (r *reading) folded(b block, path string) (found []Finding, stray []block) {
	blocks := b.children()
	titled := placeInTitle.FindStringSubmatch(b.summary)
	if file := fileIn(b.summary); file != "" || titled == nil && (statedCount.MatchString(b.summary) || r.holdsEntries(blocks)) {
		found, stray = r.entries(blocks, cmp.Or(file, path))
		if beside := join(r.strip(stray)); beside != "" {
			return found, []block{b.rewritten(b.summary + "\n\n" + beside + "\n\n")}
		}
		return found, nil
	}
	f := r.findingIn(path, blocks)
	if titled != nil && f.Line == 0 {
		f = f.at(newPlace(titled[1], titled[2], titled[3]))
	}
	severity, name := cutBadges(b.summary)
	if f.Severity = cmp.Or(f.Severity, severity); !strings.HasPrefix(f.Body, "**") {
		f.Body = strings.TrimSpace(name + "\n\n" + f.Body)
	}
	return []Finding{f}, nil
}

// holdsEntries reports whether blocks are a list of findings rather than the text of one.
func (r *reading) holdsEntries(blocks []block) bool {
	if len(blocks) > 0 && blocks[0].kind == details && !r.bot.isFold(blocks[0]) {
		return fileIn(blocks[0].summary) != "" || placeInTitle.MatchString(blocks[0].summary)
	}
	if len(blocks) > 0 && blocks[0].kind == item {
		return hasPlace(blocks[0])
	}
	return len(blocks) > 1 && slices.ContainsFunc(blocks[1:], opensEntry)
}

func hasPlace(container block) bool {
	at, _ := cutPlace(container.children())
	return at.path != ""
}

// opensEntry reports whether a paragraph starts with a file and line that stand apart from its sentences.
func opensEntry(b block) bool {
	return b.kind == prose && (boldPlace.MatchString(b.raw) || placeLine.MatchString(b.raw))
}

// opensFinding reports whether the blocks start with a finding, even where no section announces one.
func opensFinding(blocks []block) bool {
	switch b := blocks[0]; {
	case b.kind == heading:
		under := blocks[1 : 1+leading(blocks[1:], func(c block) bool { return c.kind != heading })]
		if len(under) > 0 && (isRating(under[0]) || under[0].marker() == "description start") {
			return true
		}
		return len(under) > 0 && !opensFinding(under) && slices.ContainsFunc(under, func(c block) bool { return hiddenID.MatchString(c.comment()) })
	case isPermalink(b):
		return len(blocks) > 1 && leadingBadge.MatchString(blocks[1].raw)
	default:
		return opensEntry(b) || b.kind == prose && leadingBadge.MatchString(permalink.ReplaceAllString(b.raw, ""))
	}
}

func isRating(b block) bool {
	line, _ := b.firstLine()
	severity, _ := header(line)
	return b.kind == prose && severity != ""
}

func isPermalink(b block) bool {
	return b.kind == prose && permalink.MatchString(b.raw) && permalink.ReplaceAllString(b.raw, "") == ""
}

func (r *reading) finding(blocks []block) Finding { return r.findingIn("", blocks) }

var (
	hiddenID       = regexp.MustCompile(`^(?:cr-comment:v\d+:|BUGBOT_BUG_ID: *)([\w-]{1,64})$`)
	hiddenLocation = regexp.MustCompile(`(?m)^(.+)#L` + lineRange)
)

// findingIn reads one finding: its hidden id, its place, its severity and its own words.
func (r *reading) findingIn(path string, blocks []block) Finding {
	var f Finding
	var locations [][]string
	for _, b := range blocks {
		if match := hiddenID.FindStringSubmatch(b.comment()); match != nil {
			f.Key = match[1]
		} else if list, ok := strings.CutPrefix(b.comment(), "LOCATIONS START"); ok {
			locations = hiddenLocation.FindAllStringSubmatch(list, -1)
		}
	}
	blocks = slices.DeleteFunc(r.strip(blocks), func(b block) bool {
		return b.kind == quote && r.bot.noticeIn(b) == noticeStatus && strings.HasPrefix(b.label, "tip ")
	})
	at, bulleted := place{path: path}, false
	if len(blocks) > 0 && !r.isInline() { // GitHub knows the place of an inline comment.
		bulleted = boldPlace.MatchString(blocks[0].raw)
		if lines := linesOnly.FindStringSubmatch(blocks[0].raw); lines != nil && path != "" {
			at, blocks = newPlace(path, lines[1], lines[2]), withFirst(blocks, blocks[0].raw[len(lines[0]):])
		} else if named, rest := cutPlace(blocks); named.path != "" {
			at, blocks = named, rest
		}
	}
	rated, blocks := cutHeader(blocks)
	badged, body := cutBadges(join(blocks))
	if f.Severity, f.Body = cmp.Or(rated, badged), body; bulleted {
		f.Body = strings.TrimPrefix(body, "* ")
	}
	if len(locations) == 0 {
		return f.at(at)
	}
	if len(locations) > 1 && !strings.Contains(f.Body, "Additional Locations") {
		others := make([]string, 0, len(locations)-1)
		for _, other := range locations[1:] {
			others = append(others, strings.TrimSpace(other[0]))
		}
		f.Body = strings.TrimSpace(f.Body + "\n\nAlso at: " + strings.Join(others, ", "))
	}
	return f.at(newPlace(locations[0][1], locations[0][2], locations[0][3]))
}
