package policy

import (
	"reflect"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/spelling"
)

// key describes one key of the file. The tree of keys comes from the struct
// tags of Policy, so a new setting needs only a field, a default and a meaning.
type key struct {
	name string
	// path is the key's place, such as agent.timeout or rules[].when.
	path string
	kind reflect.Type
	tag  reflect.StructTag
	// children holds the keys of a section, or of each entry in a list of sections.
	children []*key
}

var schema = describe(&key{kind: reflect.TypeFor[Policy]()})

func describe(k *key) *key {
	section, prefix := k.kind, k.path
	if k.isList() {
		section, prefix = k.kind.Elem(), prefix+"[]"
	}
	if section.Kind() != reflect.Struct {
		return k
	}
	for _, field := range reflect.VisibleFields(section) {
		if name := field.Tag.Get("yaml"); name != "" && !field.Anonymous {
			k.children = append(k.children, describe(&key{name: name, path: join(prefix, name), kind: field.Type, tag: field.Tag}))
		}
	}
	return k
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func (k *key) isList() bool     { return k.kind.Kind() == reflect.Slice }
func (k *key) inOverride() bool { return strings.HasPrefix(k.path, "repos[]") }
func (k *key) inAgents() bool   { return strings.HasPrefix(k.path, "agents[]") }

// misplaced reports a key that all work shares, in an entry that is only about some of it.
func (k *key) misplaced() bool {
	return (k.inOverride() || k.inAgents()) && k.tag.Get("scope") == "global"
}

// mostEntries is the limit on a list of sections.
func (k *key) mostEntries() int {
	if k.path == agentsKey {
		return maxAgents
	}
	return maxEntries
}

// mainPath is where a key of an entry under repos or agents stands in the main settings.
func (k *key) mainPath() string {
	return strings.NewReplacer("repos[].review_feedback", "git_pr.review_feedback", "repos[].", "", "agents[].", "agent.").Replace(k.path)
}

func (k *key) child(name string) *key {
	if i := slices.IndexFunc(k.children, func(c *key) bool { return c.name == name }); i >= 0 {
		return k.children[i]
	}
	return nil
}

func (k *key) descendants() []*key {
	all := slices.Clone(k.children)
	for _, child := range k.children {
		all = append(all, child.descendants()...)
	}
	return all
}

func namesOf(keys []*key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// secretKeys maps keys under which people put a secret to the advice for them.
var secretKeys = map[string]string{
	"api_key":     "keep the key in an environment variable, and name that in operator.llm.api_key_env or runner.api_key_env",
	"webhook_url": "keep the URL in an environment variable, and name that in alerts.slack.webhook_url_env",
	"token":       "the GitHub token comes from GH_TOKEN or gh auth login",
}

// adviseOnKey guesses what an unknown key in this section was meant to be.
func (k *key) adviseOnKey(name string) string {
	if advice := secretKeys[name]; advice != "" {
		return advice
	}
	if first, _, dotted := strings.Cut(name, "."); dotted && k.child(first) != nil {
		return "write each part of a dotted key on its own line, indented under the one before"
	}
	homes := k.homesOf(name)
	if homes == nil {
		if near := spelling.Nearest(name, namesOf(k.children)); near != "" {
			return "did you mean " + near + "?"
		}
		homes = k.homesOf(spelling.Nearest(name, namesOf(schema.descendants())))
	}
	if homes != nil {
		return "did you mean " + strings.Join(homes, " or ") + "? Check its section and indentation"
	}
	return "the keys here are " + strings.Join(namesOf(k.children), ", ")
}

// homesOf lists the places for a key of this name: those below this section if
// there are any, and otherwise those in the main settings.
func (k *key) homesOf(name string) []string {
	for _, section := range []*key{k, schema} {
		var homes []string
		for _, candidate := range section.descendants() {
			if candidate.name == name && (!candidate.inOverride() || strings.HasPrefix(section.path, "repos")) && (!candidate.inAgents() || section != schema) {
				homes = append(homes, candidate.path)
			}
		}
		if homes != nil {
			return homes
		}
	}
	return nil
}
