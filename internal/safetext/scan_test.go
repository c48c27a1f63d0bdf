package safetext

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// filled puts random characters in the place of {36}, or of {H32} for hexadecimal and {U16} for upper case.
func filled(random *rand.Rand, form string) string {
	const digits, upper = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphabets := map[string]string{"": digits + upper + strings.ToLower(upper), "H": digits + "abcdef", "U": upper + "234567"}
	return regexp.MustCompile(`\{[HU]?\d+\}`).ReplaceAllStringFunc(form, func(hole string) string {
		size := strings.Trim(hole, "{HU}")
		alphabet := alphabets[hole[1:len(hole)-1-len(size)]]
		n, _ := strconv.Atoi(size)
		text := make([]byte, n)
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	})
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestEveryShapeIsFoundAndRedacted(t *testing.T) {
	forms := map[string]string{
		"a private key": "-----BEGIN OPENSSH PRIVATE KEY-----\n{70}\n{70}\n-----END OPENSSH PRIVATE KEY-----", "an age key": "AGE-SECRET-KEY-1{U58}",
		"a GitHub token": "github_pat_{22}_{59}", "a GitLab token": "glpat-{20}", "an Anthropic key": "sk-ant-api03-{95}",
		"an OpenAI key": "sk-proj-{120}", "an API key": "sk-{H32}", "a Groq key": "gsk_{52}", "an xAI key": "xai-{80}", "a Hugging Face token": "hf_{34}",
		"a Slack token": "xoxb-{H12}-{H13}-{24}", "a Slack webhook": "https://hooks.slack.com/services/T{U8}/B{U8}/{24}",
		"a Discord webhook": "https://discord.com/api/webhooks/4815162342/{68}", "an AWS key": "AKIA{U16}",
		"a secret access key": `"SecretAccessKey": "7{39}"`, "an AWS session token": "AWS_SESSION_TOKEN={300}", "an Azure key": "AccountKey={86}==",
		"a Google API key": "AIza{35}", "a Google OAuth secret": "GOCSPX-{28}", "a DigitalOcean token": "dop_v1_{H64}", "a Vault token": "hvs.{95}",
		"a Tailscale key": "tskey-auth-{12}-{32}", "a Databricks token": "dapi{H32}", "a Grafana token": "glsa_{32}_{H8}", "a Sentry token": "sntryu_{H64}",
		"an npm token": "npm_{36}", "a PyPI token": "pypi-AgE{150}", "a RubyGems key": "rubygems_{H48}", "a Docker token": "dckr_pat_{27}",
		"a Stripe key": "sk_live_{24}", "a Shopify token": "shpat_{H32}", "a SendGrid key": "SG.{22}.{43}", "a Linear key": "lin_api_{40}",
		"an Atlassian token": "ATATT3{180}", "a JSON Web Token": "eyJ{33}.eyJ{80}.{43}", "a password in a URL": "postgres://app:{10}7{9}@db.acme.io:5432/app",
	}
	random, scanner := seeded(), NewScanner()
	for _, shape := range shapes {
		for range 50 {
			text := "one\nkey = '" + filled(random, forms[shape.kind]) + "'\n"
			if found := scanner.Find(text); len(found) != 1 || found[0].Kind != shape.kind || found[0].Line != 2 || found[0].Known {
				t.Fatalf("%s in %q: found %v", shape.kind, text, found)
			}
			if redacted := Redact(text); !strings.Contains(redacted, Redacted) || len(scanner.Find(redacted)) > 0 {
				t.Fatalf("%q became %q", text, redacted)
			}
		}
	}
}

func TestOrdinaryTextHoldsNothing(t *testing.T) {
	scanner := NewScanner("", "postgres", "Passw0rd!", "mysecretpassword", "your-api-key-here", "xxxxxxxxxxxxxxxxxxxxxxxx", "/home/me/.ssh/id_ed25519")
	for _, form := range []string{
		"postgres Passw0rd! mysecretpassword your-api-key-here xxxxxxxxxxxxxxxxxxxxxxxx /home/me/.ssh/id_ed25519",
		`"integrity": "sha512-{86}==", h1:{43}= {H40} {H8}-{H4}-{H4}-{H4}-{H12}`,
		"postgres://user:password@localhost amqp://app:{20}@rabbit:5672 https://me:{20}@db.example.com",
		"https://x-access-token:${GITHUB_TOKEN_2}@github.com https://{H32}@o1.ingest.sentry.io",
		"ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx ghp_test_token_for_unit_tests sk-ant-REDACTED AKIAIOSFODNN7EXAMPLE",
		"sk-fading-circle-wrapper-2 task-{30} xoxb-test-token https://hooks.slack.com/services/T0/B0/secret",
		`const header = "-----BEGIN RSA PRIVATE KEY-----"`,
		"accessKey = configurationFromTheEnvironmentOrFile",
		"eyJ{20}.eyJ{30}.signature",
	} {
		if text := filled(seeded(), form); len(scanner.Find(text)) > 0 {
			t.Errorf("found %s in %q", scanner.Find(text)[0].Kind, text)
		}
	}
}

func TestAKnownSecretIsFoundInAnyBase64(t *testing.T) {
	const secret = "a?~>b?~>c?~>d?~>7"
	scanner := NewScanner(secret + "\n")
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for _, width := range []string{"64", "76"} {
			for before := range 60 {
				encoded := encoding.EncodeToString([]byte(strings.Repeat("x", before) + secret + "tail"[:before%4]))
				wrapped := regexp.MustCompile(".{"+width+"}").ReplaceAllString(encoded, "$0\r\n  ")
				if found := scanner.Find(wrapped); len(found) != 1 || !found[0].Known {
					t.Fatalf("in %q: found %v", wrapped, found)
				}
			}
		}
	}
}

func TestACredentialIsFoundOnceAtTheEdgeOfAWindow(t *testing.T) {
	secret, token := filled(seeded(), "{10}\n{10}"), filled(seeded(), "ghp_{U36}")
	scanner := NewScanner(secret)
	for _, edge := range []int{window - overlap, window} {
		for lines := edge - 64; lines <= edge; lines += 8 {
			var got string
			for _, found := range scanner.Find(strings.Repeat("\n", lines) + secret + " " + token + strings.Repeat("\n", 2*overlap)) {
				got += fmt.Sprint(found.Kind, " ", found.Line-lines, ";")
			}
			if got != "a secret 1;a GitHub token 2;" {
				t.Fatalf("after %d lines: found %s", lines, got)
			}
		}
	}
}

// BenchmarkScanGoSource counts the files of Go's own source that would hold a fix which added them. -v names them.
func BenchmarkScanGoSource(b *testing.B) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		b.Fatal(err)
	}
	scanner := NewScanner()
	for b.Loop() {
		var files, size, held float64
		err := filepath.WalkDir(strings.TrimSpace(string(root))+"/src/", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			files, size = files+1, size+float64(len(data))
			if found := scanner.Find(string(data)); len(found) > 0 {
				if held++; testing.Verbose() {
					b.Logf("%s:%d: %s", path, found[0].Line, found[0].Kind)
				}
			}
			return err
		})
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(files, "files")
		b.ReportMetric(size/1e6, "MB")
		b.ReportMetric(held, "held")
	}
}
