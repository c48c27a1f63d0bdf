package policy_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/policy"
)

const modeVariable = "REVIEWLOOP_GIT_PR__REVIEW_FEEDBACK__MODE"

func parseUnder(t *testing.T, text string, environ ...string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte(text), "p.yaml", policy.WithEnvironment(environ))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAVariableIsTheSameAsItsKey(t *testing.T) {
	for variable, text := range map[string]string{
		modeVariable + "=auto":                                  feedback("mode: auto"),
		"REVIEWLOOP_GIT_PR_REVIEW_FEEDBACK_MODE=Auto\r":         feedback("mode: auto"),
		"reviewloop_git_pr.review_feedback.reply=no":            feedback("reply: false"),
		"REVIEWLOOP_GIT_PR_REVIEW_FEEDBACK_TRUSTED_BOTS=[]":     feedback("trusted_bots: []"),
		"REVIEWLOOP_OPERATOR__SCHEDULE=@every 5s":               `operator: {schedule: "@every 5s"}`,
		"REVIEWLOOP_OPERATOR__LLM__GUIDANCE=! a: b #1":          `operator: {llm: {guidance: "! a: b #1"}}`,
		"REVIEWLOOP_WATCH__AUTHORS=@me, noisy[bot]":             `watch: {authors: ["@me", "noisy[bot]"]}`,
		"REVIEWLOOP_AGENT__VERIFY=CI=1 make a,b":                `agent: {verify: ["CI=1 make a,b"]}`,
		`REVIEWLOOP_AGENT__VERIFY=["make lint", "make test"]`:   "agent: {verify: [make lint, make test]}",
		`REVIEWLOOP_SERVER__LISTEN=""`:                          `server: {listen: ""}`,
		"REVIEWLOOP_PERMISSIONS_MCP_REVIEW_FEEDBACK_TIMEOUT=1d": "permissions_mcp: {review_feedback_timeout: 24h}",
		"REVIEWLOOP_AGENT__TIMEOUT=":                            "",
	} {
		if d := diff(parse(t, text), parseUnder(t, "", variable)); d != "" {
			t.Errorf("%s: %s", variable, d)
		}
	}
}

func TestEveryKeyHasAVariableOfItsOwn(t *testing.T) {
	for _, dot := range []string{"_", "__"} {
		var environ, want []string
		for path := range effective(t, policy.Default(), "").Sources {
			if strings.Contains(path, ".") {
				name := "REVIEWLOOP_" + strings.ToUpper(strings.ReplaceAll(path, ".", dot))
				environ, want = append(environ, name+"=\xff"), append(want, name+": "+path+": is not UTF-8")
			}
		}
		_, err := policy.Parse(nil, "", policy.WithEnvironment(environ))
		for _, line := range want {
			if !strings.Contains(fmt.Sprint(err), line) {
				t.Errorf("%q is not among the mistakes", line)
			}
		}
	}
}

func TestMistakesInVariables(t *testing.T) {
	for variables, want := range map[string]string{
		modeVariable + "=atuo":                                   "$" + modeVariable + `: git_pr.review_feedback.mode: "atuo" is not one of`,
		"REVIEWLOOP_AGENT_TIMEOUT=30":                            "$REVIEWLOOP_AGENT_TIMEOUT: agent.timeout: \"30\" needs a unit",
		"REVIEWLOOP_AGENT_TIMOUT=1m":                             "$REVIEWLOOP_AGENT_TIMOUT: sets no key; did you mean REVIEWLOOP_AGENT__TIMEOUT?",
		"REVIEWLOOP_AGNET_TIMEOUT=1m":                            "did you mean REVIEWLOOP_AGENT__TIMEOUT?",
		"REVIEWLOOP_GIT_PR_MODE=assist":                          "did you mean " + modeVariable + " or ",
		"REVIEWLOOP_REVIEW_FEEDBACK__MODE=assist":                "did you mean " + modeVariable + "?",
		"REVIEWLOOP_AGENT_COLOUR=red":                            "unset it",
		"REVIEWLOOP_RULES=[]":                                    "only in the file",
		"REVIEWLOOP_GITHUB_TOKEN=SECRET":                         "GH_TOKEN",
		"REVIEWLOOP_OPERATOR_LLM_API_KEY=SECRET":                 "api_key_env",
		"REVIEWLOOP_OPERATOR__LLM__API_KEY_ENV=sk-SECRET":        "not the secret itself",
		"REVIEWLOOP_OPERATOR__LLM__MODE=auto":                    "$REVIEWLOOP_OPERATOR__LLM__MODE: operator.llm.model: is needed",
		"REVIEWLOOP_WATCH__AUTHORS=*":                            "$REVIEWLOOP_WATCH__AUTHORS: watch.authors:",
		"REVIEWLOOP_WATCH__AUTHORS=[@me]":                        "each entry in quotes",
		"REVIEWLOOP_ALERTS__COMMAND=notify me":                   "write a list",
		"REVIEWLOOP_SERVER__LISTEN=0.0.0.0:7117":                 "not a loopback address",
		"REVIEWLOOP_AGENT_MODEL=one;REVIEWLOOP_AGENT__MODEL=two": "is also set by REVIEWLOOP_AGENT_MODEL",
	} {
		_, err := policy.Parse(nil, "p.yaml", policy.WithEnvironment(strings.Split(variables, ";")))
		var bad *policy.Error
		if !errors.As(err, &bad) || len(bad.Mistakes) != 1 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s:\n got %v\nwant %s", variables, err, want)
		}
	}
	parseUnder(t, "operator: {llm: {api_key_env: REVIEWLOOP_OPERATOR_LLM_API_KEY}}", "REVIEWLOOP_OPERATOR_LLM_API_KEY=SECRET")
}

func TestWarningsAboutVariables(t *testing.T) {
	for variable, want := range map[string]string{
		modeVariable + "=auto":       "$" + modeVariable + ": git_pr.review_feedback.mode: auto mode will push",
		"REVIEWLOOP_MODE=assist":     modeVariable,
		"REVIEWLOOP_SERVER__LISTEN=": "counts as unset",
	} {
		if got := parseUnder(t, "", variable).Warnings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s: got %q, want %q", variable, got, want)
		}
	}
}

// An agent may run reviewloop itself, with every variable that reviewloop gave it.
func TestNoOtherVariableInTheProgramIsTakenForAKey(t *testing.T) {
	environ := []string{"REVIEWLOOP_HOME=x", "REVIEWLOOP_RUN=x", "REVIEWLOOP_MODEL=x", "REVIEWLOOP_=x", "AGENT__KIND=x"}
	err := filepath.WalkDir("../internal", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, name := range regexp.MustCompile(`REVIEWLOOP_\w+`).FindAllString(read(t, path), -1) {
				if !strings.Contains(name, "__") {
					environ = append(environ, name+"=x")
				}
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	if p := parseUnder(t, "", environ...); diff(p, policy.Default()) != "" || p.Warnings() != nil {
		t.Errorf("%s%v", diff(p, policy.Default()), p.Warnings())
	}
}

func TestTheMoreCautiousValueWins(t *testing.T) {
	for _, c := range []struct{ key, cautious, bold string }{{"mode", "assist", "auto"}, {"enabled", "false", "true"}, {"publish", "ask", "auto"}} {
		variable := "REVIEWLOOP_GIT_PR__REVIEW_FEEDBACK__" + strings.ToUpper(c.key) + "="
		want := parse(t, feedback(c.key+": "+c.cautious))
		byFile := parseUnder(t, feedback(c.key+": "+c.cautious), variable+c.bold)
		byVariable := parseUnder(t, feedback(c.key+": "+c.bold), variable+c.cautious)
		if d := diff(want, byFile) + diff(want, byVariable); d != "" {
			t.Errorf("%s: %s", c.key, d)
		}
		if note := effective(t, byFile, "").Sources["git_pr.review_feedback."+c.key].Note; note != c.cautious+" wins over "+variable+c.bold || len(byFile.Warnings()) != 1 {
			t.Errorf("%s: note %q, warnings %q", c.key, note, byFile.Warnings())
		}
	}
	if parseUnder(t, feedback("mode: auto")+overridden, modeVariable+"=assist").For("acme/web").ReviewFeedback.Mode != policy.Assist {
		t.Error("an entry under repos raised the variable's mode")
	}
}

func TestVariablesHoldWithNoFileAndAcrossReloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "policy.yaml")
	w, err := policy.Watch(path, false, policy.WithEnvironment([]string{modeVariable + "=auto", "REVIEWLOOP_AGENT__MODEL=mine"}))
	if err != nil {
		t.Fatal(err)
	}
	expect := func(when, mode string) {
		t.Helper()
		if p := w.Current(); p.For("acme/web").ReviewFeedback.Mode != mode || p.Agent.Model != "mine" {
			t.Errorf("%s: got %+v, want %s", when, p, mode)
		}
	}
	expect("with no file", policy.Auto)
	for _, edit := range []struct{ text, mode string }{
		{"agent: {model: other}\n", policy.Auto},
		{"agent: {model: other}\n" + feedback("mode: assist"), policy.Assist},
		{"", policy.Assist}, // An emptied file does not hand the mode back to the variable.
	} {
		write(t, path, edit.text)
		if polls, err := settle(w); (polls == 0 || err != nil) != (edit.text == "") {
			t.Errorf("%q: %d polls, %v", edit.text, polls, err)
		}
		expect(edit.text, edit.mode)
	}
}
