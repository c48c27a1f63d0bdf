package policy

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/internal/spelling"
	"github.com/reviewloop/reviewloop/rules"
)

const maxNumber = 1_000_000_000

var booleans = map[string]bool{
	"true": true, "yes": true, "y": true, "on": true,
	"false": false, "no": false, "n": false, "off": false,
}

// list reads a list of strings. One string will do for a list, and names may be
// separated by commas or spaces.
func (r *reader) list(node *yaml.Node, k *key, path string) any {
	form := k.tag.Get("as")
	verbatim := form == "argv" || form == "shell" || form == "name" || form == "path"
	if form == "argv" && node.Kind == yaml.ScalarNode && len(strings.Fields(node.Value)) > 1 {
		r.fail(node.Line, path, `no shell splits this into words; write a list such as ["program", "--flag", "value"]`)
		return nil
	}
	values, seen := []string{}, map[string]bool{}
	for _, entry := range entriesOf(node) {
		if entry = r.follow(entry); entry == nil || r.tagged(entry, path) {
			continue
		}
		if isNull(entry) || (form == "path" && entry.Kind == yaml.ScalarNode && strings.TrimSpace(entry.Value) == "") {
			r.fail(entry.Line, path, "has an empty entry; remove it, or quote it if it is meant as text")
			continue
		}
		if form == "shell" && r.runsTogether(entry, entry == node && entry.Line > r.origins[path]) {
			r.fail(entry.Line, path, `YAML joins this line and the next into one command; start each command with "- ", all equally indented`)
			continue
		}
		for _, part := range split(entry, verbatim) {
			value, ok := r.scalar(part, k, k.kind.Elem(), path).(string)
			if ok && (verbatim || !seen[strings.ToLower(value)]) {
				values, seen[strings.ToLower(value)] = append(values, value), true
			}
		}
	}
	return values
}

// runsTogether reports commands on several lines that YAML has read as one, which
// might pass without running the later ones. A long command may still be wrapped.
func (r *reader) runsTogether(node *yaml.Node, belowItsKey bool) bool {
	if node.Style != 0 || node.Line >= len(r.lines) || strings.Contains(r.lines[node.Line-1], node.Value) {
		return false
	}
	return belowItsKey || strings.HasPrefix(strings.TrimSpace(r.lines[node.Line]), "- ")
}

func split(entry *yaml.Node, verbatim bool) []*yaml.Node {
	words := strings.FieldsFunc(entry.Value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if verbatim || len(words) == 0 {
		return []*yaml.Node{entry}
	}
	parts := make([]*yaml.Node, len(words))
	for i, word := range words {
		parts[i] = &yaml.Node{Kind: yaml.ScalarNode, Value: word, Line: entry.Line}
	}
	return parts
}

func (r *reader) scalar(node *yaml.Node, k *key, kind reflect.Type, path string) any {
	if node.Kind != yaml.ScalarNode {
		r.fail(node.Line, path, "expected a single value; if it is text that holds a colon or brackets, put it in quotes")
		return nil
	}
	value, err := convert(node.Value, k, kind)
	if err != nil {
		r.fail(node.Line, path, "%v", err)
		return nil
	}
	if k.tag.Get("as") == "path" {
		if value, err = absolute(value.(string), r.file); err != nil {
			r.fail(node.Line, path, "%v", err)
			return nil
		}
	}
	if prose := slices.Contains([]string{"guidance", "reason", "when", "auto_when", "reply_footer"}, k.name); prose && node.Style == 0 && node.LineComment != "" && !strings.HasPrefix(node.LineComment, "# ") {
		r.doubts = append(r.doubts, Mistake{Line: node.Line, Key: path, Message: "the text ends at the #, which starts a comment; put it in quotes to keep the rest"})
	}
	return value
}

// convert reads text as a value of the key, whatever type YAML would have guessed for it.
func convert(text string, k *key, kind reflect.Type) (any, error) {
	form := k.tag.Get("as")
	if form == "argv" {
		return text, nil
	}
	text = strings.TrimSpace(text)
	switch {
	case kind == reflect.TypeFor[time.Duration]():
		return duration(text, k)
	case kind.Kind() == reflect.Bool:
		value, ok := booleans[strings.ToLower(text)]
		if !ok {
			return nil, fmt.Errorf("%.40q is neither true nor false; write one of those", text)
		}
		return value, nil
	case kind.Kind() == reflect.Float64:
		return number(text, k)
	case kind.Kind() == reflect.Int:
		value, err := number(text, k)
		if err == nil && value != math.Trunc(value) {
			err = fmt.Errorf("%.40s is not a whole number; round it", text)
		}
		if err == nil && strings.HasSuffix(text, ".000") {
			err = fmt.Errorf("%.40s could be thousands or a fraction; write it without the point", text)
		}
		return int(value), err
	case k.tag.Get("enum") != "":
		return word(text, k.choices())
	case forms[form] != nil:
		return forms[form](text)
	}
	return text, nil
}

func duration(text string, k *key) (time.Duration, error) {
	if strings.ContainsAny(text, ":,") {
		return 0, fmt.Errorf("%.40q is not a length of time; write it like 90s, 1.5h or 1h30m", text)
	}
	value, err := rules.ParseDuration(text)
	if least, _ := time.ParseDuration(k.tag.Get("min")); err == nil && value < least {
		err = errors.New("must be longer than zero; write a length of time such as 30s, 5m or 7d")
	}
	return value, err
}

func number(text string, k *key) (float64, error) {
	value, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || math.IsNaN(value) {
		return 0, fmt.Errorf("%.40q is not a number; write digits only, with a point for any fraction", text)
	}
	least, most := k.bounds()
	switch {
	case value < float64(least):
		return 0, fmt.Errorf("%.40s is too small; use %d or more", text, least)
	case value > float64(most):
		return 0, fmt.Errorf("%.40s is too large; use a number from %d to %d", text, least, most)
	}
	return value, nil
}

func (k *key) bounds() (least, most int) {
	least, _ = strconv.Atoi(k.tag.Get("min"))
	most, err := strconv.Atoi(k.tag.Get("max"))
	if err != nil {
		most = maxNumber
	}
	return least, most
}

func word(text string, choices []string) (string, error) {
	lower := strings.ToLower(text)
	if slices.Contains(choices, lower) {
		return lower, nil
	}
	// Tools that follow YAML 1.1 rewrite an unquoted on as true, and off as false.
	on, isBool := booleans[lower]
	if on && slices.Contains(choices, On) {
		return On, nil
	}
	if isBool && !on {
		if slices.Contains(choices, Off) {
			return Off, nil
		}
		if slices.Contains(choices, Assist) {
			return "", fmt.Errorf("%q is not a mode; use assist for alerts only, or enabled: false for nothing at all", text)
		}
	}
	if near := spelling.Nearest(lower, choices); near != "" {
		return "", fmt.Errorf("%.40q is not one of %s; did you mean %s?", text, strings.Join(choices, ", "), near)
	}
	return "", fmt.Errorf("%.40q is not allowed here; use one of %s", text, strings.Join(choices, ", "))
}
