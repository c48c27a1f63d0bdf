package policy

import (
	"fmt"
	"net/url"
	"os"
	"slices"
)

// warnings lists what is valid in a policy but probably not what its author meant.
func (r *reader) warnings(p *Policy) []string {
	feedback, llm := p.GitPR.ReviewFeedback, p.Operator.LLM
	auto := feedback.Enabled && feedback.Mode == Auto

	others := p.For("/") // Only an entry for every repository matches this name.
	r.doubt(auto && others.ReviewFeedback.Mode == Auto && others.unverified(), "git_pr.review_feedback.mode", unverified)
	r.doubt(auto && feedback.AutoDispatchCapPerInterval == 0, "git_pr.review_feedback.auto_dispatch_cap_per_interval", zeroCap)
	r.doubt(feedback.AutoWhen != "" && !r.isSet(mainMode), "git_pr.review_feedback.auto_when", "can only lower the mode, which is assist by default; add mode: auto")
	r.doubt(len(p.Watch.Authors) == 0, "watch.authors", `is empty, so no pull request is found on its own; add "@me"`)
	r.doubt(inClear(p.GitHub.APIURL), "github.api_url", "sends the GitHub token unencrypted; use https")
	r.doubt(llm.Mode != Off && inClear(llm.BaseURL), "operator.llm.base_url", "sends comments and the API key unencrypted; use https")
	r.doubt(llm.Model != "" && !r.isSet("operator.llm.mode"), "operator.llm.model", "is not used until operator.llm.mode is assist or auto")
	r.doubt(llm.Mode == Auto && llm.MinConfidence < 0.5, "operator.llm.min_confidence", "lets the model drop feedback on a guess; 0.8 is usual")
	r.doubtSettings(Settings{ReviewFeedback: feedback, Agent: p.Agent, Runner: p.Runner}, "git_pr.review_feedback", "agent")
	r.doubt(auto && p.Runner.Remote() && len(p.Agent.Verify) > 0, "agent.verify", notSent)
	r.doubt(p.Runner.Remote() && p.Agent.GitHubAccess, "agent.github_access", "has no effect on a worker, whose agent must not push; it holds only for runs that stay local")

	for i, entry := range p.Repos {
		path := fmt.Sprintf("repos[%d]", i)
		own, settings := entry.ReviewFeedback, p.For(entry.Repo)
		r.doubt(own.Mode == Auto && feedback.Mode != Auto, path+".review_feedback.mode",
			`has no effect while the main mode is assist; for auto in one repository, make the main mode auto and add an entry for "*" with mode: assist`)
		r.doubt(own.Enabled && !feedback.Enabled, path+".review_feedback.enabled", "has no effect while git_pr.review_feedback.enabled is false")
		changed := own.Mode == Auto || r.origins[path+".agent.verify"] > 0
		r.doubt(changed && auto && settings.ReviewFeedback.Mode == Auto && settings.unverified(), path, unverified)
		r.doubt(auto && settings.Runner.Remote() && len(entry.Agent.Verify) > 0, path+".agent.verify", notSent)
		r.doubtSettings(settings, path+".review_feedback", path+".agent")
	}
	r.doubtAgents(p, auto)
	for i, rule := range p.Rules {
		r.doubt(rule.Mode == Auto, fmt.Sprintf("rules[%d].mode", i), "has no effect: a rule can lower the mode to assist but never raise it")
	}

	slices.SortStableFunc(r.doubts, byLine)
	var lines []string
	for _, doubt := range r.doubts {
		lines = append(lines, doubt.in(r.file))
	}
	return lines
}

const (
	unverified = "auto mode will push fixes that nothing has checked; add your tests to agent.verify"
	notSent    = "is not sent to workers; each needs it in its own policy"
	zeroCap    = "is 0, which allows no automatic dispatch at all; raise it, or use mode: assist"
)

// unverified reports whether nothing is known to check a fix. A worker has a policy of its own.
func (s Settings) unverified() bool { return len(s.Agent.Verify) == 0 && !s.Runner.Remote() }

// doubtSettings covers the keys that the main sections and the overrides share.
func (r *reader) doubtSettings(s Settings, feedbackPath, agentPath string) {
	feedback := s.ReviewFeedback
	r.doubt(feedback.Mode == Auto && feedback.MaxDispatchesPerDay == 0, feedbackPath+".max_dispatches_per_day", zeroCap)
	r.doubt(slices.Contains(feedback.TrustedAuthors, "*"), feedbackPath+".trusted_authors", `"*" lets anyone who can comment instruct the agent; list logins instead`)
	r.doubt(slices.Contains(feedback.TrustedBots, "*"), feedbackPath+".trusted_bots", `"*" lets any bot instruct the agent; list logins instead`)
	r.doubt(slices.Contains(feedback.IgnoreAuthors, "*"), feedbackPath+".ignore_authors", `"*" ignores all feedback; list logins instead`)
	r.doubtAgent(s, agentPath)
}

func (r *reader) doubtAgent(s Settings, agentPath string) {
	agent := s.Agent
	r.doubt(agent.Kind != "command" && agent.Kind != "acp" && len(agent.Command) > 0, agentPath+".command", "is not used by kind: "+agent.Kind+"; set kind: command")
	r.doubt((agent.Kind == "codex" || agent.Kind == "command") && agent.AskPermission, agentPath+".ask_permission", "has no effect with kind: "+agent.Kind+", which has no permission prompt; remove it, or set kind: claude")
	if agent.Sandbox.Mode == On && agent.GitHubAccess && !s.Runner.Remote() {
		const clash = "blocks every dispatch, since github_access needs the credentials that the sandbox hides; switch one of them off"
		r.doubt(true, agentPath+".github_access", clash)
		r.doubt(!r.isSet(agentPath+".github_access"), agentPath+".sandbox.mode", clash)
	}
	r.doubtSandbox(agent.Sandbox, agentPath+".sandbox")
	if agent.PromptTemplate != "" {
		_, err := os.Stat(agent.PromptTemplate)
		r.doubt(err != nil, agentPath+".prompt_template", "there is no file at "+agent.PromptTemplate+"; create it before the next dispatch")
	}
}

// doubt warns about a key, if the file or a variable sets it.
func (r *reader) doubt(when bool, path, message string) {
	if when && r.isSet(path) {
		r.doubts = append(r.doubts, r.mistakeAt(path, message))
	}
}

func inClear(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme == "http" && !isLoopback(parsed.Hostname())
}
