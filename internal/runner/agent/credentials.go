package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// StoredLogins returns the tokens and keys that the built-in agents keep in files. It cannot read a keychain.
func StoredLogins(env []string) (secrets []string) {
	for _, path := range []string{
		filepath.Join(claudeDir(env), ".credentials.json"),
		filepath.Join(claudeDir(env), "settings.json"),
		filepath.Join(codexDir(env), "auth.json"),
	} {
		var content any
		// A file that we cannot read gives the agent no login either.
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(safetext.Decode(data), &content) == nil {
			secrets = append(secrets, secretsIn("", content, env)...)
		}
	}
	if config, err := readCodexConfig(env); err == nil {
		secrets = append(secrets, secretsIn("", config, env)...)
	}
	return secrets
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
