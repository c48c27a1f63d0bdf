package egress

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/tailscale/hujson"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// decodeJSONC leaves settings as they are if the text is bad, which is reported when the agent starts.
func decodeJSONC(data []byte, settings any) {
	data, _ = hujson.Standardize(data)
	_ = json.Unmarshal(data, settings)
}

func geminiURLs(env []string) []string {
	var settings struct {
		Security struct{ Auth struct{ SelectedType string } }
	}
	decodeJSONC(readSettings(env, "GEMINI_CLI_HOME", "", ".gemini/settings.json"), &settings)
	const renewal = "https://oauth2.googleapis.com"
	switch settings.Security.Auth.SelectedType {
	case "oauth-personal":
		return []string{cmp.Or(getenv(env, "CODE_ASSIST_ENDPOINT"), "https://cloudcode-pa.googleapis.com"), renewal}
	case "vertex-ai":
		return []string{cmp.Or(getenv(env, "GOOGLE_VERTEX_BASE_URL"), vertexURL(cmp.Or(getenv(env, "GOOGLE_CLOUD_LOCATION"), "global"))), renewal}
	}
	return []string{cmp.Or(getenv(env, "GOOGLE_GEMINI_BASE_URL"), geminiAPI)}
}

// openCodeProviders gives the usual address for the names under which OpenCode stores a key.
var openCodeProviders = map[string]string{
	"anthropic": anthropicAPI, "openai": openAIAPI, "google": geminiAPI, "opencode": "https://opencode.ai",
	"openrouter": "https://openrouter.ai", "deepseek": "https://api.deepseek.com", "mistral": "https://api.mistral.ai",
}

func openCodeURLs(env []string) []string {
	var config struct {
		Provider map[string]struct{ Options struct{ BaseURL string } }
	}
	// A login has no options, so its provider keeps the usual address.
	decodeJSONC(readSettings(env, "XDG_DATA_HOME", ".local/share", "opencode/auth.json"), &config.Provider)
	for _, name := range []string{"config.json", "opencode.json", "opencode.jsonc"} {
		decodeJSONC(readSettings(env, "XDG_CONFIG_HOME", ".config", "opencode/"+name), &config)
	}
	if path := getenv(env, "OPENCODE_CONFIG"); filepath.IsAbs(path) {
		data, _ := os.ReadFile(path)
		decodeJSONC(safetext.Decode(data), &config)
	}
	urls := commandURLs(env)
	if getenv(env, "OPENCODE_API_KEY") != "" {
		urls = append(urls, openCodeProviders["opencode"])
	}
	for name, provider := range config.Provider {
		urls = append(urls, cmp.Or(provider.Options.BaseURL, openCodeProviders[name]))
	}
	return urls
}

func copilotURLs(env []string) []string {
	if own := getenv(env, "COPILOT_PROVIDER_BASE_URL"); own != "" {
		return []string{own}
	}
	// GitHub's API says whose the token is, and which of the others serves that user's plan.
	return []string{
		"https://api.github.com", "https://api.githubcopilot.com",
		"https://api.individual.githubcopilot.com", "https://api.business.githubcopilot.com", "https://api.enterprise.githubcopilot.com",
	}
}
