package policy

import (
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/knadh/koanf/v2"
)

// overrides works out the settings of each repository, once.
type overrides struct {
	main layer
	// entries is in order of precedence, the weakest first.
	entries  []override
	resolved sync.Map // From a repository's name to its *Settings.
	rosters  sync.Map // And to its Roster.
}

type override struct {
	index   int
	pattern string
	values  layer
	// guards add to the main ones, so they are no part of values.
	guards []map[string]any
}

func newOverrides(merged *koanf.Koanf, file layer) *overrides {
	o := &overrides{main: layer{"review_feedback": merged.Get("git_pr.review_feedback"), "agent": merged.Get("agent"), "runner": merged.Get("runner")}}
	entries, _ := file["repos"].([]map[string]any)
	var exact []override
	for i, entry := range slices.Backward(entries) {
		repo, _ := entry["repo"].(string)
		next := override{index: i, pattern: strings.ToLower(repo), values: maps.Clone(entry)}
		next.guards, _ = entry["guards"].([]map[string]any)
		delete(next.values, "repo")
		delete(next.values, "guards")
		if isPattern(repo) {
			o.entries = append(o.entries, next)
		} else {
			exact = append(exact, next)
		}
	}
	o.entries = append(o.entries, exact...)
	return o
}

// For returns the settings for a repository, given as owner/name in any letter
// case. Every matching entry under repos applies, key by key: an exact name beats
// a pattern, then the earlier entry wins. None can raise mode or enabled.
func (p *Policy) For(repo string) Settings {
	main := p.GitPR.ReviewFeedback
	if len(p.Repos) == 0 {
		return Settings{ReviewFeedback: main, Agent: p.Agent, Runner: p.Runner}
	}
	settings := *p.overrides.settings(repo)
	settings.ReviewFeedback.Enabled = settings.ReviewFeedback.Enabled && main.Enabled
	if main.Mode != Auto {
		settings.ReviewFeedback.Mode = Assist
	}
	return settings
}

func (o *overrides) matching(repo string) []override {
	return slices.DeleteFunc(slices.Clone(o.entries), func(entry override) bool {
		matched, _ := path.Match(entry.pattern, strings.ToLower(repo))
		return !matched
	})
}

func (o *overrides) layers(repo string) []layer {
	layers := []layer{o.main}
	for _, entry := range o.matching(repo) {
		layers = append(layers, entry.values)
	}
	return layers
}

func (o *overrides) settings(repo string) *Settings {
	if known, ok := o.resolved.Load(repo); ok {
		return known.(*Settings)
	}
	settings := new(Settings)
	decode(merge(o.layers(repo)...), settings)
	o.resolved.Store(repo, settings)
	return settings
}
