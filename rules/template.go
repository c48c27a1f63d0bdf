package rules

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

var placeholder = regexp.MustCompile(`\{(\w+)\.(\w+)\}`)

// template is a reason, in which {run.blocked} and the like stand for facts.
type template struct {
	// texts surround the facts, so there is one more of them.
	texts []string
	facts [][]int
}

// parseTemplate is for a reason that is to be rendered with F, the facts of the scope.
func parseTemplate[F Facts | GuardFacts](reason string, in *scope) (template, error) {
	t := template{texts: placeholder.Split(reason, -1)}
	for _, match := range placeholder.FindAllStringSubmatch(reason, -1) {
		group, _ := fieldByTag(reflect.TypeFor[F](), match[1])
		field, ok := fieldByTag(group.Type, match[2])
		if !ok {
			return t, fmt.Errorf("unknown fact %s; %s", match[0], in.adviseOnFact(match[1], match[2]))
		}
		if field.Type == reflect.TypeFor[[]Item]() || match[1] == diffGroup && field.Type.Kind() == reflect.Slice {
			advice := "use {feedback.new}"
			if in == guardScope {
				advice = "leave it out, since a hold names its files anyway"
			}
			return t, fmt.Errorf("%s is too much for a reason; %s", match[0], advice)
		}
		t.facts = append(t.facts, []int{group.Index[0], field.Index[0]})
	}
	return t, nil
}

func fieldByTag(owner reflect.Type, name string) (reflect.StructField, bool) {
	if owner != nil {
		for field := range owner.Fields() {
			if field.Tag.Get("expr") == name {
				return field, true
			}
		}
	}
	return reflect.StructField{}, false
}

// render takes a pointer to the facts.
func (t template) render(f any) string {
	if len(t.facts) == 0 {
		return t.texts[0]
	}
	var out strings.Builder
	facts := reflect.ValueOf(f).Elem()
	for i, index := range t.facts {
		out.WriteString(t.texts[i])
		fmt.Fprint(&out, facts.FieldByIndex(index).Interface())
	}
	return out.String() + t.texts[len(t.facts)]
}
