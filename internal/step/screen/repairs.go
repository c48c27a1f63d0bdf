package screen

import (
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Mode is how feedback from a source is acted on: off, assist or auto. It is never above the run's mode.
func (s *Screen) Mode(source feedback.Source) string {
	own := policy.Auto
	switch source {
	case feedback.FailedCheck:
		own = s.policy.GitPR.Checks.Mode
	case feedback.Conflict:
		own = s.policy.GitPR.Conflicts.Mode
	}
	if own == policy.Auto {
		return s.settings.Mode
	}
	return own
}

// WhyMoot says why a failed check or a conflict is of no concern, or is "" if it is of some.
func (s *Screen) WhyMoot(repair *feedback.Item) string {
	switch _, name := repair.RepairOf(); {
	case repair.Notice != "":
		return repair.Notice
	case s.Mode(repair.Source) == policy.Off:
		return "switched off in the policy"
	case repair.Source == feedback.FailedCheck && IgnoresCheck(s.policy, name):
		return "the check is in git_pr.checks.ignore"
	}
	return ""
}

// judgeRepair screens a failed check or a conflict. Nobody wrote it, so there is nobody to trust and nothing to label.
func (s *Screen) judgeRepair(item *feedback.Item) feedback.Ruling {
	_, name := item.RepairOf()
	check, isCheck := s.state.Run.HeadStatus.Check(name)
	switch moot := s.WhyMoot(item); {
	case moot != "":
		return ignored(moot)
	case item.Hold != "":
		return held(item.Hold)
	case isCheck && s.awaitsRerun(check):
		return because(feedback.CauseRerun, ignored("it is run once more first"))
	}
	return s.filter(item)
}

const (
	// rerunPatience bounds the wait for a rerun to begin, since GitHub may refuse it, or a pause keep us from asking.
	rerunPatience = 10 * time.Minute
	// checksAppearWithin is how long after a push a commit may still show no checks, or GitHub the old head.
	checksAppearWithin = 2 * time.Minute
)

func (s *Screen) awaitsRerun(check feedback.Check) bool {
	if !s.policy.GitPR.Checks.RerunOnce || s.Mode(feedback.FailedCheck) != policy.Auto || check.Job == 0 {
		return false
	}
	status := s.state.Run.HeadStatus
	rerun, asked := status.Reruns[check.Name]
	if !asked {
		return s.Trusts(s.state.Run.PR.Author) && s.Within(rerunPatience, status.ReadAt)
	}
	return rerun.Failed == check.ID && s.Within(rerunPatience, rerun.At)
}

// running reports whether any Actions job is. GitHub reruns none until its whole workflow has ended.
func (s *Screen) running() bool {
	return slices.ContainsFunc(s.state.Run.HeadStatus.Checks, func(c feedback.Check) bool { return c.Job != 0 && c.State == feedback.Pending })
}

// Rerun returns the next check to run again, if one is due.
func (s *Screen) Rerun() (feedback.Check, bool) {
	status := s.state.Run.HeadStatus
	for _, item := range s.state.Items {
		if item.Cause != feedback.CauseRerun || s.running() {
			continue
		}
		_, name := item.RepairOf()
		if _, asked := status.Reruns[name]; !asked {
			return status.Check(name)
		}
	}
	return feedback.Check{}, false
}

// IgnoresCheck reports whether git_pr.checks.ignore names a check. In a name, * stands for any text.
func IgnoresCheck(p *policy.Policy, name string) bool {
	return slices.ContainsFunc(p.GitPR.Checks.Ignore, func(pattern string) bool {
		return wildcard(strings.Split(strings.ToLower(pattern), "*"), strings.ToLower(name))
	})
}

// wildcard matches text against the parts between a pattern's stars. A glob would trip over the slashes and brackets in checks' names.
func wildcard(parts []string, text string) bool {
	text, ok := strings.CutPrefix(text, parts[0])
	if len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if ok {
			_, text, ok = strings.Cut(text, part)
		}
	}
	return ok && strings.HasSuffix(text, parts[len(parts)-1])
}

// addHeadStatus fills in the facts about checks and mergeability.
func (s *Screen) addHeadStatus(pr *rules.PR) {
	run, status := s.state.Run, s.state.Run.HeadStatus
	pr.Mergeable, pr.Checks = "unknown", string(feedback.Pending)
	if last := s.state.LastDispatch(); last != nil && last.Base == run.PR.Head && last.Pushed() && s.Within(checksAppearWithin, last.SettledAt) {
		return // What GitHub says is about the head before our push.
	}
	if run.PR.Mergeable != "" {
		pr.Mergeable = run.PR.Mergeable
	}
	if status.ReadAt.IsZero() {
		return
	}
	state := feedback.NoChecks
	for _, check := range status.Checks {
		switch {
		case IgnoresCheck(s.policy, check.Name):
		case check.State == feedback.Failing:
			state, pr.FailingChecks = feedback.Failing, append(pr.FailingChecks, check.Name)
		case state == feedback.NoChecks || state == feedback.Passing:
			state = check.State
		}
	}
	pr.Checks = string(state)
	pr.Green = state == feedback.Passing || state == feedback.NoChecks && !status.Forbidden && !s.Within(checksAppearWithin, status.Since)
	if pr.BotReviewing = !status.ReviewingSince.IsZero(); pr.BotReviewing {
		pr.BotReviewingFor = max(s.now.Sub(status.ReviewingSince), 0)
	}
}
