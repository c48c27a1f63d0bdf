package policy

import (
	"cmp"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/rules"
)

var update = flag.Bool("update", false, "write docs/reference/keys.md")

func TestEveryKeyHasADefaultAndAMeaning(t *testing.T) {
	known, keys := merge(defaults()), schema.descendants()
	for _, k := range keys {
		if !strings.Contains(k.path, "[]") && !known.Exists(k.path) {
			t.Errorf("%s has no default in defaults.yaml", k.path)
		}
		if k.meaning() == "" {
			t.Errorf("%s has no meaning in meanings.go", k.path)
		}
	}
	for path := range meanings {
		if !slices.ContainsFunc(keys, func(k *key) bool { return k.path == path }) {
			t.Errorf("meanings.go describes %s, which is no key", path)
		}
	}
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const page = "../docs/reference/keys.md"
	want := referenceHead + keyTables() + factsHead + factTable(t)
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(page)
	if d := gocmp.Diff(string(got), want); err != nil || d != "" {
		t.Errorf("docs/reference/keys.md is out of date (%v); run `go generate ./policy`\n%s", err, d)
	}
}

const referenceHead = `<!-- Generated from policy/ and rules/facts.go by "go generate ./policy". Do not edit. -->

# Keys and facts

Every key of [the policy](policy.md), and every [fact](#facts) that a [condition](rules.md#conditions) can read.

## Keys

A key outside ` + "`agents`, `repos`, `filters`, `rules` and `guards`" + ` can also be set by [an environment variable](policy.md#environment-variables).
`

const factsHead = `
## Facts

Filters see ` + "`item`, `pr` and `run`. Rules and the conditions of `agents` see `run`, `pr`, `feedback` and `policy`, and reach items as in `all(feedback.items, .bot)`. " +
	"Guards see `run`, `pr`, `diff` and `feedback.items`, which for them holds all that the agent was given, including failed checks and conflicts." + `

| Fact | Type | Meaning |
|---|---|---|
`

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func keyTables() string {
	var page strings.Builder
	known := merge(defaults())
	var table func(section *key)
	table = func(section *key) {
		rows := ""
		var below []*key
		for _, k := range section.children {
			switch {
			case k.inAgents() && meanings[k.path] == "": // It is in the table of agent.
			case k.inOverride() && k.children != nil:
				rows += row("`"+k.name+"`", map[bool]string{false: "keys", true: "list"}[k.isList()], "", k.meaning())
			case k.children != nil:
				below = append(below, k)
			default:
				rows += keyRow(k, known.Get(k.path))
			}
		}
		if rows != "" {
			fmt.Fprintf(&page, "\n### `%s`\n\n%s.\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n%s", section.path, section.meaning(), rows)
		}
		for _, k := range below {
			table(k)
		}
	}
	table(schema)
	return page.String()
}

func keyRow(k *key, usual any) string {
	kind, shown, meaning := typeName(k.kind), "", k.meaning()
	if k.choices() != nil {
		kind = "`" + strings.Join(k.choices(), "`, `") + "`"
		if k.isList() {
			kind = "list of " + kind
		}
	}
	if least, most := k.bounds(); kind == "number" && most < maxNumber {
		kind = fmt.Sprintf("%d to %d", least, most)
	} else if kind == "number" {
		kind = fmt.Sprintf("%d or more", least)
	}
	if k.isRequired() {
		shown = "required"
	} else if usual != nil {
		shown = "`" + inline(k.written(usual)) + "`"
	}
	if k.tag.Get("scope") == "global" {
		meaning += ". Cannot be set under `repos`"
	}
	return row("`"+k.name+"`", kind, shown, meaning)
}

func typeName(kind reflect.Type) string {
	switch {
	case kind == reflect.TypeFor[time.Duration]():
		return "duration"
	case kind.Kind() == reflect.Slice:
		return "list of " + typeName(kind.Elem())
	case kind.Kind() == reflect.Struct:
		return strings.ToLower(kind.Name()) + "s"
	}
	return cmp.Or(map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "bool"}[kind.Kind()], "number")
}

func factTable(t *testing.T) (table string) {
	comments := fieldComments(t, "../rules/facts.go")
	groups := slices.Collect(reflect.TypeFor[rules.Facts]().Fields())
	for _, group := range append(groups, reflect.StructField{Type: reflect.TypeFor[rules.Item](), Tag: `expr:"item"`},
		reflect.StructField{Type: reflect.TypeFor[rules.Diff](), Tag: `expr:"diff"`}) {
		if group.Tag.Get("expr") == "" || group.Type.Kind() != reflect.Struct {
			continue
		}
		for field := range group.Type.Fields() {
			if name := field.Tag.Get("expr"); name != "" && name != "-" {
				name = group.Tag.Get("expr") + "." + name
				meaning, ok := strings.CutPrefix(comments[group.Type.Name()+"."+field.Name], field.Name+" ")
				if !ok {
					t.Errorf("the fact %s needs a comment in rules/facts.go that starts with %s", name, field.Name)
					continue
				}
				meaning = strings.TrimSuffix(strings.TrimPrefix(meaning, "is "), ".")
				table += row("`"+name+"`", typeName(field.Type), strings.ToUpper(meaning[:1])+meaning[1:])
			}
		}
	}
	return table
}

// fieldComments maps Type.Field to its doc comment, on one line.
func fieldComments(t *testing.T, path string) map[string]string {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	comments, owner := map[string]string{}, ""
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.TypeSpec:
			owner = node.Name.Name
		case *ast.Field:
			if node.Doc != nil && len(node.Names) == 1 {
				comments[owner+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
			}
		}
	}
	return comments
}
