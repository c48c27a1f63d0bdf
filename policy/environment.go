package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/knadh/koanf/v2"
	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/rules"
)

const variablePrefix = "REVIEWLOOP_"

// Option adds to what a policy is read from.
type Option func(*reader)

// WithEnvironment lays variables, in the form of os.Environ, over the file.
// REVIEWLOOP_AGENT__IDLE_TIMEOUT sets agent.idle_timeout, and so does the same
// name with single underscores. Variables that are not about the policy are passed over.
func WithEnvironment(environ []string) Option {
	ours := map[string]string{}
	for _, pair := range environ {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(strings.ToUpper(name), variablePrefix) {
			ours[name] = value
		}
	}
	return func(r *reader) { r.environment = ours }
}

// variable is the name that sets the key. No other variable of ours has a double underscore.
func (k *key) variable() string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(k.path, ".", "__"))
}

// settable lists the keys that a variable can set. Agents, rules, filters, guards and overrides
// are not among them: a list replaces a list, and these hold work back.
func settable() []*key {
	return slices.DeleteFunc(schema.descendants(), func(k *key) bool { return k.children != nil || strings.Contains(k.path, "[]") })
}

// letters reduces a key or a variable to what all its spellings share.
func letters(name string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune("_.-", c) {
			return -1
		}
		return c
	}, strings.ToLower(name))
}

// readEnvironment returns what the variables set, and the names that set no key.
func (r *reader) readEnvironment(file *koanf.Koanf) (values layer, strays []string) {
	set, earlier := koanf.New("."), map[*key]string{}
	keys := settable()
	for _, name := range slices.Sorted(maps.Keys(r.environment)) {
		wanted := letters(name[len(variablePrefix):])
		i := slices.IndexFunc(keys, func(k *key) bool { return letters(k.path) == wanted })
		if i < 0 {
			strays = append(strays, name)
			continue
		}
		k := keys[i]
		value := r.readVariable(name, k)
		if value == nil {
			continue
		}
		if other := earlier[k]; other != "" && r.environment[other] != r.environment[name] {
			r.mistakes = append(r.mistakes, Mistake{Variable: name, Key: k.path, Message: "is also set by " + other + "; unset one of the two"})
		}
		earlier[k] = name
		if written := file.Get(k.path); k.tag.Get("brake") != "" && written != nil && k.mayBeBolder(value, written) {
			r.overruled[k.path] = fmt.Sprintf("%v wins over %s=%v", written, name, value)
			r.doubt(true, k.path, r.overruled[k.path]+", as the more cautious of the two; remove the key to let the variable decide")
			continue
		}
		r.variables[k.path] = name
		must(set.Set(k.path, value))
	}
	return set.Raw(), strays
}

// mayBeBolder compares two values of a key that has a brake tag. Conditions have no order, so any other one may be.
func (k *key) mayBeBolder(value, than any) bool {
	if k.name == rules.AutoWhenName {
		return than != "" && value != than
	}
	return boldness(value) > boldness(than)
}

// boldness orders the values of a key that has a brake tag.
func boldness(value any) int {
	return slices.Index([]any{false, true, On, Off, "ask", Assist, Auto}, value)
}

// readVariable checks a value as if it stood in a file. Only a list in brackets
// is YAML, so that "@every 5s" needs no second pair of quotes.
func (r *reader) readVariable(name string, k *key) (value any) {
	own := newReader("", r.defaults)
	text := strings.TrimSpace(r.environment[name])
	switch {
	case text == "":
		r.doubts = append(r.doubts, Mistake{Variable: name, Message: `is empty, which counts as unset; for an empty value, set it to '""' or []`})
	case !utf8.ValidString(text):
		own.fail(0, k.path, "is not UTF-8 text; retype it")
	case k.isList() && strings.HasPrefix(text, "["):
		if node := own.document([]byte(text)); node != nil {
			value = own.value(node, k, k.path)
		} else {
			own.mistakes = []Mistake{{Message: `is not a list; write it like ["one", "two"], with each entry in quotes`}}
		}
	case text == `""` || text == "''":
		if value = []string{}; !k.isList() {
			value = own.scalar(&yaml.Node{Kind: yaml.ScalarNode}, k, k.kind, k.path)
		}
	default:
		value = own.value(&yaml.Node{Kind: yaml.ScalarNode, Value: text, Line: 1}, k, k.path)
	}
	if limit := own.limitPassed(); limit != "" {
		own.mistakes = []Mistake{{Message: fmt.Sprintf("has more than the limit of %s; shorten it", limit)}}
	}
	for _, mistake := range own.mistakes {
		r.mistakes = append(r.mistakes, Mistake{Variable: name, Key: k.path, Message: mistake.Message})
	}
	return value
}

// checkStrays refuses a variable that was plainly meant to set a key, and warns about one that may have been.
func (r *reader) checkStrays(p *Policy, names []string) {
	for _, name := range names {
		if slices.Contains(p.SecretEnv(), name) {
			continue
		}
		rest := strings.ToLower(name[len(variablePrefix):])
		if advice := adviseOnVariable(rest); advice != "" {
			r.mistakes = append(r.mistakes, Mistake{Variable: name, Message: "sets no key; " + advice})
		} else if keys := endingIn(rest, settable()); keys != nil && rest != "model" { // An agent is given REVIEWLOOP_MODEL.
			r.doubts = append(r.doubts, Mistake{Variable: name, Message: "is not read; " + didYouMean(keys)})
		}
	}
}

// adviseOnVariable takes a name in lower case, without the prefix. It returns "" if that is none of the policy's business.
func adviseOnVariable(name string) string {
	keys := settable()
	distance := func(k *key) int {
		return levenshtein.ComputeDistance(letters(fmt.Sprintf("%.200s", name)), letters(k.path))
	}
	closest := slices.MinFunc(keys, func(a, b *key) int { return distance(a) - distance(b) })
	section := slices.IndexFunc(schema.children, func(k *key) bool { return strings.HasPrefix(name+"_", k.name+"_") })
	if section < 0 && !strings.Contains(name, "__") && distance(closest) > 2 {
		return ""
	}
	for secret, advice := range secretKeys {
		if strings.HasSuffix(name, "_"+secret) {
			return advice
		}
	}
	tail := name
	if section >= 0 {
		top := schema.children[section]
		if top.isList() {
			return "agents, guards, rules, filters and repos can be set only in the file; the repositories to watch are REVIEWLOOP_WATCH__REPOS"
		}
		tail = name[len(top.name):]
		keys = slices.DeleteFunc(keys, func(k *key) bool { return !strings.HasPrefix(k.path, top.name+".") })
	}
	switch ends := endingIn(tail, keys); {
	case ends != nil:
		return didYouMean(ends)
	case distance(closest) <= max(2, len(tail)/4):
		return didYouMean([]*key{closest})
	}
	return "unset it, or write a key from `reviewloop policy show` with __ for each dot, as in " + closest.variable()
}

// endingIn finds the keys that a name would set if it had not left out their sections.
func endingIn(name string, keys []*key) (found []*key) {
	for _, k := range keys {
		parts := strings.Split(k.path, ".")
		for i := 1; i < len(parts); i++ {
			if letters(strings.Join(parts[i:], "")) == letters(name) {
				found = append(found, k)
			}
		}
	}
	return found
}

func didYouMean(keys []*key) string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.variable()
	}
	return "did you mean " + strings.Join(names, " or ") + "?"
}
