package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestStoredLoginsAreTheTokensAndNothingElse(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		".credentials.json": `{"claudeAiOauth": {"accessToken": "a", "refreshToken": "b", "subscriptionType": "max", "scopes": ["user:inference"]}}`,
		"settings.json":     `{"env": {"ANTHROPIC_API_KEY": "c"}, "apiKeyHelper": "print-key", "model": "opus"}`,
		".claude.json":      `{"primaryApiKey": "i", "userID": "user"}`,
		"auth.json":         `{"OPENAI_API_KEY": "d", "tokens": {"id_token": "e", "account_id": "account"}}`,
		"config.toml":       "[model_providers.mine]\nenv_key = 'MY_KEY'\nhttp_headers = {Authorization = 'Bearer f', X-Api-Key = 'g'}\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got := StoredLogins([]string{"CLAUDE_CONFIG_DIR=" + dir, "CODEX_HOME=" + dir, "MY_KEY=h"})
	if slices.Sort(got); strings.Join(got, "") != "abcdefghi" {
		t.Errorf("got %q", got)
	}
}

func TestACloudsKeyIsTheModelsWhenClaudesSettingsSaySo(t *testing.T) {
	home := t.TempDir()
	env := []string{"HOME=" + home, "AWS_SECRET_ACCESS_KEY=dummy-cloud-key"}
	if got := WithoutModelKeys(env); len(got) != 2 {
		t.Errorf("without Bedrock: %q", got)
	}
	write(t, home+"/.claude/settings.json", `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}`)
	if got := WithoutModelKeys(env); len(got) != 1 {
		t.Errorf("with Bedrock: %q", got)
	}
}
