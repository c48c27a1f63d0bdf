package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/rules"
)

// complete compiles the schedule, the rules and the guards, and checks the keys that depend on each other.
func (r *reader) complete(p *Policy) {
	// The reader has checked the schedule, or left the default in its place.
	p.schedule, _ = parseSchedule(p.Operator.Schedule)
	if p.Alerts.Digest != "" {
		p.digest, _ = parseSchedule(p.Alerts.Digest)
	}
	r.compileRules(p)
	r.compileAutoWhens(p)
	r.compileGuards(p)

	if slices.Contains(p.Watch.Authors, "*") && len(p.Watch.Repos) == 0 && !r.refused("watch.repos") {
		r.failAt("watch.authors", `"*" would be everyone on GitHub; list the repositories under watch.repos`)
	}
	r.checkLLM(p.Operator.LLM)
	r.checkAgents(p)
	r.checkRunner(p)
	if command := p.Alerts.Command; len(command) > 0 && command[0] == "" {
		r.failAt("alerts.command", "starts with an empty word; put the program first")
	}
	for i, entry := range p.Repos {
		path := fmt.Sprintf("repos[%d]", i)
		if entry.Repo == "" {
			r.failAt(path+".repo", "is missing; name a repository such as acme/web, or a pattern such as acme/*")
		}
	}
}

func (r *reader) compileRules(p *Policy) {
	var err error
	p.ruleSet, err = rules.Compile(p.Rules, p.Filters)
	r.failToCompile(err)
	for i := range p.Rules {
		rule := &p.Rules[i]
		rule.Intent, rule.Mode = intents.Intent(strings.ToLower(string(rule.Intent))), strings.ToLower(rule.Mode)
	}
	for i := range p.Filters {
		p.Filters[i].Action = strings.ToLower(p.Filters[i].Action)
	}
}

func (r *reader) compileAutoWhens(p *Policy) {
	p.autoWhens = map[string]*rules.AutoWhen{}
	compile := func(section, source string) {
		if source == "" {
			return
		}
		var problems []string
		p.autoWhens[source], problems = rules.CompileAutoWhen(source)
		for _, problem := range problems {
			r.failAt(section+".review_feedback.auto_when", problem)
		}
	}
	compile("git_pr", p.GitPR.ReviewFeedback.AutoWhen)
	for i, entry := range p.Repos {
		compile(fmt.Sprintf("repos[%d]", i), entry.ReviewFeedback.AutoWhen)
	}
}

// failToCompile reports the mistakes in an error of package rules, if there is one.
func (r *reader) failToCompile(err error) {
	bad, ok := errors.AsType[*rules.Error](err)
	if !ok {
		return
	}
	for _, m := range bad.Mistakes {
		message := m.Message
		if m.Name != "" && m.Field != "name" {
			message = fmt.Sprintf("in %.64q: %s", m.Name, message)
		}
		r.failAt(fmt.Sprintf("%s[%d].%s", m.List, m.Index, m.Field), message)
	}
}

func (r *reader) checkLLM(llm LLM) {
	if llm.Mode != Off && !llm.BuiltIn() && llm.Model == "" {
		r.failAt("operator.llm.model", "is needed when the mode is "+llm.Mode+`; name a model, or set the mode to "off"`)
	}
	if !slices.Contains(llm.AllowedIntents, intents.ReviewFeedbackReady) {
		r.failAt("operator.llm.allowed_intents", "leaves the model no way to let feedback through; add review_feedback_ready")
	}
	if len(llm.Guidance) > intents.MaxGuidance {
		r.failAt("operator.llm.guidance", fmt.Sprintf("is %d bytes long and the limit is %d; shorten it", len(llm.Guidance), intents.MaxGuidance))
	}
}

func (r *reader) checkRunner(p *Policy) {
	remote := p.Runner.Remote() || slices.ContainsFunc(p.Repos, func(entry Override) bool { return entry.Runner.Remote() })
	if remote && p.Runner.Address == "" {
		r.failAt("runner.address", "is needed for kind: temporal; write it like 127.0.0.1:7233")
	}
	switch cert, key := p.Runner.TLSCert, p.Runner.TLSKey; {
	case cert != "" && key == "":
		r.failAt("runner.tls_key", "is needed with tls_cert; name the file of the certificate's private key")
	case cert == "" && key != "":
		r.failAt("runner.tls_cert", "is needed with tls_key; name the certificate's file")
	}
}

// failAt reports a mistake by its key, unless it only follows from one that is already reported.
func (r *reader) failAt(path, message string) {
	if !r.refused(path) {
		r.later = append(r.later, r.mistakeAt(path, message))
	}
}

// mistakeAt blames whatever set a key. A key that is missing was called for by the mode or kind beside it.
func (r *reader) mistakeAt(path, message string) Mistake {
	variable := r.variables[path]
	if section := path[:strings.LastIndex(path, ".")+1]; !r.isSet(path) {
		variable = cmp.Or(r.variables[section+"mode"], r.variables[section+"kind"])
	}
	if variable != "" {
		return Mistake{Variable: variable, Key: path, Message: message}
	}
	return Mistake{Line: r.lineOf(path), Key: path, Message: message}
}

// refused reports whether the reader turned down a key, or a section around it.
func (r *reader) refused(path string) bool {
	return slices.ContainsFunc(r.mistakes, func(m Mistake) bool {
		return m.Key == path || strings.HasPrefix(path, m.Key+".")
	})
}

// lineOf returns the line of a key, or of the nearest section around it that the file has.
func (r *reader) lineOf(path string) int {
	for r.origins[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return r.origins[path]
}
