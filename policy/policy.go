// Package policy reads, checks and reloads the file that says what reviewloop
// watches and what it may do on its own.
package policy

import (
	"time"

	"github.com/robfig/cron/v3"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/rules"
)

// The modes. Off does not apply to review feedback.
const (
	Off    = "off"
	Assist = "assist"
	Auto   = "auto"
)

// On is the sandbox's other mode, beside Off.
const On = "on"

// Policy is a checked policy. Get one from Default, Parse, Load or a Watcher,
// and treat it as read-only: it is shared between goroutines.
//
// The struct tags are the schema. Besides the key they give: enum, the words
// allowed; min and max, inclusive bounds; as, the form of a string (see forms);
// scope "global" for a key that no entry under repos or agents may set; and brake for one that
// no variable may make bolder than the file has it.
type Policy struct {
	GitHub         GitHub         `yaml:"github"`
	Watch          Watchlist      `yaml:"watch"`
	Operator       Operator       `yaml:"operator"`
	GitPR          GitPR          `yaml:"git_pr"`
	Agent          Agent          `yaml:"agent"`
	Agents         []NamedAgent   `yaml:"agents"`
	Runner         Runner         `yaml:"runner"`
	Repos          []Override     `yaml:"repos"`
	Filters        []rules.Filter `yaml:"filters"`
	Rules          []rules.Rule   `yaml:"rules"`
	Guards         []rules.Guard  `yaml:"guards"`
	Alerts         Alerts         `yaml:"alerts"`
	PermissionsMCP PermissionsMCP `yaml:"permissions_mcp"`
	Server         Server         `yaml:"server"`

	ruleSet  *rules.Set
	guardSet *rules.GuardSet
	routes   *rules.Routes
	schedule cron.Schedule
	digest   cron.Schedule
	// autoWhens holds every auto_when of the policy, by its text.
	autoWhens  map[string]*rules.AutoWhen
	overrides  *overrides
	warnings   []string
	values     layer
	provenance provenance
	// blank is set when the file had no content but comments.
	blank bool
}

// GitHub says which server to talk to.
type GitHub struct {
	// APIURL is empty for the host that gh uses.
	APIURL string `yaml:"api_url" as:"url"`
}

// Watchlist says which pull requests become runs.
type Watchlist struct {
	// Repos holds owner/name. When empty, the authors' pull requests are watched anywhere.
	Repos []string `yaml:"repos" as:"repo"`
	// Authors holds logins, "@me" or "*".
	Authors []string `yaml:"authors" as:"login"`
}

// Operator configures the loop.
type Operator struct {
	Schedule string `yaml:"schedule" as:"schedule"`
	LLM      LLM    `yaml:"llm"`
}

// LLM configures the classifier.
type LLM struct {
	Mode           string           `yaml:"mode" enum:"off,assist,auto" brake:"true"`
	Provider       string           `yaml:"provider" enum:"openai,builtin"`
	BaseURL        string           `yaml:"base_url" as:"url"`
	Model          string           `yaml:"model"`
	APIKeyEnv      string           `yaml:"api_key_env" as:"env"`
	Timeout        time.Duration    `yaml:"timeout" min:"1ms"`
	AllowedIntents []intents.Intent `yaml:"allowed_intents" enum:"review_feedback_ready,noop,escalate_guidance"`
	MinConfidence  float64          `yaml:"min_confidence" max:"1"`
	OnError        string           `yaml:"on_error" enum:"rules,hold"`
	Guidance       string           `yaml:"guidance"`
}

// BuiltIn reports whether the model in the binary labels the comments, and no server.
func (l LLM) BuiltIn() bool { return l.Provider == "builtin" }

// GitPR groups what reviewloop does about pull requests.
type GitPR struct {
	ReviewFeedback ReviewFeedback `yaml:"review_feedback"`
	Checks         Checks         `yaml:"checks"`
	Conflicts      Conflicts      `yaml:"conflicts"`
}

// Checks says what is done about a failed check. Its mode is never above that of review feedback.
type Checks struct {
	Mode string `yaml:"mode" enum:"off,assist,auto" brake:"true"`
	// Ignore holds checks' names, in which * stands for any text.
	Ignore    []string `yaml:"ignore" as:"name"`
	RerunOnce bool     `yaml:"rerun_once"`
}

// Conflicts says what is done about a merge conflict. Its mode is never above that of review feedback.
type Conflicts struct {
	Mode string `yaml:"mode" enum:"off,assist,auto" brake:"true"`
}

// ReviewFeedback says which feedback counts and how it is acted on.
type ReviewFeedback struct {
	Enabled                     bool   `yaml:"enabled" brake:"true"`
	Mode                        string `yaml:"mode" enum:"assist,auto" brake:"true"`
	AutoWhen                    string `yaml:"auto_when" brake:"true"`
	IncludeReviewComments       bool   `yaml:"include_review_comments"`
	IncludeReviewBodies         bool   `yaml:"include_review_bodies"`
	IncludeConversationComments bool   `yaml:"include_conversation_comments"`

	OwnComments string `yaml:"own_comments" enum:"work,context"`

	// Logins keep their letter case and any [bot] suffix, and may be "@me" or "*".
	IgnoreAuthors  []string `yaml:"ignore_authors" as:"login"`
	TrustedAuthors []string `yaml:"trusted_authors" as:"login"`
	TrustedBots    []string `yaml:"trusted_bots" as:"login"`

	MaxItemsPerSync int `yaml:"max_items_per_sync" min:"1"`
	// AutoDispatchCapPerInterval of 0 allows no automatic dispatch at all.
	AutoDispatchCapPerInterval int           `yaml:"auto_dispatch_cap_per_interval" scope:"global"`
	DispatchInterval           time.Duration `yaml:"dispatch_interval" min:"1ms" scope:"global"`
	QuietPeriod                time.Duration `yaml:"quiet_period"`
	BotWait                    time.Duration `yaml:"bot_wait"`
	BacklogAge                 time.Duration `yaml:"backlog_age" min:"1ms"`
	MaxAttempts                int           `yaml:"max_attempts" min:"1"`
	MaxRounds                  int           `yaml:"max_rounds" min:"1"`
	// MaxDispatchesPerDay of 0 allows no automatic dispatch at all.
	MaxDispatchesPerDay int `yaml:"max_dispatches_per_day"`

	Publish         string `yaml:"publish" enum:"auto,ask" brake:"true"`
	Reply           bool   `yaml:"reply"`
	ReplyFooter     string `yaml:"reply_footer" as:"footer"`
	Resolve         string `yaml:"resolve" enum:"never,bots,all"`
	RerequestReview bool   `yaml:"rerequest_review"`
	TicketDocs      string `yaml:"ticket_docs" as:"glob"`
}

// Agent says which coding agent runs, and within what limits.
type Agent struct {
	Kind    string   `yaml:"kind" enum:"claude,codex,gemini,opencode,copilot,acp,command"`
	Command []string `yaml:"command" as:"argv"`
	Model   string   `yaml:"model"`
	Args    []string `yaml:"args" as:"argv"`
	Allow   []string `yaml:"allow" as:"shell"`
	Setup   []string `yaml:"setup" as:"shell"`
	Verify  []string `yaml:"verify" as:"shell"`

	// RepairRounds is how often a failed Verify goes back to the agent within one dispatch.
	RepairRounds int    `yaml:"repair_rounds" max:"10"`
	Commit       Commit `yaml:"commit"`

	Sandbox Sandbox `yaml:"sandbox"`

	Timeout time.Duration `yaml:"timeout" min:"1ms"`
	// IdleTimeout and DailyBudgetUSD are 0 for no limit.
	IdleTimeout    time.Duration `yaml:"idle_timeout"`
	MaxConcurrent  int           `yaml:"max_concurrent" min:"1" scope:"global"`
	DailyBudgetUSD float64       `yaml:"daily_budget_usd" scope:"global"`

	GitHubAccess  bool `yaml:"github_access"`
	AskPermission bool `yaml:"ask_permission"`
	SelfReview    bool `yaml:"self_review"`
	// PromptTemplate is an absolute path, or empty for the built-in prompt.
	PromptTemplate string `yaml:"prompt_template" as:"path"`
	// Fallback names the agent that works while this one is paused, or is empty.
	Fallback string `yaml:"fallback" as:"agent"`
}

// NamedAgent is one entry under agents. In Policy.Agents it holds only the keys
// that the entry sets; Policy.AgentsFor gives the settings in force.
type NamedAgent struct {
	// Name is in lower case.
	Name string `yaml:"name" as:"agent"`
	// When is empty for an agent that is only ever a fallback.
	When  string `yaml:"when"`
	Agent `yaml:",squash"`
}

// Sandbox says whether setup, the agent and verify are confined, and what more they may reach.
type Sandbox struct {
	Mode string `yaml:"mode" enum:"off,on" brake:"true"`
	// Read and Write hold absolute paths.
	Read  []string `yaml:"read" as:"path"`
	Write []string `yaml:"write" as:"path"`
	// Hosts holds names in lower case, *.domain and addresses, each alone or as
	// net.JoinHostPort joins it to a port. One on loopback always has a port.
	Hosts []string `yaml:"hosts" as:"host"`
}

// Commit says how fixes are committed. An empty field leaves it to git's own configuration.
type Commit struct {
	Signoff    string `yaml:"signoff" enum:"auto,always,never"`
	Name       string `yaml:"name" as:"identity"`
	Email      string `yaml:"email" as:"identity"`
	SigningKey string `yaml:"signing_key" as:"identity"`
}

// Runner says where agents run: on this machine, or on workers that a Temporal server feeds.
type Runner struct {
	Kind      string `yaml:"kind" enum:"local,temporal"`
	Address   string `yaml:"address" as:"host-port" scope:"global"`
	Namespace string `yaml:"namespace" as:"word" scope:"global"`
	TaskQueue string `yaml:"task_queue" as:"word"`
	APIKeyEnv string `yaml:"api_key_env" as:"env" scope:"global"`

	TLS bool `yaml:"tls" scope:"global"`
	// TLSCA, TLSCert and TLSKey are absolute paths, or empty.
	TLSCA         string `yaml:"tls_ca" as:"path" scope:"global"`
	TLSCert       string `yaml:"tls_cert" as:"path" scope:"global"`
	TLSKey        string `yaml:"tls_key" as:"path" scope:"global"`
	TLSServerName string `yaml:"tls_server_name" scope:"global"`

	HeartbeatTimeout time.Duration `yaml:"heartbeat_timeout" min:"3s"`
}

// Remote reports whether dispatches go to workers.
func (r Runner) Remote() bool { return r.Kind == "temporal" }

// Override is one entry under repos. Its sections hold only the keys that the
// entry sets; Policy.For gives the settings in force.
type Override struct {
	// Repo is owner/name, with * and ? as wildcards.
	Repo           string         `yaml:"repo" as:"repo-pattern"`
	ReviewFeedback ReviewFeedback `yaml:"review_feedback"`
	Agent          Agent          `yaml:"agent"`
	Runner         Runner         `yaml:"runner"`
	// Guards are tried before the main ones; see Policy.GuardsFor.
	Guards []rules.Guard `yaml:"guards"`
}

// Settings is what applies to one repository.
type Settings struct {
	ReviewFeedback ReviewFeedback `yaml:"review_feedback"`
	Agent          Agent          `yaml:"agent"`
	Runner         Runner         `yaml:"runner"`
}

// Alerts says where alerts go.
type Alerts struct {
	Stdout  bool     `yaml:"stdout"`
	Slack   Slack    `yaml:"slack"`
	Command []string `yaml:"command" as:"argv"`
	// Digest says when the report is sent to the sinks, or is empty for never.
	Digest string `yaml:"digest" as:"optional-schedule"`
}

// Slack names the environment variable that holds an incoming webhook's URL.
type Slack struct {
	WebhookURLEnv string `yaml:"webhook_url_env" as:"env"`
}

// PermissionsMCP says how long an agent's question waits for a person.
type PermissionsMCP struct {
	Timeout time.Duration `yaml:"timeout" min:"1ms"`
	// ReviewFeedbackTimeout is 0 when Timeout applies.
	ReviewFeedbackTimeout time.Duration `yaml:"review_feedback_timeout" min:"1ms"`
}

// Server configures the local HTTP server.
type Server struct {
	// Listen is a loopback address and port, or empty for no server.
	Listen string `yaml:"listen" as:"listen"`
}

// RuleSet returns the compiled filters and rules, the built-in ones included.
func (p *Policy) RuleSet() *rules.Set { return p.ruleSet }

// Schedule returns when the operator ticks. It always has a next time.
func (p *Policy) Schedule() cron.Schedule { return p.schedule }

// DigestSchedule returns when the report is sent to the alert sinks, or nil if it is not.
func (p *Policy) DigestSchedule() cron.Schedule { return p.digest }

// AutoWhen returns the condition for auto mode in a repository, or nil if there is none.
func (p *Policy) AutoWhen(repo string) *rules.AutoWhen {
	if len(p.autoWhens) == 0 {
		return nil
	}
	return p.autoWhens[p.For(repo).ReviewFeedback.AutoWhen]
}

// ReadsTime reports whether time alone could change what a rule, a filter or an auto_when in force says.
func (p *Policy) ReadsTime() bool {
	for _, condition := range p.autoWhens {
		if condition.ReadsTime() && p.GitPR.ReviewFeedback.Mode == Auto {
			return true
		}
	}
	return p.ruleSet.ReadsTime()
}

// SecretEnv names the variables that hold reviewloop's own secrets, which no agent may see.
func (p *Policy) SecretEnv() []string {
	return []string{p.Alerts.Slack.WebhookURLEnv, p.Operator.LLM.APIKeyEnv, p.Runner.APIKeyEnv}
}

// Warnings lists what is valid but probably not intended.
func (p *Policy) Warnings() []string { return p.warnings }
