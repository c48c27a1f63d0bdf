package safetext

import (
	"iter"
	"regexp"
	"strings"
	"sync"
)

// shape is how one kind of credential is written.
type shape struct {
	kind string
	// It begins with one of the words of starts, and goes on as rest.
	// Where rest has a group, that alone is the credential.
	starts, rest string
	// word is set where a start is common inside other words.
	word bool
	// usable tells a match that could open something. The default is that it is not madeUp.
	usable func(match string) bool
}

const (
	privateKey = ` [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`
	assigned   = `["']?\s*[:=]\s*["']?`
)

// shapes is the one table for Redact and Scanner. Where two match at one place, the first names the kind.
var shapes = []shape{
	{kind: "a private key", starts: "-----BEGIN", rest: privateKey + `(?s:.*?)(?:-----END` + privateKey + `|\z)`, usable: hasKeyBody},
	{kind: "an age key", starts: "AGE-SECRET-KEY-1", rest: `[A-Z0-9]{58}`},
	{kind: "a GitHub token", starts: "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", rest: `\w{20,}`},
	{kind: "a GitLab token", starts: "glpat- gldt- glrt- glptt-", rest: `[\w-]{20,}`},
	{kind: "an Anthropic key", starts: "sk-ant-", rest: `[\w-]{16,}`},
	{kind: "an OpenAI key", starts: "sk-proj- sk-svcacct- sk-admin-", rest: `[\w-]{16,}`},
	{kind: "an API key", starts: "sk-", rest: `[\w-]{20,}`, word: true},
	{kind: "a Groq key", starts: "gsk_", rest: `[A-Za-z0-9]{48,}`},
	{kind: "an xAI key", starts: "xai-", rest: `[A-Za-z0-9]{70,}`},
	{kind: "a Hugging Face token", starts: "hf_", rest: `[A-Za-z0-9]{34,}`, word: true},
	{kind: "a Slack token", starts: "xoxa- xoxb- xoxc- xoxd- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-", rest: `[A-Za-z0-9-]{10,}`},
	{kind: "a Slack webhook", starts: "https://hooks.slack hooks.slack", rest: `(?:-gov)?\.com/(?:services|workflows|triggers)/[\w/-]+`, usable: hasLongEnd},
	{kind: "a Discord webhook", starts: "discord.com/api/webhooks/ discordapp.com/api/webhooks/", rest: `\d+/([\w-]{60,})`},
	{kind: "an AWS key", starts: "AKIA ASIA", rest: `[A-Z0-9]{16}\b`},
	{kind: "a secret access key", starts: "access Access ACCESS", rest: `(?i:_?key)` + assigned + `([A-Za-z0-9/+=]{30,})`, usable: hasRandomValue},
	{kind: "an AWS session token", starts: "aws_ AWS_", rest: `(?i:session_token)` + assigned + `([A-Za-z0-9/+=]{30,})`, usable: hasRandomValue},
	{kind: "an Azure key", starts: "AccountKey=", rest: `([A-Za-z0-9/+]{86}==)`},
	{kind: "a Google API key", starts: "AIza", rest: `[\w-]{35}\b`, word: true},
	{kind: "a Google OAuth secret", starts: "GOCSPX- ya29.", rest: `[\w-]{28,}`},
	{kind: "a DigitalOcean token", starts: "dop_v1_ doo_v1_ dor_v1_", rest: `[a-f0-9]{64}`},
	{kind: "a Vault token", starts: "hvs. hvb.", rest: `[\w-]{90,}`, word: true},
	{kind: "a Tailscale key", starts: "tskey-", rest: `[a-z]+-[A-Za-z0-9]+-[A-Za-z0-9]{20,}`},
	{kind: "a Databricks token", starts: "dapi", rest: `[a-f0-9]{32}\b`, word: true},
	{kind: "a Grafana token", starts: "glsa_ glc_", rest: `[\w+/]{40,}`, word: true},
	{kind: "a Sentry token", starts: "sntrys_ sntryu_", rest: `[\w+/=]{60,}`},
	{kind: "an npm token", starts: "npm_", rest: `[A-Za-z0-9]{36}\b`},
	{kind: "a PyPI token", starts: "pypi-AgE", rest: `[\w-]{50,}`},
	{kind: "a RubyGems key", starts: "rubygems_", rest: `[a-f0-9]{48}`},
	{kind: "a Docker token", starts: "dckr_pat_ dckr_oat_", rest: `[\w-]{27,}`},
	{kind: "a Stripe key", starts: "sk_live_ rk_live_", rest: `[A-Za-z0-9]{24,}`},
	{kind: "a Shopify token", starts: "shpat_ shpca_ shppa_ shpss_", rest: `[a-fA-F0-9]{32}`},
	{kind: "a SendGrid key", starts: "SG.", rest: `[\w-]{22}\.[\w-]{43}`, word: true},
	{kind: "a Linear key", starts: "lin_api_", rest: `[A-Za-z0-9]{40}`},
	{kind: "an Atlassian token", starts: "ATATT3", rest: `[\w=-]{100,}`},
	{kind: "a JSON Web Token", starts: "eyJ", rest: `[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*`, usable: isIssued},
	{kind: "a password in a URL", starts: "://", rest: `([^\s/:@]*:[^\s/]+|[\w-]{20,})@[\w.-]*`, usable: opensAHost},
}

// lazily compiles a pattern at its first use, so that no command pays for it at start.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// search looks for one start of a shape. A pattern that begins with a literal is many times faster than an alternation.
type search struct {
	*shape
	start   string
	pattern func() *regexp.Regexp
}

var searches = sync.OnceValue(func() (all []search) {
	for i := range shapes {
		for start := range strings.FieldsSeq(shapes[i].starts) {
			all = append(all, search{&shapes[i], start, lazily(regexp.QuoteMeta(start) + shapes[i].rest)})
		}
	}
	return all
})

// shapeMatch is a place with a shape. The credential is at from:to.
type shapeMatch struct {
	search
	text     string
	from, to int
}

func shapesIn(s string) iter.Seq[shapeMatch] {
	return func(yield func(shapeMatch) bool) {
		for _, search := range searches() {
			if !strings.Contains(s, search.start) {
				continue
			}
			for _, at := range search.pattern().FindAllStringSubmatchIndex(s, -1) {
				if search.word && at[0] > 0 && isWordByte(s[at[0]-1]) {
					continue
				}
				if !yield(shapeMatch{search, s[at[0]:at[1]], at[len(at)-2], at[len(at)-1]}) {
					return
				}
			}
		}
	}
}

func isWordByte(b byte) bool {
	return b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// isUsable leaves out what documentation and tests are full of. Redact does not ask, since hiding too much costs little.
func (m shapeMatch) isUsable() bool {
	if m.usable != nil {
		return m.usable(m.text)
	}
	return !madeUp(m.text[len(m.start):])
}

var (
	placeholder = lazily(`(?i)example|dummy|fake|placeholder|redacted|changeme|your[-_]|xxxxx|00000000|1234567|abcdefg`)
	// Words are in one case, and a number among them stands apart or at the end of one.
	words       = lazily(`^(?:[a-z]+\d{0,3}|\d{1,4})(?:[-_./ ]+(?:[a-z]+\d{0,3}|[A-Z]+\d{0,3}|\d{1,4}))*[-_./]*$|^[A-Z]+\d{0,3}(?:[-_./ ]+[A-Z]+\d{0,3})+$`)
	keyBody     = lazily(`^[^\n]{0,60}?KEY[A-Z ]*-----(?s:.{0,200}?)[A-Za-z0-9+/]{60}`)
	longEnd     = lazily(`/[A-Za-z0-9]{20,}$`)
	remoteLogin = lazily(`^://[^:]*:([^$<{*(\[\\"'` + "`" + `]{12,})@((?:[\w-]+\.)+\w+)$`)
	localHost   = lazily(`(?i)^(?:127\.|0\.0\.0\.0)|(?:^|\.)(?:example|localhost|local|test|invalid)(?:\.|$)|docker\.internal$`)
)

// madeUp reports whether a person typed this in the place of a random value.
func madeUp(value string) bool {
	const fewest = 3
	distinct := map[rune]bool{}
	for _, r := range value {
		distinct[r] = true
	}
	// Any word turns up in random text that is long enough.
	return len(distinct) < fewest || placeholder().MatchString(Head(value, 100)) || words().MatchString(value)
}

func hasKeyBody(match string) bool { return keyBody().MatchString(match) }

func hasLongEnd(match string) bool { return longEnd().MatchString(match) && !madeUp(match) }

// hasRandomValue tells a key from the name of a variable that holds one.
func hasRandomValue(match string) bool {
	return strings.ContainsAny(match, "0123456789") && !madeUp(match)
}

// isIssued reports whether a token is signed, and is not the sample about subject 1234567890 that tutorials use.
func isIssued(match string) bool {
	const shortestSignature = 40
	return len(match)-strings.LastIndexByte(match, '.') > shortestSignature && !strings.Contains(match, ".eyJzdWIiOiIxMjM0NTY3ODkw")
}

func opensAHost(match string) bool {
	login := remoteLogin().FindStringSubmatch(match)
	return login != nil && strings.ContainsAny(login[1], "0123456789") && !madeUp(login[1]) && !localHost().MatchString(login[2])
}
