package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/knadh/koanf/v2"

	"github.com/reviewloop/reviewloop/rules"
)

const guardsKey = "guards"

func guardsOfEntry(index int) string { return fmt.Sprintf("repos[%d].%s", index, guardsKey) }

// GuardsFor returns the guards for a repository, in the order in which they run: those of
// its entries under repos, the strongest first, then the main ones, then the built-in ones.
func (p *Policy) GuardsFor(repo string) *rules.GuardSet {
	var lists []string
	for _, entry := range slices.Backward(p.overrides.matching(repo)) {
		lists = append(lists, guardsOfEntry(entry.index))
	}
	return p.guardSet.Only(append(lists, guardsKey)...)
}

func (r *reader) compileGuards(p *Policy) {
	lists := []rules.GuardList{{Name: guardsKey, Guards: p.Guards}}
	for i, entry := range p.Repos {
		lists = append(lists, rules.GuardList{Name: guardsOfEntry(i), Guards: entry.Guards})
	}
	var err error
	p.guardSet, err = rules.CompileGuards(lists...)
	r.failToCompile(err)
	for _, list := range lists {
		for i := range list.Guards {
			list.Guards[i].Action = strings.ToLower(list.Guards[i].Action)
		}
	}
}

// applyGuards does what GuardsFor does, and keeps the sources.
func (p *Policy) applyGuards(repository string, values *koanf.Koanf, sources map[string]Source) {
	all := []map[string]any{}
	add := func(list, entry string, guards []map[string]any) {
		for i, guard := range guards {
			for name := range guard {
				source := p.provenance.source(fmt.Sprintf("%s[%d].%s", list, i, name))
				if entry != "" {
					source.Kind, source.Entry = FromReposEntry, entry
				}
				sources[fmt.Sprintf("%s[%d].%s", guardsKey, len(all), name)] = source
			}
			all = append(all, guard)
		}
	}
	for _, entry := range slices.Backward(p.overrides.matching(repository)) {
		add(guardsOfEntry(entry.index), p.Repos[entry.index].Repo, entry.guards)
	}
	main, _ := values.Get(guardsKey).([]map[string]any)
	add(guardsKey, "", main)
	must(values.Set(guardsKey, all))
}

// builtInGuardLines are comments, since a file cannot hold a guard with a built-in one's name.
func builtInGuardLines(guards []rules.Guard) []string {
	lines := []string{"# The built-in guards run after yours, unless a guard with action: allow lifts them."}
	for _, guard := range guards {
		lines = append(lines, "# - name: "+guard.Name, "#   when: "+quote(guard.When), "#   action: "+guard.Action, "#   reason: "+quote(guard.Reason))
	}
	return lines
}
