package policy

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const commentColumn = 44

// YAML writes the policy as a valid file, with each value's source in a comment.
// It holds no control character, so it is safe to print.
func (e *Effective) YAML() string {
	return strings.Join(e.lines(schema, "", e.Policy, ""), "\n") + "\n"
}

func (e *Effective) lines(section *key, path string, values map[string]any, indent string) (lines []string) {
	for _, k := range section.children {
		value, isSet := values[k.name]
		path, head := join(path, k.name), indent+k.name+":"
		keys, _ := value.(map[string]any)
		entries, _ := value.([]map[string]any)
		switch {
		case !isSet || (keys != nil && len(keys) == 0):
		case keys != nil:
			lines = append(append(lines, head), e.lines(k, path, keys, indent+"  ")...)
		case len(entries) > 0:
			lines = append(lines, head)
			for i, entry := range entries {
				own := e.lines(k, fmt.Sprintf("%s[%d]", path, i), entry, indent+"    ")
				own[0] = indent + "  - " + strings.TrimLeft(own[0], " ")
				lines = append(lines, own...)
			}
		default:
			lines = append(lines, fmt.Sprintf("%-*s # %s", commentColumn, head+" "+inline(value), graphic(e.Sources[path].String())))
		}
		if path == guardsKey {
			lines = append(lines, builtInGuardLines(e.BuiltInGuards)...)
		}
	}
	return lines
}

// String gives the source in a few words.
func (s Source) String() string {
	text := s.Kind
	switch s.Kind {
	case FromEnvironment:
		text = "$" + s.Variable
	case FromFile:
		text = fmt.Sprintf("%s:%d", filepath.Base(s.File), s.Line)
	case FromReposEntry:
		text = fmt.Sprintf("%s:%d, the entry for %s", filepath.Base(s.File), s.Line, s.Entry)
	}
	return strings.TrimSuffix(text+"; "+s.Note, "; ")
}

// inline writes a value on one line.
func inline(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return quote(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []string:
		words := make([]string, len(value))
		for i, word := range value {
			words[i] = quote(word)
		}
		return "[" + strings.Join(words, ", ") + "]"
	}
	return fmt.Sprint(value)
}

var needsNoQuotes = regexp.MustCompile(`^(?:[A-Za-z/][\w./-]*|(?:\d+(?:[dhms]|ms))+)$`)

func quote(text string) string {
	_, isBool := booleans[strings.ToLower(text)]
	switch {
	case needsNoQuotes.MatchString(text) && !isBool && !strings.EqualFold(text, "null"):
		return text
	case strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // Each of Go's escapes means the same in YAML.
}
