package worktree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// hunk is one difference between a file as a fix left it and another version.
type hunk struct {
	// start and end bound the fix's lines, counted from 0.
	start, end int
	// fixed holds those lines, and other what the other version has in their place.
	fixed, other []string
}

var hunkRange = regexp.MustCompile(`^@@ -(\d+)(,0)?`)

// parseHunks reads the patch of one file, without context.
func parseHunks(patch string) (hunks []hunk) {
	for line := range strings.Lines(patch) {
		last := len(hunks) - 1
		if match := hunkRange.FindStringSubmatch(line); match != nil {
			start, _ := strconv.Atoi(match[1])
			if match[2] == "" { // An empty range names the line before it.
				start--
			}
			hunks = append(hunks, hunk{start: start, end: start})
		} else if last >= 0 && line[0] == '-' {
			hunks[last].end, hunks[last].fixed = hunks[last].end+1, append(hunks[last].fixed, line[1:])
		} else if last >= 0 && line[0] == '+' {
			hunks[last].other = append(hunks[last].other, line[1:])
		}
	}
	return hunks
}

// fate is what has become of one hunk of a fix. A greater one is worse.
type fate int

const (
	intact    fate = iota
	reworked       // it has changed, and is still recognisable
	rewritten      // other code stands there, or none, and only history can tell whether that came from the fix
	reverted       // the code before it is back
)

// tally counts the pieces that one text has more often than another, and below zero those it has less often.
type tally map[string]int

// A splitter cuts a line into the pieces that are compared.
type splitter func(line string) []string

var (
	word = regexp.MustCompile(`[\pL\pN_]+`)
	sign = regexp.MustCompile(`\S`)
)

func words(line string) []string     { return word.FindAllString(line, -1) }
func signs(line string) []string     { return sign.FindAllString(line, -1) }
func exactLine(line string) []string { return []string{line} }

// codeLine ignores spacing, and a line such as a lone brace, which may belong to anything.
func codeLine(line string) []string {
	if !word.MatchString(line) {
		return nil
	}
	return []string{strings.Join(strings.Fields(line), " ")}
}

// surplusOf returns what the fix's side of the hunks has over the other.
func surplusOf(split splitter, hunks ...hunk) tally {
	t := tally{}
	count := func(lines []string, by int) {
		for _, line := range lines {
			for _, piece := range split(line) {
				if t[piece] += by; t[piece] == 0 {
					delete(t, piece)
				}
			}
		}
	}
	for _, h := range hunks {
		count(h.fixed, 1)
		count(h.other, -1)
	}
	return t
}

// overlap compares a fix with a later change, by their distinct pieces.
type overlap struct {
	// Of those that the fix added, some are gone. Of those that it removed, some are back.
	added, gone, removed, back int
	// The later change has brought others, and taken others away.
	brought, taken int
}

func overlapOf(fix, later tally) (o overlap) {
	for _, n := range fix {
		if n > 0 {
			o.added++
		} else {
			o.removed++
		}
	}
	for piece, n := range later {
		switch {
		case n > 0 && fix[piece] > 0:
			o.gone++
		case n > 0:
			o.taken++
		case fix[piece] < 0:
			o.back++
		default:
			o.brought++
		}
	}
	return o
}

// minMovedBlock is how many lines must turn up in another file for that to be no coincidence.
const minMovedBlock = 3

// laterWork is how a file of a fix has changed since.
type laterWork struct {
	hunks []hunk
	// elsewhere reports whether any file has gained a line.
	elsewhere func(codeLine string) bool
}

// fateOf judges a hunk of the fix, whose lines are compared as split gives them.
func (w laterWork) fateOf(fix hunk, split splitter) fate {
	first, _ := slices.BinarySearchFunc(w.hunks, fix.start, func(h hunk, start int) int { return h.end - start })
	past, _ := slices.BinarySearchFunc(w.hunks, fix.end+1, func(h hunk, end int) int { return h.start - end })
	near := w.hunks[first:past]
	o := overlapOf(surplusOf(split, fix), surplusOf(split, near...))
	onlyTakenOut := o.removed == 0 && o.gone == o.added && o.brought+o.taken == 0
	switch {
	case o.gone+o.back == 0 && (o.removed == 0 || o.added > 0 || o.brought == 0):
		return intact
	case o.back > 0 && (o.gone > 0 || o.added == 0) && (o.back == o.removed || o.brought == 0):
		return reverted
	case o.added > 0 && w.moved(fix, !onlyTakenOut || o.added >= minMovedBlock):
		return reworked
	case onlyTakenOut:
		return reverted
	}
	if o = overlapOf(surplusOf(words, fix), surplusOf(words, near...)); o.added+o.removed == 0 {
		o = overlapOf(surplusOf(signs, fix), surplusOf(signs, near...))
	}
	if 2*o.gone > o.added || o.added == 0 && 2*o.back > o.removed {
		return rewritten
	}
	return reworked
}

// moved reports whether the lines that a hunk added are still in the file, or with anyFile in another.
func (w laterWork) moved(fix hunk, anyFile bool) bool {
	inFile, found := surplusOf(codeLine, w.hunks...), false
	for line, n := range surplusOf(codeLine, fix) {
		if n > 0 && inFile[line] > 0 && (!anyFile || !w.elsewhere(line)) {
			return false
		}
		found = found || n > 0
	}
	return found
}

// fatesOf judges the hunks of a fix to one file. Those that change only spacing count if it has no others.
func (w laterWork) fatesOf(fix []hunk) []fate {
	split := exactLine
	if slices.ContainsFunc(fix, func(h hunk) bool { return len(surplusOf(codeLine, h)) > 0 }) {
		split = codeLine
	}
	fates := make([]fate, len(fix))
	for i, h := range fix {
		fates[i] = w.fateOf(h, split)
	}
	if !slices.Contains(fates, reworked) && !slices.Contains(fates, rewritten) {
		return fates
	}
	for i, h := range fix { // Work on one part of a fix may leave another, such as an import, without a use.
		if fates[i] == reverted && len(h.other) == 0 {
			fates[i] = rewritten
		}
	}
	return fates
}
