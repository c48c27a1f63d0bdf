package policy

import (
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/rules"
)

// choices returns the words that a key allows, or nil. Those of rules, filters and guards are checked by their own package.
func (k *key) choices() (words []string) {
	switch k.mainPath() {
	case "rules[].intent":
		for _, intent := range intents.All() {
			words = append(words, string(intent))
		}
		return words
	case "rules[].mode":
		return []string{Assist, Auto}
	case "filters[].action":
		return []string{rules.Ignore, rules.Hold}
	case "guards[].action":
		return []string{rules.Hold, rules.Allow}
	case "guards[].lifts":
		for _, guard := range rules.BuiltInGuards() {
			words = append(words, guard.Name)
		}
		return words
	}
	if enum := k.tag.Get("enum"); enum != "" {
		return strings.Split(enum, ",")
	}
	return nil
}

func (k *key) isRequired() bool {
	return slices.Contains([]string{
		"agents[].name", "repos[].repo", "filters[].name", "filters[].when", "filters[].action", "rules[].name", "rules[].when", "rules[].intent",
	}, k.path) || slices.Contains([]string{"guards[].name", "guards[].when", "guards[].action"}, k.mainPath())
}

func (k *key) meaning() string {
	if own, ok := meanings[k.path]; ok {
		return own
	}
	return meanings[k.mainPath()]
}

// meanings describes each key, for the JSON Schema and docs/reference/keys.md.
var meanings = map[string]string{
	"github":         "Which server to talk to",
	"github.api_url": "The REST root; GraphQL is found beside it. Empty for the host that `gh` uses",

	"watch":         "Which pull requests become runs",
	"watch.repos":   "Repositories, as owner/name. Empty for wherever the authors have open pull requests",
	"watch.authors": "Whose pull requests. `\"@me\"` is you, and `\"*\"` needs `watch.repos`",

	"operator":          "The loop",
	"operator.schedule": "When to look: an interval of whole seconds, or a five-field cron line in local time, optionally after `CRON_TZ=Europe/Paris`. A change to or from daylight saving can skip or repeat a cron time",

	"operator.llm":                 "The classifier: a model that labels each new item",
	"operator.llm.provider":        "`openai` asks a model on an OpenAI-compatible server. `builtin` uses the small model in the binary, and needs no server, key or `model`",
	"operator.llm.mode":            "`assist` records labels. In `auto` a confident `noop` ignores the item and a confident `escalate_guidance` holds it",
	"operator.llm.base_url":        "The server, usually ending in `/v1`. Empty for OpenAI's. Redirects are not followed",
	"operator.llm.model":           "The model's name. Needed for `openai`, unless the mode is `off`",
	"operator.llm.api_key_env":     "The variable that holds the key. `\"\"` sends none",
	"operator.llm.timeout":         "The longest wait for one batch",
	"operator.llm.allowed_intents": "The labels that the model may give. `review_feedback_ready` must stay",
	"operator.llm.min_confidence":  "An item whose label is less sure than this goes through",
	"operator.llm.on_error":        "For an item with no answer: `rules` goes on without a label, and `hold` holds it until you approve it",
	"operator.llm.guidance":        "Your own advice to the model",

	"git_pr": "What is done about pull requests",

	"git_pr.review_feedback":                                "Which feedback counts, and how it is acted on",
	"git_pr.review_feedback.enabled":                        "`false` leaves review feedback alone",
	"git_pr.review_feedback.mode":                           "`assist` alerts and `auto` dispatches. No override, rule or model can raise the main mode",
	"git_pr.review_feedback.auto_when":                      "A condition on `pr` and `run`, such as `'\"autofix\" in pr.labels'`. In auto mode, a run for which it is false or fails is in assist",
	"git_pr.review_feedback.include_review_comments":        "Take inline comments",
	"git_pr.review_feedback.include_review_bodies":          "Take the text of a review",
	"git_pr.review_feedback.include_conversation_comments":  "Take comments on the pull request itself. Always on for review tasks",
	"git_pr.review_feedback.own_comments":                   "With `context`, your own comments start no agent, unless they answer one or the run is a review task",
	"git_pr.review_feedback.ignore_authors":                 "Logins whose feedback is ignored",
	"git_pr.review_feedback.trusted_authors":                "Logins trusted besides you and people with write permission. Anyone else's feedback is held",
	"git_pr.review_feedback.trusted_bots":                   "Bots whose feedback is trusted",
	"git_pr.review_feedback.max_items_per_sync":             "Unseen items taken per run in one sync. The rest follow",
	"git_pr.review_feedback.auto_dispatch_cap_per_interval": "Automatic dispatches over all runs in any `dispatch_interval`. 0 allows none",
	"git_pr.review_feedback.dispatch_interval":              "The cap's window, and the first pause before a retry",
	"git_pr.review_feedback.quiet_period":                   "The wait after the newest item",
	"git_pr.review_feedback.bot_wait":                       "The longest wait for a review bot whose check is still running",
	"git_pr.review_feedback.backlog_age":                    "Feedback older than this when first seen is held",
	"git_pr.review_feedback.max_attempts":                   "Dispatches per item",
	"git_pr.review_feedback.max_rounds":                     "Dispatches in a row on one run without a person's feedback",
	"git_pr.review_feedback.max_dispatches_per_day":         "Automatic dispatches per run and day. 0 allows none",
	"git_pr.review_feedback.publish":                        "`ask` waits for you to approve the diff and replies",
	"git_pr.review_feedback.reply":                          "Answer on GitHub",
	"git_pr.review_feedback.reply_footer":                   "Markdown of at most 1,000 bytes that ends every post, to tell reviewers who wrote it",
	"git_pr.review_feedback.resolve":                        "Whose addressed threads to resolve",
	"git_pr.review_feedback.rerequest_review":               "Ask for another review after a fix",
	"git_pr.review_feedback.ticket_docs":                    "A pattern for the ticket's folder, which also gets the feedback. `\"\"` for none",

	"git_pr.checks":            "Failed checks",
	"git_pr.checks.mode":       "`assist` alerts and `auto` dispatches. Never above the main mode",
	"git_pr.checks.ignore":     "Names of checks that do not count. `*` stands for any text",
	"git_pr.checks.rerun_once": "In auto, run a failed Actions job once more first",
	"git_pr.conflicts":         "Merge conflicts",
	"git_pr.conflicts.mode":    "`assist` alerts and `auto` dispatches. Never above the main mode",

	"agent":                    "Which coding agent runs, and within what limits",
	"agent.kind":               "A built-in agent, `acp` for any other that speaks the Agent Client Protocol, or `command` for a program of your own",
	"agent.command":            "The program and its arguments, for `kind: command`. No shell reads them",
	"agent.model":              "The model that the agent is told to use",
	"agent.args":               "More arguments for the agent",
	"agent.allow":              "Shell commands that a built-in agent may run besides `verify`",
	"agent.setup":              "Shell lines for a fresh worktree",
	"agent.verify":             "Shell lines that must pass before a push",
	"agent.timeout":            "The longest that one dispatch may take",
	"agent.idle_timeout":       "The longest that an agent may show no activity. `0s` for no limit",
	"agent.max_concurrent":     "Agents at once",
	"agent.daily_budget_usd":   "What agents may spend in a day. 0 for no limit",
	"agent.github_access":      "Leave your GitHub credentials within the agent's reach",
	"agent.ask_permission":     "Ask you about tools outside the allowed list, instead of refusing them",
	"agent.self_review":        "Have a subagent review the work, and ask you about its findings",
	"agent.repair_rounds":      "How often a failed `verify` goes back to the same session, before an attempt is counted",
	"agent.commit":             "How fixes are committed",
	"agent.commit.signoff":     "Add `Signed-off-by`. With `auto`, only where you do yourself",
	"agent.commit.name":        "Who commits. Empty for git's `user.name`",
	"agent.commit.email":       "Their address. Empty for git's `user.email`",
	"agent.commit.signing_key": "Sign every commit with this key, as git's `user.signingKey` names one. Empty to sign as git is set up to",
	"agent.sandbox":            "What `setup`, the agent and `verify` can reach",
	"agent.sandbox.mode":       "With `on`, they run in a sandbox or not at all",
	"agent.sandbox.read":       "More files and folders to read, relative to the policy's folder; `~` is expanded",
	"agent.sandbox.write":      "More files and folders to read and write",
	"agent.sandbox.hosts":      "More hosts to reach: a name, `\"*.domain\"` or an address, with an optional port. A server of this machine needs its port, as in `localhost:5432`",
	"agent.prompt_template":    "A file, relative to the policy's folder; `~` is expanded. Empty for the built-in prompt",
	"agent.fallback":           "The agent that works while this one is paused by a usage limit, an expired login or an outage: a name under `agents`, or `default` for this section",

	"agents":        "More agents. An entry takes any key of `agent` but `max_concurrent` and `daily_budget_usd`, and inherits the others",
	"agents[].name": "One word that no other agent has, and not `default` or `agent`",
	"agents[].when": "A condition as for a rule, in which `feedback` is the batch. The first entry that matches takes it. Without this key the agent is only a fallback",

	"runner":                   "Where agents run",
	"runner.kind":              "`local` is this machine, and `temporal` hands dispatches to workers",
	"runner.address":           "The Temporal server, as host:port",
	"runner.namespace":         "Its namespace",
	"runner.task_queue":        "The queue that dispatches go to, and that a worker takes them from",
	"runner.api_key_env":       "The variable that holds the API key, which is sent when it is set",
	"runner.tls":               "Encrypt the connection. Any other `tls_` key does so too, as does an API key for a server beyond loopback",
	"runner.tls_ca":            "A PEM file of the authorities to trust instead of the system's",
	"runner.tls_cert":          "A PEM file with the client's certificate",
	"runner.tls_key":           "A PEM file with its private key",
	"runner.tls_server_name":   "The name in the server's certificate, where it differs from the address",
	"runner.heartbeat_timeout": "How long a worker may be silent before its dispatch moves to another",

	"repos":                   "Overrides for some repositories. An exact name beats a pattern, and then the earlier entry wins",
	"repos[].repo":            "owner/name, or a pattern with `*` and `?`",
	"repos[].review_feedback": "Keys of `git_pr.review_feedback`. They cannot raise `mode` or `enabled`",
	"repos[].agent":           "Keys of `agent`",
	"repos[].runner":          "Keys of `runner`",
	"repos[].guards":          "Guards that are tried before those under `guards`",

	"filters":          "Conditions that set an item aside. The first match wins",
	"filters[].name":   "A unique name",
	"filters[].when":   "A condition on `item`, `pr` and `run`",
	"filters[].action": "What becomes of an item that matches",

	"rules":          "Conditions that give a run its intent, tried before the built-in rules. The first match wins",
	"rules[].name":   "A unique name, and not that of a built-in rule",
	"rules[].when":   "A condition on `run`, `pr`, `feedback` and `policy`",
	"rules[].intent": "What should happen to a run that matches",
	"rules[].mode":   "`assist` alerts instead of dispatching. A rule cannot raise the mode",
	"rules[].reason": "Words for people. `{pr.base}` and the like stand for facts",

	"guards":          "Conditions that hold a finished fix for you, or let it past the built-in guards. The first match wins",
	"guards[].name":   "A name that no other guard has",
	"guards[].when":   "A condition on `diff`, `feedback.items`, `pr` and `run`",
	"guards[].action": "`hold` keeps the fix until you publish it. `allow` skips your later guards, and lifts built-in ones",
	"guards[].lifts":  "The built-in guards that an `allow` lifts. Without this key it lifts them all, and with `[]` none",
	"guards[].reason": "Words for people. `{diff.size}` and the like stand for facts",

	"alerts":                       "Where alerts go",
	"alerts.stdout":                "Print alerts",
	"alerts.slack":                 "Alerts through a Slack incoming webhook",
	"alerts.slack.webhook_url_env": "The variable that holds the webhook's URL. Slack is used when it is set",
	"alerts.digest":                "When to send the report to the alert sinks, written like `operator.schedule`, such as `\"0 8 * * 1-5\"`. Empty for never",
	"alerts.command":               "A program and its arguments. It gets each event as JSON on stdin",

	"permissions_mcp":                         "Questions from an agent",
	"permissions_mcp.timeout":                 "How long an agent's question waits for you",
	"permissions_mcp.review_feedback_timeout": "Replaces that timeout for questions about feedback",

	"server":        "The local HTTP server",
	"server.listen": "A loopback address and port. `\"\"` turns the server off",
}
