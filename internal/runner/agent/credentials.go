package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// SettingsDirs returns the folders in which the built-in agents keep their logins and sessions.
func SettingsDirs(env []string) []string {
	return []string{claudeDir(env), codexDir(env), filepath.Join(geminiHome(env), ".gemini"), openCodeData(env), copilotDir(env)}
}

// StoredLogins returns the tokens and keys that the built-in agents keep in files. It cannot read a keychain.
func StoredLogins(env []string) (secrets []string) {
	for _, path := range []string{
		filepath.Join(claudeDir(env), ".credentials.json"),
		filepath.Join(claudeDir(env), "settings.json"),
		filepath.Join(codexDir(env), "auth.json"),
		filepath.Join(geminiHome(env), geminiLoginFile),
	} {
		var content any
		// A file that we cannot read gives the agent no login either.
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(safetext.Decode(data), &content) == nil {
			secrets = append(secrets, secretsIn("", content, env)...)
		}
	}
	_, account := claudeAccount(env)
	secrets = append(secrets, secretsIn("", account, env)...)
	if config, err := readCodexConfig(env); err == nil {
		secrets = append(secrets, secretsIn("", config, env)...)
	}
	for _, login := range openCodeLogins(env) {
		fields, _ := login.(table)
		for _, secret := range pick(fields, "key", "token", "access", "refresh") {
			secrets = append(secrets, stringsIn(secret)...)
		}
	}
	return slices.Concat(secrets, secretsIn("", openCodeConfig(env)["provider"], env), Credentials(geminiVariables([]string{"HOME=" + geminiHome(env)})),
		gitHubTokensIn(readJSONC(filepath.Join(copilotDir(env), "config.json"))))
}

// modelVariable matches the variables of the built-in agents, and those that commonly hold a model's key.
var modelVariable = regexp.MustCompile(`^(ANTHROPIC_|CLAUDE_|OPENAI_|CODEX_|GEMINI_|OPENCODE_|COPILOT_|AWS_BEARER_TOKEN_BEDROCK$)|_API_?KEY$|MODEL_KEY$`)

// WithoutModelKeys returns env without what pays for a model, under whatever name it has.
func WithoutModelKeys(env []string) []string {
	secrets := StoredLogins(env)
	bedrock := getenv(env, "CLAUDE_CODE_USE_BEDROCK") != "" || claudeSettingsEnv(env)["CLAUDE_CODE_USE_BEDROCK"] != nil
	kept := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		isModels := modelVariable.MatchString(name) || bedrock && strings.HasPrefix(name, "AWS_") && home.NamesSecret(name)
		if isModels {
			secrets = append(secrets, Credentials([]string{entry})...)
		}
		return isModels
	})
	return without(kept, nil, slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretLength }))
}

// secretsIn returns the strings, at any depth, whose names say that they are secret.
func secretsIn(name string, value any, env []string) (secrets []string) {
	switch value := value.(type) {
	case string:
		if name == "env_key" { // Codex's name for the variable that holds a provider's key.
			return []string{getenv(env, value)}
		}
		if value = strings.TrimPrefix(value, "Bearer "); home.NamesSecret(name) || strings.EqualFold(name, "Authorization") {
			return []string{value}
		}
	case map[string]any:
		for name, inner := range value {
			secrets = append(secrets, secretsIn(name, inner, env)...)
		}
	}
	return secrets
}
