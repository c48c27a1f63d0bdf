package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

func TestAutoWhenOnlyLowersTheMode(t *testing.T) {
	const variable = "REVIEWLOOP_GIT_PR__REVIEW_FEEDBACK__AUTO_WHEN="
	const own = "\nrepos: [{repo: acme/web, review_feedback: {auto_when: %q}}]"
	drafts := feedback("mode: auto, auto_when: pr.draft")
	for _, c := range []struct{ text, variable, want string }{
		{feedback("mode: auto"), "", policy.Auto},
		{drafts, "", policy.Assist},
		{feedback("mode: auto, auto_when: not pr.draft"), "", policy.Auto},
		{feedback("mode: assist, auto_when: not pr.draft"), "", policy.Assist},
		{feedback(`mode: auto, auto_when: 'pr.labels[3] != "x"'`), "", policy.Assist},
		{drafts + fmt.Sprintf(own, ""), "", policy.Auto},
		{feedback("mode: auto") + fmt.Sprintf(own, "pr.fork"), variable + "true", policy.Assist},
		{feedback("mode: auto"), variable + "pr.draft", policy.Assist},
		{drafts, variable + "true", policy.Assist},
		{drafts, variable + `""`, policy.Assist},
	} {
		p := parseUnder(t, c.text, c.variable)
		if got, _ := p.AutoWhen("acme/web").Lower(p.For("acme/web").ReviewFeedback.Mode, &rules.Run{}, &rules.PR{}, time.Time{}); got != c.want {
			t.Errorf("%s under %q is in %s", c.text, c.variable, got)
		}
	}
}

func TestABadConditionFooterOrDigestIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		feedback("auto_when: pr.draft = 1"):                            "p.yaml:2: git_pr.review_feedback.auto_when: unexpected token Operator(\"=\") at character 10",
		feedback("auto_when: feedback.new > 1"):                        "write a rule with mode: assist",
		feedback("auto_when: run.complete"):                            "run.complete is not available here",
		"repos: [{repo: a/b, review_feedback: {auto_when: pr.label}}]": "p.yaml:2: repos[0].review_feedback.auto_when: unknown fact pr.label; did you mean pr.labels?",
		feedback("reply_footer: " + strings.Repeat("x", 1001)):         "the limit is 1000",
		feedback("auto_when: pr.title"):                                `as in pr.base == "main"`,
		`alerts: {digest: "8:00"}`:                                     "write a cron line",
		feedback("mode: auto, auto_when: "):                            `auto_when: has no value; write "" for none`,
		`alerts: {digest: 8am}`:                                        "write a cron line",
		`alerts: {digest: "0 8 30 2 *"}`:                               "p.yaml:2: alerts.digest: \"0 8 30 2 *\" never comes round",
	} {
		if _, err := policy.Parse([]byte("\n"+text), "p.yaml"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s: got %v, want %s", text, err, want)
		}
	}
}

func TestTheDigestIsOffUnlessItHasASchedule(t *testing.T) {
	night := time.Date(2030, 1, 7, 3, 0, 0, 0, time.UTC)
	next := parse(t, `alerts: {digest: "CRON_TZ=UTC 0 8 * * *"}`).DigestSchedule().Next(night)
	if policy.Default().DigestSchedule() != nil || next.Sub(night) != 5*time.Hour {
		t.Errorf("the default is %v, and the next time %v", policy.Default().DigestSchedule(), next)
	}
}
