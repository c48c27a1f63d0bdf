package policy

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/knadh/koanf/v2"

	"github.com/reviewloop/reviewloop/rules"
)

// The kinds of Source.
const (
	FromDefault     = "default"
	FromFile        = "file"
	FromEnvironment = "environment"
	FromReposEntry  = "repos"
)

// Source says where a value came from.
type Source struct {
	Kind string `json:"kind"`
	// File and Line are set for FromFile and FromReposEntry.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Variable is set for FromEnvironment.
	Variable string `json:"variable,omitempty"`
	// Entry is the name or pattern of the entry under repos.
	Entry string `json:"entry,omitempty"`
	// Note tells of a bolder value that was overruled.
	Note string `json:"note,omitempty"`
}

// Effective is a policy as it is in force.
type Effective struct {
	// Repo is the repository that was asked about, as owner/name, if any.
	Repo string `json:"repo,omitempty"`
	// Policy holds every key, nested and spelt as in a file.
	Policy map[string]any `json:"policy"`
	// Sources has an entry for each value, by a path such as agent.timeout or rules[0].when.
	Sources map[string]Source `json:"sources"`
	// BuiltInGuards run after those in Policy.
	BuiltInGuards []rules.Guard `json:"built_in_guards"`
}

// provenance records who set each key, by its path.
type provenance struct {
	file string
	// origins holds the line of every key and list entry of the file.
	origins map[string]int
	// variables names those that took effect, and overruled tells of those that did not.
	variables, overruled map[string]string
}

func (p provenance) isSet(path string) bool { return p.origins[path] > 0 || p.variables[path] != "" }

func (p provenance) source(path string) Source {
	switch {
	case p.variables[path] != "":
		return Source{Kind: FromEnvironment, Variable: p.variables[path]}
	case p.origins[path] > 0:
		return Source{Kind: FromFile, File: p.file, Line: p.origins[path], Note: p.overruled[path]}
	}
	return Source{Kind: FromDefault}
}

const mainMode = "git_pr.review_feedback.mode"

// Effective returns every value with its source. Given a repository, it works
// the entries under repos into the main sections, and leaves none.
func (p *Policy) Effective(repository string) (*Effective, error) {
	values, sources := merge(p.values), map[string]Source{}
	e := &Effective{Sources: map[string]Source{}, BuiltInGuards: rules.BuiltInGuards()}
	if repository != "" {
		name, err := repoPattern(repository)
		if err != nil {
			return nil, err
		}
		if isPattern(name) {
			return nil, fmt.Errorf("%.80q is a pattern; name one repository, as owner/name", repository)
		}
		e.Repo = name
		p.applyEntries(name, values, sources)
		p.applyGuards(name, values, sources)
	}
	sourceOf := func(path string) Source { return cmp.Or(sources[path], p.provenance.source(path)) }
	for _, path := range []string{"git_pr.checks.mode", "git_pr.conflicts.mode"} {
		if values.Get(path) == Auto && values.Get(mainMode) != Auto {
			sources[path] = noting(sourceOf(mainMode), "auto is set here, but cannot be above "+mainMode)
			must(values.Set(path, Assist))
		}
	}
	e.Policy = e.spell(schema, "", values.Raw(), sourceOf)
	return e, nil
}

func noting(source Source, note string) Source {
	source.Note = strings.TrimPrefix(source.Note+"; "+note, "; ")
	return source
}

// applyEntries does what For does, and keeps the sources.
func (p *Policy) applyEntries(repository string, values *koanf.Koanf, sources map[string]Source) {
	main := merge(p.values)
	for _, entry := range p.overrides.matching(repository) {
		for name, value := range merge(entry.values).All() {
			path := (&key{path: "repos[]." + name}).mainPath()
			source := p.provenance.source(fmt.Sprintf("repos[%d].%s", entry.index, name))
			source.Kind, source.Entry = FromReposEntry, p.Repos[entry.index].Repo
			if capped := path == mainMode || name == "review_feedback.enabled"; capped && boldness(value) > boldness(main.Get(path)) {
				source = noting(p.provenance.source(path), fmt.Sprintf("the entry for %s cannot raise it to %v", source.Entry, value))
				value = main.Get(path)
			}
			sources[path] = source
			must(values.Set(path, value))
		}
	}
	if len(p.Repos) > 0 {
		sources["repos"] = noting(p.provenance.source("repos"), "the entries that match are worked in above")
	}
	must(values.Set("repos", []map[string]any{}))
}

// spell returns a section as it would be written, and records the source of each value.
func (e *Effective) spell(section *key, path string, values map[string]any, sourceOf func(string) Source) map[string]any {
	written := map[string]any{}
	for name, value := range values {
		k, path := section.child(name), join(path, name)
		switch value := value.(type) {
		case map[string]any:
			written[name] = e.spell(k, path, value, sourceOf)
		case []map[string]any:
			entries := make([]map[string]any, len(value))
			for i, entry := range value {
				entries[i] = e.spell(k, fmt.Sprintf("%s[%d]", path, i), entry, sourceOf)
			}
			written[name], e.Sources[path] = entries, sourceOf(path)
		default:
			written[name], e.Sources[path] = k.written(value), sourceOf(path)
		}
	}
	return written
}

// written turns a value of a layer into what a file would hold.
func (k *key) written(value any) any {
	switch value := value.(type) {
	case time.Duration:
		if value == 0 && k.tag.Get("min") != "" {
			return nil
		}
		return formatDuration(value)
	case string:
		if k.choices() != nil {
			return strings.ToLower(value)
		}
	}
	return value
}

func formatDuration(d time.Duration) (text string) {
	const day = 24 * time.Hour
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if d >= unit {
			text += fmt.Sprintf("%d%c", int64(d/unit), "dhms"[i])
			d %= unit
		}
	}
	if d > 0 {
		text += strconv.FormatFloat(float64(d)/float64(time.Millisecond), 'f', -1, 64) + "ms"
	}
	return cmp.Or(text, "0s")
}
