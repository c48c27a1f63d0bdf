package screen

import (
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
)

var now = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

type change func(*feedback.Item)

func by(login string) change {
	name, bot := strings.CutSuffix(login, "[bot]")
	return func(i *feedback.Item) { i.Author = feedback.Actor{Login: name, Bot: bot} }
}

func labelled(intent string, confidence float64) change {
	return func(i *feedback.Item) { i.Label = feedback.Label{Intent: intent, Confidence: confidence} }
}

func approved(i *feedback.Item) { i.Verdict = feedback.Approved }
func resolved(i *feedback.Item) { i.Resolved = true }
func old(i *feedback.Item)      { i.WrittenAt = now.Add(-8 * 24 * time.Hour) }
func thanks(i *feedback.Item)   { i.Notice = "only an acknowledgement" }

func item(changes ...change) *feedback.Item {
	i := &feedback.Item{ID: 9, Status: feedback.New, WrittenAt: now, SeenAt: now}
	i.Content = feedback.Content{Source: feedback.Inline, Author: feedback.Actor{Login: "reviewer", CanWrite: true}, Body: "One for later."}
	for _, change := range changes {
		change(i)
	}
	return i
}

func screened(t *testing.T, yaml string, items ...*feedback.Item) *Screen {
	t.Helper()
	p, err := policy.Parse([]byte(yaml), "policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	state := &feedback.State{Run: feedback.Run{Viewer: "me", PR: feedback.PullRequest{Repo: "acme/api", Open: true}}, Items: items}
	Apply(p, state, now)
	return For(p, state, now)
}

func settings(text string) string { return "git_pr: {review_feedback: {" + text + "}}" }

const (
	model      = "operator: {llm: {mode: auto, model: m}}"
	holdsLater = `filters: [{name: later, when: 'item.body contains "later"', action: hold}]`
)

func TestJudge(t *testing.T) {
	failed := func(i *feedback.Item) { i.Label.Failure = "timeout" }
	for name, c := range map[string]struct {
		policy string
		item   *feedback.Item
		want   string
	}{
		"a writer":                      {"", item(), "new"},
		"the user, in another case":     {"", item(by("ME")), "new"},
		"a stranger":                    {"", item(by("stranger")), "held: stranger has no write permission"},
		"a listed stranger":             {settings(`trusted_authors: ["@Stranger"]`), item(by("stranger")), "new"},
		"a deleted account":             {settings(`trusted_authors: ["*"]`), item(by("")), "held: written by a deleted account"},
		"a listed bot":                  {"", item(by("coderabbitai[bot]")), "new"},
		"an unlisted bot":               {"", item(by("other[bot]")), "held: other[bot] is not in trusted_bots"},
		"a bot with the user's name":    {"", item(by("me[bot]")), "held"},
		"a user with a bot's name":      {"", item(by("coderabbitai")), "held"},
		"the same, under authors":       {settings(`trusted_authors: ["other[bot]"]`), item(by("other")), "held"},
		"a bot by its other name":       {settings(`ignore_authors: [Copilot]`), item(by("copilot-pull-request-reviewer[bot]")), "ignored"},
		"an ignored bot":                {settings(`ignore_authors: ["@CodeRabbitAI[bot]"]`), item(by("coderabbitai[bot]")), "ignored: coderabbitai[bot] is in ignore_authors"},
		"a bot answering a stranger":    {"", item(by("cursor[bot]"), func(i *feedback.Item) { i.Answers = []feedback.Actor{{Login: "me"}, {Login: "stranger"}} }), "held: a bot answering stranger"},
		"a stranger's thanks":           {"", item(by("stranger"), thanks), "ignored: only an acknowledgement"},
		"resolved":                      {"", item(resolved), "ignored: the thread is resolved"},
		"minimized":                     {"", item(func(i *feedback.Item) { i.Minimized = true }), "ignored"},
		"deleted":                       {"", item(func(i *feedback.Item) { i.Deleted = true }), "ignored"},
		"outdated":                      {"", item(func(i *feedback.Item) { i.Outdated = true }), "new"},
		"too large":                     {"", item(func(i *feedback.Item) { i.Oversize = "over the limit" }), "held: over the limit"},
		"a source that is switched off": {settings("include_review_comments: false"), item(), "ignored"},
		"backlog":                       {"", item(old), "held: already older than backlog_age"},
		"a filter":                      {holdsLater, item(), "held: held by the filter later"},
		"a filter that fails":           {`filters: [{name: odd, when: 'pr.labels[3] == "x"', action: ignore}]`, item(), "held: the filter odd failed"},
		"approved past a filter":        {holdsLater, item(by("stranger"), old, approved), "new"},
		"approved past the model":       {model, item(labelled("noop", 1), approved), "new"},
		"approved, but given up on":     {"", item(approved, func(i *feedback.Item) { i.Hold = "attempts used up" }), "held: attempts used up"},
		"a confident noop":              {model, item(labelled("noop", 0.8)), "ignored"},
		"a noop on a plain request":     {model, item(labelled("noop", 1), func(i *feedback.Item) { i.Body = "Nice, but please close it." }), "new"},
		"a doubtful noop":               {model, item(labelled("noop", 0.79)), "new"},
		"guidance":                      {model, item(labelled("escalate_guidance", 0.9)), "held"},
		"a label in assist":             {"operator: {llm: {mode: assist, model: m}}", item(labelled("noop", 1)), "new"},
		"a label cannot loosen trust":   {model, item(by("stranger"), labelled("review_feedback_ready", 1)), "held"},
		"no answer":                     {model, item(failed), "new"},
		"no answer, with hold":          {"operator: {llm: {mode: auto, model: m, on_error: hold}}", item(failed), "held: the model gave no label: timeout"},
	} {
		screened(t, c.policy, c.item)
		if got := string(c.item.Status) + ": " + c.item.Reason; !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARefusalIsRememberedWhenABotRepeatsItself(t *testing.T) {
	finding := func(i *feedback.Item) { i.Fingerprint = "f" }
	earlier := func(i *feedback.Item) { i.ID, i.SeenAt = 1, now.Add(-time.Hour) }
	dismissed := item(by("cursor[bot]"), finding, earlier, func(i *feedback.Item) { i.Verdict = feedback.Dismissed })
	declined := item(by("cursor[bot]"), finding, earlier, func(i *feedback.Item) { i.Status = feedback.Declined })
	addressed := item(by("cursor[bot]"), finding, earlier, func(i *feedback.Item) { i.Status = feedback.Addressed })
	for name, c := range map[string]struct {
		first, second *feedback.Item
		want          feedback.Status
	}{
		"after a dismissal, by another bot": {dismissed, item(by("coderabbitai[bot]"), finding), feedback.Ignored},
		"after the agent declined":          {declined, item(by("cursor[bot]"), finding), feedback.Ignored},
		"after a fix":                       {addressed, item(by("cursor[bot]"), finding), feedback.New},
		"by a person":                       {dismissed, item(finding), feedback.New},
		"in the same review":                {dismissed, item(by("cursor[bot]"), finding, earlier), feedback.New},
	} {
		if screened(t, "", c.first, c.second); c.second.Status != c.want {
			t.Errorf("%s: %s (%s)", name, c.second.Status, c.second.Reason)
		}
	}
	wanted := item(by("cursor[bot]"), finding, approved, func(i *feedback.Item) { i.ID, i.SeenAt = 2, now.Add(-time.Minute) })
	third := item(by("cursor[bot]"), finding)
	if screened(t, "", dismissed, wanted, third); third.Status != feedback.New {
		t.Errorf("after a change of mind: %s (%s)", third.Status, third.Reason)
	}
}

func TestHeldOrUntrustedTextIsNoContext(t *testing.T) {
	for name, c := range map[string]struct {
		policy string
		item   *feedback.Item
		want   bool
	}{
		"a writer's":                     {"", item(), true},
		"a writer's thanks":              {"", item(thanks), true},
		"a stranger's":                   {"", item(by("stranger")), false},
		"a stranger's, ignored first":    {"", item(by("stranger"), thanks), false},
		"a stranger's, approved":         {"", item(by("stranger"), approved), true},
		"backlog":                        {"", item(old), false},
		"filtered, and then resolved":    {holdsLater, item(resolved), false},
		"dismissed":                      {"", item(func(i *feedback.Item) { i.Verdict = feedback.Dismissed }), false},
		"addressed, by a former trustee": {"", item(by("stranger"), func(i *feedback.Item) { i.Status = feedback.Addressed }), false},
	} {
		if got := screened(t, c.policy, c.item).Quotable(c.item); got != c.want {
			t.Errorf("%s: quotable = %v", name, got)
		}
	}
}
