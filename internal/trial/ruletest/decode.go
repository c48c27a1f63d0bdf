package ruletest

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/internal/spelling"
	"github.com/reviewloop/reviewloop/rules"
)

// maxNodes and maxTextBytes bound what aliases can repeat, and maxMistakes a report.
const (
	maxNodes     = 200_000
	maxTextBytes = 4 << 20
	maxMistakes  = 20
)

// reader decodes YAML strictly, and collects every mistake with its line.
type reader struct {
	path             string
	nodes, textBytes int
	mistakes         []string
}

func (r *reader) fail(line int, format string, args ...any) {
	mistake := fmt.Sprintf("%s:%d: ", r.path, line) + fmt.Sprintf(format, args...)
	if len(r.mistakes) < maxMistakes && !slices.Contains(r.mistakes, mistake) {
		r.mistakes = append(r.mistakes, mistake)
	}
}

// resolve follows an alias, and returns nil past the limit.
func (r *reader) resolve(node *yaml.Node) *yaml.Node {
	if r.tooLarge() {
		return nil
	}
	target := cmp.Or(node.Alias, node)
	r.nodes++
	r.textBytes += len(target.Value)
	if target.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(target.Content, 2) {
			r.textBytes += len(pair[0].Value)
		}
	}
	switch {
	case r.nodes > maxNodes:
		r.fail(node.Line, "the file has more than %d values, counting what aliases repeat; split it", maxNodes)
	case r.textBytes > maxTextBytes:
		r.fail(node.Line, "the file has more than %d MiB of text, counting what aliases repeat; split it", maxTextBytes>>20)
	default:
		return target
	}
	return nil
}

func (r *reader) tooLarge() bool { return r.nodes > maxNodes || r.textBytes > maxTextBytes }

// key is the name under which a value was given, and the words that it may be.
type key struct {
	name    string
	choices []string
}

func (r *reader) decode(node *yaml.Node, into reflect.Value, k key) {
	if node = r.resolve(node); node == nil {
		return
	}
	if node.ShortTag() == "!!null" {
		r.fail(node.Line, "%s has no value; give it one, or remove it", k.name)
		return
	}
	switch target := into.Addr().Interface().(type) {
	case **yaml.Node:
		*target = node
	case *string, *bool, *int, *float64, *time.Duration, *time.Time:
		if node.Kind != yaml.ScalarNode {
			r.fail(node.Line, "%s takes a single value", k.name)
		} else if err := scalar(node, target, k.choices); err != nil {
			r.fail(node.Line, "%s: %v", k.name, err)
		}
	default:
		r.decodeComposite(node, into, k)
	}
}

func (r *reader) decodeComposite(node *yaml.Node, into reflect.Value, k key) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.decode(node, into.Elem(), k)
	case reflect.Slice:
		entries := node.Content
		if node.Kind != yaml.SequenceNode {
			entries = []*yaml.Node{node} // One value is a list of one.
		}
		into.Set(reflect.MakeSlice(into.Type(), len(entries), len(entries)))
		for i, entry := range entries {
			r.decode(entry, into.Index(i), k)
		}
	case reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		r.eachPair(node, k, func(name, value *yaml.Node) {
			entry := reflect.New(into.Type().Elem()).Elem()
			r.decode(value, entry, key{name.Value, k.choices})
			into.SetMapIndex(reflect.ValueOf(name.Value), entry)
		})
	default:
		r.decodeStruct(node, into, k)
	}
}

func (r *reader) decodeStruct(node *yaml.Node, into reflect.Value, k key) {
	if placed, ok := into.Addr().Interface().(interface{ setLine(int) }); ok {
		placed.setLine(node.Line)
	}
	fields := fieldsOf(into.Type())
	r.eachPair(node, k, func(name, value *yaml.Node) {
		if field, ok := fields[strings.ToLower(name.Value)]; ok {
			r.decode(value, into.FieldByIndex(field.Index), key{name.Value, choicesOf(field, value)})
		} else {
			r.fail(name.Line, "unknown key %.60q in %s; %s", name.Value, k.name, suggest(name.Value, slices.Sorted(maps.Keys(fields))))
		}
	})
}

// choicesOf returns the words that a value may be. A fact may also be empty.
func choicesOf(field reflect.StructField, value *yaml.Node) []string {
	if fact := field.Tag.Get("expr"); fact != "" && value.Value != "" {
		return rules.Words(fact)
	}
	return strings.Fields(field.Tag.Get("oneof"))
}

// fieldsOf finds a struct's fields by key. Facts have the names that conditions use.
func fieldsOf(owner reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for field := range owner.Fields() {
		switch name := cmp.Or(field.Tag.Get("yaml"), field.Tag.Get("expr")); name {
		case "":
		case ",inline":
			for name, inner := range fieldsOf(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields[name] = inner
			}
		default:
			fields[name] = field
		}
	}
	return fields
}

// eachPair visits what << merges in first, so that a mapping's own keys win.
func (r *reader) eachPair(node *yaml.Node, k key, visit func(name, value *yaml.Node)) {
	if node.Kind != yaml.MappingNode {
		r.fail(node.Line, "%s takes keys and values, as in {key: value}", k.name)
		return
	}
	pairs, seen := slices.Collect(slices.Chunk(node.Content, 2)), map[string]bool{}
	for _, pair := range pairs {
		if pair[0].Value != "<<" {
			continue
		}
		if merged := r.resolve(pair[1]); merged != nil {
			r.eachPair(merged, key{name: "<<"}, visit)
		}
	}
	for _, pair := range pairs {
		if name := strings.ToLower(pair[0].Value); seen[name] {
			r.fail(pair[0].Line, "%.60s is given twice; join the two, or start another step with -", pair[0].Value)
		} else if seen[name] = true; name != "<<" {
			visit(pair[0], pair[1])
		}
	}
}

func scalar(node *yaml.Node, target any, choices []string) (err error) {
	word := strings.ToLower(strings.TrimSpace(node.Value))
	switch target := target.(type) {
	case *string:
		if *target = node.Value; len(choices) > 0 {
			if *target = word; !slices.Contains(choices, word) {
				return fmt.Errorf("unknown value %.60q; %s", node.Value, suggest(word, choices))
			}
		}
	case *bool:
		if *target = slices.Contains([]string{"true", "yes", "on"}, word); !*target && !slices.Contains([]string{"false", "no", "off"}, word) {
			return fmt.Errorf("%.60q is not true or false", node.Value)
		}
	case *time.Duration:
		*target, err = rules.ParseDuration(node.Value)
	case *time.Time:
		*target, err = parseTime(node.Value)
	case *int:
		if node.ShortTag() != "!!int" || node.Decode(target) != nil || *target < 0 {
			return fmt.Errorf("%.60q is not a whole number from 0 up", node.Value)
		}
	case *float64:
		if node.Decode(target) != nil || !(*target >= 0 && *target <= 1) {
			return fmt.Errorf("%.60q is not a number from 0 to 1", node.Value)
		}
	}
	return err
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		// In UTC, so that an offset is never taken for this machine's zone.
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), time.UTC); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.60q is not a time; write it like 2030-01-07T09:30:00+01:00", text)
}

func suggest(word string, choices []string) string {
	if len(choices) == 0 {
		return "there is none at this point"
	}
	if near := spelling.Within(2, word, choices); near != "" && len(word) > 3 {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(choices, ", ")
}
