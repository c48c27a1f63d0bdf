package policy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/policy"
)

func sandbox(keys string) string { return "agent: {sandbox: {" + keys + "}}\n" }

func TestTheSandboxModeInAnySpelling(t *testing.T) {
	for keys, want := range map[string]string{"": "off", "mode: on": "on", "mode: ON": "on", "mode: True": "on", "mode: Off": "off", "mode: false": "off"} {
		if got := parse(t, sandbox(keys)).Agent.Sandbox.Mode; got != want {
			t.Errorf("%q gives %q, want %q", keys, got, want)
		}
	}
}

func TestAVariableSwitchesTheSandboxOnButNotOff(t *testing.T) {
	for file, variable := range map[string]string{"on": "off", "off": "on"} {
		p, err := policy.Parse([]byte(sandbox("mode: "+file)), "p.yaml", policy.WithEnvironment([]string{"REVIEWLOOP_AGENT__SANDBOX__MODE=" + variable}))
		if err != nil || p.Agent.Sandbox.Mode != policy.On {
			t.Errorf("%s in the file and %s in the variable is not on: %v", file, variable, err)
		}
	}
}

func TestARepositoryOverridesTheSandboxKeyByKey(t *testing.T) {
	p := parse(t, sandbox("mode: on, hosts: a.example")+"repos: [{repo: acme/web, agent: {sandbox: {hosts: b.example}}}]")
	if got := p.For("acme/web").Agent.Sandbox; got.Mode != policy.On || !slices.Equal(got.Hosts, []string{"b.example"}) {
		t.Errorf("got %+v", got)
	}
}

func TestSandboxHosts(t *testing.T) {
	for text, want := range map[string]string{
		"Example.COM.": "example.com", "*.example.com:0443": "*.example.com:443", "localhost:5432": "localhost:5432",
		"https://example.com/": "example.com", "postgres://db:5432": "db:5432", "192.0.2.1": "192.0.2.1",
		"[2001:DB8::1]": "2001:db8::1", "[::1]:80": "[::1]:80",
	} {
		if got := parse(t, sandbox(fmt.Sprintf("hosts: [%q]", text))).Agent.Sandbox.Hosts; !slices.Equal(got, []string{want}) {
			t.Errorf("%s gives %q, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"https://example.com/simple": `write "example.com"`, "example.com/simple": `write "example.com"`,
		"https://me:hunter2@example.com": "only the host", "localhost": "add the port", "http://127.0.0.1": "add the port",
		"10.0.0.0/8": "list each address", "*": "is not a host", "a.*.com": "is not a host", "127.1": "is not a host",
		"": "is not a host", "example.com:70000": "1 to 65535",
	} {
		_, err := policy.Parse([]byte(sandbox(fmt.Sprintf("hosts: [%q]", text))), "p.yaml")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

func TestSandboxPaths(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	tools := filepath.Join(home, "my tools")
	if err := os.Mkdir(tools, 0o700); err != nil {
		t.Fatal(err)
	}
	p := parse(t, sandbox("read: [~/my tools/]"))
	if got := p.Agent.Sandbox.Read; !slices.Equal(got, []string{tools}) || p.Warnings() != nil {
		t.Errorf("got %q with warnings %q", got, p.Warnings())
	}
	for keys, want := range map[string]string{
		"read: [~/]": "undoes the sandbox", "write: /": "undoes the sandbox", "write: [~/..]": "undoes the sandbox", "read: [$HOME/x]": "there is nothing at",
	} {
		if got := parse(t, sandbox(keys)).Warnings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s warns %q, want %s", keys, got, want)
		}
	}
	if _, err := policy.Parse([]byte(sandbox(`write: [""]`)), "p.yaml"); err == nil {
		t.Error("an empty path is accepted")
	}
}

func TestTheSandboxAndGitHubAccessClash(t *testing.T) {
	for _, text := range []string{
		"agent: {github_access: true, sandbox: {mode: on}}",
		"agent: {github_access: true}\nrepos: [{repo: acme/web, agent: {sandbox: {mode: on}}}]",
	} {
		if got := parse(t, text).Warnings(); len(got) != 1 || !strings.Contains(got[0], "switch one of them off") {
			t.Errorf("%s warns %q", text, got)
		}
	}
}
