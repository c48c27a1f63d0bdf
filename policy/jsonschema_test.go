package policy_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/policy"
)

// validator judges YAML as an editor would. Making it checks each default against its own schema.
func validator(t *testing.T) func(text string) error {
	t.Helper()
	var schema jsonschema.Schema
	if err := json.Unmarshal(policy.JSONSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			return err
		}
		return resolved.Validate(value)
	}
}

func TestTheSchemaAndTheReaderAgree(t *testing.T) {
	validate := validator(t)
	for _, text := range []string{
		"", "{}", clean, overridden, read(t, "defaults.yaml"), effective(t, parse(t, clean), "").YAML(), effective(t, parse(t, overridden), "").YAML(),
		"agent:\nrules:\nwatch: {repos: }", "agent: {verify: make test, idle_timeout: 0, kind: command, command: [sleep, 5]}",
		feedback("backlog_age: 2 weeks, quiet_period: 0s, bot_wait: 1h30m"), "operator: {llm: {mode: off}}", `{"$schema": "policy.schema.json"}`,
		"rules: [{name: all, when: true, intent: noop}]",
	} {
		parse(t, text)
		if err := validate(text); err != nil {
			t.Errorf("the schema refuses\n%s\n%v", text, err)
		}
	}
	for _, text := range []string{
		"agnet: {}", "- a", feedback("mdoe: auto"), feedback("mode: off"), feedback("mode: "), feedback("trusted_bots: "), feedback("reply: maybe"),
		feedback("quiet_period: 30"), feedback(`quiet_period: "30"`), feedback("quiet_period: -5s"), feedback("dispatch_interval: 0s"), feedback("bot_wait: 5 moons"),
		feedback("max_rounds: 0"), feedback("max_rounds: 1.5"), "operator: {llm: {min_confidence: 80}}", "operator: {llm: {allowed_intents: [merge]}}",
		"github: {api_url: example.com}", "watch: {repos: [web]}", "repos: [acme/web]", "repos: [{agent: {model: m}}]", "repos: [{repo: a/b, agent: {max_concurrent: 1}}]",
		"rules: [{name: a, intent: noop}]", "rules: [{name: a, when: pr.draft, intent: merge}]", "filters: [{name: a, when: item.bot, action: drop}]",
		"rules:\n" + strings.Repeat("- {name: a, when: pr.draft, intent: noop}\n", 201),
	} {
		if _, err := policy.Parse([]byte(text), ""); err == nil || validate(text) == nil {
			t.Errorf("%.80q: the reader says %v, and the schema %v", text, err, validate(text))
		}
	}
}

func TestTheSchemaGivesMeaningsAndDefaults(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(policy.JSONSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	main := schema.Properties["agent"].Properties["timeout"]
	override := schema.Properties["repos"].Items.Properties["agent"].Properties["timeout"]
	if string(main.Default) != `"30m"` || !strings.Contains(main.Description, "dispatch") || override.Default != nil || override.Description != main.Description {
		t.Errorf("got %+v, and under repos %+v", main, override)
	}
}

var (
	yamlBlock   = regexp.MustCompile("(?ms)^```ya?ml\n(.*?)^```")
	policyStart = regexp.MustCompile(`\A(?:#.*\n|\n)*(?:github|watch|operator|git_pr|agent|repos|filters|rules|alerts|permissions_mcp|server):`)
)

func TestEveryPolicyInTheFixturesAndTheDocsIsValid(t *testing.T) {
	validate, checked := validator(t), 0
	check := func(path string, _ fs.DirEntry, err error) error {
		var texts []string
		switch filepath.Ext(path) {
		case ".yaml", ".yml":
			texts = []string{read(t, path)}
		case ".md":
			for _, block := range yamlBlock.FindAllStringSubmatch(read(t, path), -1) {
				texts = append(texts, block[1])
			}
		}
		for _, text := range texts {
			if !policyStart.MatchString(text) {
				continue // Such as rule tests.
			}
			checked++
			p, err := policy.Parse([]byte(text), path)
			if err != nil || validate(text) != nil {
				t.Errorf("%s:\n%s\nThe reader says %v, and the schema %v", path, text, err, validate(text))
			} else if filepath.Base(path) == "policy.md" && p.Warnings() != nil {
				t.Errorf("%s:\n%s\n%v", path, text, p.Warnings())
			}
		}
		return err
	}
	for _, root := range []string{"../fixtures", "../docs", "../README.md"} {
		if err := filepath.WalkDir(root, check); err != nil {
			t.Error(err)
		}
	}
	if t.Logf("checked %d policies", checked); checked < 3 {
		t.Error("the search has missed the examples")
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
