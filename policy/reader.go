package policy

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/rules"
)

const (
	// maxValues and maxTextBytes also count what aliases expand to.
	maxValues    = 20_000
	maxTextBytes = 1 << 20
	// maxEntries is for overrides. Package rules has the same limit for rules, filters and guards.
	maxEntries = 200
	// schemaKey is how a JSON file tells an editor of its schema.
	schemaKey = "$schema"
)

// reader turns one file into a layer. It walks the YAML tree itself because
// decoding loses line numbers and guesses at types. What it refuses is left out.
type reader struct {
	provenance
	lines       []string
	defaults    *koanf.Koanf // nil while the defaults are read.
	environment map[string]string

	visited, textBytes int
	// mistakes are found while reading, and later ones in the policy as a whole.
	mistakes, later []Mistake
	doubts          []Mistake
}

func newReader(file string, defaults *koanf.Koanf) *reader {
	return &reader{defaults: defaults, provenance: provenance{
		file: file, origins: map[string]int{}, variables: map[string]string{}, overruled: map[string]string{},
	}}
}

// read returns nil for a file with no content.
func (r *reader) read(data []byte) layer {
	root := r.document(data)
	if root == nil {
		return nil
	}
	values := r.section(root, schema, "")
	if limit := r.limitPassed(); limit != "" {
		r.mistakes = nil
		r.fail(0, "", "the policy has more than the limit of %s, counting what aliases repeat; shorten it", limit)
		return nil
	}
	return values
}

// limitPassed names the limit on size that what was read so far has passed, or is "".
func (r *reader) limitPassed() string {
	switch {
	case r.visited > maxValues:
		return fmt.Sprintf("%d values", maxValues)
	case r.textBytes > maxTextBytes:
		return fmt.Sprintf("%d MiB of text", maxTextBytes>>20)
	}
	return ""
}

func (r *reader) fail(line int, path, format string, args ...any) {
	r.mistakes = append(r.mistakes, Mistake{Line: line, Key: path, Message: fmt.Sprintf(format, args...)})
}

func (r *reader) err() error {
	all := slices.Concat(r.mistakes, r.later)
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, byLine)
	return &Error{File: r.file, Mistakes: all}
}

func byLine(a, b Mistake) int { return a.Line - b.Line }

// follow resolves an alias, and returns nil once the file has proved too large.
func (r *reader) follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	r.visited++
	if r.textBytes += len(node.Value); r.limitPassed() != "" {
		return nil
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func (r *reader) section(node *yaml.Node, k *key, path string) map[string]any {
	values := map[string]any{}
	r.fill(values, node, k, path)
	return values
}

func (r *reader) fill(values map[string]any, node *yaml.Node, k *key, path string) {
	if node = r.follow(node); node == nil || isNull(node) {
		return
	}
	if node.Kind != yaml.MappingNode {
		r.fail(node.Line, path, "expected keys, each followed by a colon and a space: %s", strings.Join(namesOf(k.children), ", "))
		return
	}
	// Merged keys come first, so that the section's own replace them.
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			for _, source := range slices.Backward(entriesOf(pair[1])) {
				r.fill(values, source, k, path)
			}
		}
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		if r.follow(pair[0]) == nil || pair[0].Tag == "!!merge" {
			continue
		}
		name, line := strings.ToLower(strings.TrimSpace(pair[0].Value)), pair[0].Line
		child, childPath := k.child(name), join(path, name)
		switch {
		case k == schema && name == schemaKey:
		case child == nil:
			r.failUnknown(pair[0], k, path)
		case seen[name] > 0:
			r.fail(line, childPath, "is already set on line %d; keep one of the two", seen[name])
		case child.misplaced() && child.inAgents():
			r.fail(line, childPath, "is shared by all agents, so it cannot be set for one; move it to %s", child.mainPath())
		case child.misplaced():
			r.fail(line, childPath, "is shared by all repositories, so it cannot be set for one; move it to %s", child.mainPath())
		default:
			seen[name], r.origins[childPath] = line, line
			if value := r.value(pair[1], child, childPath); value != nil {
				values[name] = value
			}
		}
	}
}

func (r *reader) failUnknown(name *yaml.Node, section *key, path string) {
	// Without a space after the colon, the value, which may be a secret, is part of the key.
	word, _, glued := strings.Cut(name.Value, ":")
	advice := "remove it"
	switch {
	case glued:
		advice = "put a space after the colon"
	case strings.ContainsAny(word, "\u00a0\u200b"):
		advice = retypeSpaces
	case len(r.mistakes) < maxShown:
		advice = section.adviseOnKey(strings.ToLower(word))
	}
	r.fail(name.Line, join(path, fmt.Sprintf("%.80s", word)), "unknown key; %s", advice)
}

// entriesOf takes a lone value for a list of one.
func entriesOf(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

// value returns nil for a key that is to keep its default.
func (r *reader) value(node *yaml.Node, k *key, path string) any {
	if node = r.follow(node); node == nil || r.tagged(node, path) {
		return nil
	}
	switch {
	case k.children != nil && !k.isList():
		return r.section(node, k, path)
	case isNull(node) || (k.isList() && node.Kind == yaml.ScalarNode && node.Value == ""):
		return r.blank(k, path)
	case k.children != nil:
		return r.sections(node, k, path)
	case k.isList():
		return r.list(node, k, path)
	}
	return r.scalar(node, k, k.kind, path)
}

var leadingTag = regexp.MustCompile(`^(&\S+\s+)?!`)

// tagged reports a value such as `! pr.draft`, which would otherwise mean its
// opposite. The parser keeps no trace of a bare !, so this looks at the text.
func (r *reader) tagged(node *yaml.Node, path string) bool {
	if node.Kind != yaml.ScalarNode || node.Line > len(r.lines) {
		return false
	}
	line, column := r.lines[node.Line-1], 0
	if !strings.Contains(line, "!") {
		return false
	}
	for offset := range line {
		if column++; column < node.Column {
			continue
		}
		if !leadingTag.MatchString(line[offset:]) || strings.HasPrefix(line[offset:], "!!str ") {
			return false
		}
		r.fail(node.Line, path, quoteTheBang)
		return true
	}
	return false
}

// blank accepts a key with no value only where "nothing" and "the default" are the same.
func (r *reader) blank(k *key, path string) any {
	if r.defaults == nil {
		return reflect.Zero(k.kind).Interface()
	}
	usual := reflect.ValueOf(r.defaults.Get(path))
	limits := k.name == rules.AutoWhenName // Without its condition, every run would be in auto mode.
	if isNothing(usual) && !limits {
		return nil
	}
	advice := "give it one"
	if k.isList() {
		advice = "write [] for none"
	} else if form := k.tag.Get("as"); form == "listen" || form == "glob" || form == "env" || k.name == "fallback" || limits {
		advice = `write "" for none`
	}
	if usual.IsValid() {
		r.fail(r.origins[path], path, "has no value; %s, or remove the key to get the default, %s", advice, inline(k.written(usual.Interface())))
	} else {
		r.fail(r.origins[path], path, "has no value; %s, or remove the key", advice)
	}
	return nil
}

func isNothing(value reflect.Value) bool {
	return value.IsValid() && (value.IsZero() || (value.Kind() == reflect.Slice && value.Len() == 0))
}

func (r *reader) sections(node *yaml.Node, k *key, path string) any {
	entries := entriesOf(node)
	if k.name == "repos" && len(entries) > maxEntries {
		r.fail(node.Line, path, "has %d entries and the limit is %d; use patterns such as acme/*", len(entries), maxEntries)
		return nil
	}
	if k.path == agentsKey && len(entries) > maxAgents {
		r.fail(node.Line, path, "has %d entries and the limit is %d; join some conditions with ||", len(entries), maxAgents)
		return nil
	}
	sections := make([]map[string]any, len(entries))
	for i, entry := range entries {
		entryPath := fmt.Sprintf("%s[%d]", path, i)
		r.origins[entryPath] = entry.Line
		if k.name == "repos" && entry.Kind == yaml.ScalarNode {
			r.fail(entry.Line, entryPath, "expected an override such as {repo: acme/web, agent: {…}}; the repositories to watch go under watch.repos")
			continue
		}
		if k.path == agentsKey && entry.Kind == yaml.ScalarNode {
			r.fail(entry.Line, entryPath, "expected an agent such as {name: quick, when: 'all(feedback.items, .bot)', model: haiku}")
			continue
		}
		sections[i] = r.section(entry, k, entryPath)
	}
	return sections
}
