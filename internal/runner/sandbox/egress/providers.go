package egress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	anthropicAPI = "https://api.anthropic.com"
	openAIAPI    = "https://api.openai.com"
	geminiAPI    = "https://generativelanguage.googleapis.com"
)

// ProviderHosts lists, for Rules.Hosts and Relay, where an agent finds its model and renews its login.
// Env is the agent's environment, through which its settings files are found
// and read. Pass agent.args as args, for a provider that Codex is given with -c.
func ProviderHosts(kind string, env []string, args ...string) (hosts []string) {
	var urls []string
	switch kind {
	case "claude":
		urls = claudeURLs(slices.Concat(env, claudeSettingsEnv(env)))
	case "codex":
		urls = codexURLs(env, args)
	case "gemini":
		urls = geminiURLs(env)
	case "opencode":
		urls = openCodeURLs(env)
	case "copilot":
		urls = copilotURLs(env)
	default:
		urls = commandURLs(env)
	}
	for _, text := range urls {
		if address, err := url.Parse(strings.TrimSpace(text)); err == nil && targetOf(address).check() == nil {
			hosts = append(hosts, targetOf(address).String())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// readSettings returns nothing for a file that cannot be read, which is reported when the agent starts.
func readSettings(env []string, variable, inHome, name string) []byte {
	dir := cmp.Or(getenv(env, variable), filepath.Join(getenv(env, "HOME"), inHome))
	if !filepath.IsAbs(dir) { // It could be the branch's.
		return nil
	}
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return safetext.Decode(data)
}

func claudeSettingsEnv(env []string) (more []string) {
	var settings struct{ Env map[string]any }
	_ = json.Unmarshal(readSettings(env, "CLAUDE_CONFIG_DIR", ".claude", "settings.json"), &settings)
	for name, value := range settings.Env {
		more = append(more, fmt.Sprint(name, "=", value))
	}
	return more
}

func claudeURLs(env []string) []string {
	if urls := cloudURLs(env); urls != nil {
		return urls
	}
	return []string{cmp.Or(getenv(env, "ANTHROPIC_BASE_URL"), anthropicAPI), "https://platform.claude.com"}
}

// cloudURLs returns nil unless Claude is told to use a cloud's copy of its models.
func cloudURLs(env []string) []string {
	uses := func(cloud string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(getenv(env, "CLAUDE_CODE_USE_"+cloud)))
	}
	switch {
	case uses("BEDROCK"):
		region := cmp.Or(getenv(env, "AWS_REGION"), getenv(env, "AWS_DEFAULT_REGION"), "us-east-1")
		at := func(service string) string { return "https://" + service + "." + region + ".amazonaws.com" }
		return []string{cmp.Or(getenv(env, "ANTHROPIC_BEDROCK_BASE_URL"), at("bedrock-runtime")), at("bedrock"), at("sts")}
	case uses("VERTEX"):
		return []string{cmp.Or(getenv(env, "ANTHROPIC_VERTEX_BASE_URL"), vertexURL(getenv(env, "CLOUD_ML_REGION"))), "https://oauth2.googleapis.com"}
	case uses("FOUNDRY"):
		return []string{cmp.Or(getenv(env, "ANTHROPIC_FOUNDRY_BASE_URL"), "https://"+getenv(env, "ANTHROPIC_FOUNDRY_RESOURCE")+".services.ai.azure.com")}
	}
	return nil
}

func vertexURL(region string) string {
	switch region {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + cmp.Or(region, "us-east5") + "-aiplatform.googleapis.com"
}

type codexConfig struct {
	Provider   string `toml:"model_provider"`
	OpenAIURL  string `toml:"openai_base_url"`
	ChatGPTURL string `toml:"chatgpt_base_url"`
	Providers  map[string]struct {
		BaseURL    string `toml:"base_url"`
		OpenAIAuth bool   `toml:"requires_openai_auth"`
	} `toml:"model_providers"`
	Profile  string
	Profiles map[string]toml.Primitive
}

// readCodexConfig lays the profile over the file, and the -c arguments over both.
func readCodexConfig(env, args []string) (config codexConfig) {
	file, _ := toml.Decode(string(readSettings(env, "CODEX_HOME", ".codex", "config.toml")), &config)
	if profile, ok := config.Profiles[config.Profile]; ok {
		_ = file.PrimitiveDecode(profile, &config)
	}
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--config="), "=")
		before := config.Providers[providerIn(name)]
		if _, err := toml.Decode(name+"="+value, &config); err != nil {
			_, _ = toml.Decode(name+"="+strconv.Quote(value), &config) // Codex takes what is not TOML as a string.
		}
		// Decoding replaces a provider, where Codex changes one key of it.
		if after, ok := config.Providers[providerIn(name)]; ok {
			after.BaseURL, after.OpenAIAuth = cmp.Or(after.BaseURL, before.BaseURL), after.OpenAIAuth || before.OpenAIAuth
			config.Providers[providerIn(name)] = after
		}
	}
	return config
}

func providerIn(key string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(key, "model_providers."), ".")
	return name
}

func codexURLs(env, args []string) []string {
	config := readCodexConfig(env, args)
	login := []string{cmp.Or(config.ChatGPTURL, "https://chatgpt.com"), "https://auth.openai.com"}
	provider := config.Providers[config.Provider]
	own := cmp.Or(provider.BaseURL, map[string]string{"ollama": "http://localhost:11434", "lmstudio": "http://localhost:1234"}[config.Provider])
	if own != "" && !provider.OpenAIAuth {
		return []string{own}
	}
	return append(login, cmp.Or(own, config.OpenAIURL, getenv(env, "OPENAI_BASE_URL"), openAIAPI))
}

// providers gives, for a program of the user's own, the variables that show a provider to be in use.
var providers = []struct {
	keys, baseURLs []string
	usual          string
}{
	{[]string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"}, []string{"ANTHROPIC_BASE_URL"}, anthropicAPI},
	{[]string{"OPENAI_API_KEY", "CODEX_API_KEY"}, []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, openAIAPI},
	{[]string{"GEMINI_API_KEY"}, []string{"GOOGLE_GEMINI_BASE_URL"}, geminiAPI},
	{[]string{"OPENROUTER_API_KEY"}, nil, "https://openrouter.ai"},
	{[]string{"DEEPSEEK_API_KEY"}, nil, "https://api.deepseek.com"},
	{[]string{"MISTRAL_API_KEY"}, nil, "https://api.mistral.ai"},
	{nil, []string{"AZURE_OPENAI_ENDPOINT", "OLLAMA_API_BASE", "COPILOT_PROVIDER_BASE_URL"}, ""},
}

func commandURLs(env []string) []string {
	set := func(names []string) (values []string) {
		for _, name := range names {
			if value := getenv(env, name); value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	urls := cloudURLs(env)
	for _, provider := range providers {
		own := set(provider.baseURLs)
		if own == nil && set(provider.keys) != nil {
			own = []string{provider.usual}
		}
		urls = append(urls, own...)
	}
	return urls
}
