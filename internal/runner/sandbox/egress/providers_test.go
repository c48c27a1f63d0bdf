package egress

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProviderHosts(t *testing.T) {
	const (
		codex  = ".codex/config.toml"
		config = `model_provider = "a"
model_providers.a.base_url = "https://a.test/v1"
model_providers.b.base_url = "http://127.0.0.1:8080/v1"
profiles.other.model_provider = "b"
`
	)
	for _, c := range []struct{ kind, env, file, content, args, want string }{
		{kind: "claude", want: "api.anthropic.com:443 platform.claude.com:443"},
		{kind: "claude", env: "ANTHROPIC_BASE_URL=https://me:pw@gateway.test/x", want: "gateway.test:443 platform.claude.com:443"},
		{
			kind: "claude", env: "ANTHROPIC_BASE_URL=https://gateway.test", file: ".claude/settings.json",
			content: "\ufeff" + `{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:4000"}}`, want: "localhost:4000 platform.claude.com:443",
		},
		{
			kind: "claude", env: "CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1",
			want: "bedrock-runtime.eu-west-1.amazonaws.com:443 bedrock.eu-west-1.amazonaws.com:443 sts.eu-west-1.amazonaws.com:443",
		},
		{kind: "claude", env: "CLAUDE_CODE_USE_VERTEX=true CLOUD_ML_REGION=global", want: "aiplatform.googleapis.com:443 oauth2.googleapis.com:443"},
		{kind: "codex", want: "api.openai.com:443 auth.openai.com:443 chatgpt.com:443"},
		{kind: "codex", file: codex, content: config, want: "a.test:443"},
		{kind: "codex", file: codex, content: "profile = 'other'\n" + config, want: "localhost:8080"},
		{kind: "codex", file: codex, content: config, args: "-c model_provider=b -c model_providers.b.name=x", want: "localhost:8080"},
		{kind: "codex", args: `-c model_provider="m" --config=model_providers.m={base_url="http://m.test"}`, want: "m.test:80"},
		{kind: "gemini", want: "generativelanguage.googleapis.com:443"},
		{
			kind: "gemini", file: ".gemini/settings.json", content: `{"security": {"auth": {"selectedType": "oauth-personal"}}} /* Mine. */`,
			want: "cloudcode-pa.googleapis.com:443 oauth2.googleapis.com:443",
		},
		{kind: "opencode", file: ".local/share/opencode/auth.json", content: `{"anthropic": {"type": "api"}, "unknown": {}}`, want: "api.anthropic.com:443"},
		{kind: "opencode", file: ".config/opencode/opencode.jsonc", content: `{"provider": {"openai": {"options": {"baseURL": "https://a.test"}},}}`, want: "a.test:443"},
		{kind: "copilot", env: "COPILOT_PROVIDER_BASE_URL=https://a.test/v1", want: "a.test:443"},
		{kind: "command", want: ""},
		{kind: "command", env: "GEMINI_API_KEY=x OPENAI_API_KEY=x OPENAI_BASE_URL=http://localhost:11434/v1", want: "generativelanguage.googleapis.com:443 localhost:11434"},
	} {
		home := t.TempDir()
		if path := filepath.Join(home, c.file); c.file != "" {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := strings.Join(ProviderHosts(c.kind, append(strings.Fields(c.env), "HOME="+home), strings.Fields(c.args)...), " "); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
