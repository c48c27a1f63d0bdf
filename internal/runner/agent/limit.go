package agent

import (
	"fmt"
	"regexp"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// limit is a reason why an agent cannot work at all, whatever its task.
type limit int

const (
	noLimit limit = iota
	usedUp
	loggedOut
	notInPlan
	providerDown
)

// How long dispatch first pauses when the CLI names no time. Trying again costs one refused request.
const (
	outageRetry = time.Minute
	setupRetry  = 5 * time.Minute
	limitRetry  = 15 * time.Minute
	loginRetry  = 30 * time.Minute
	// longestLimit is a week's allowance and some slack. A later reset is taken for a misreading.
	longestLimit = 8 * 24 * time.Hour
)

// pause words the limit with its remedy. The words stay the same from try to try, and the log has the provider's own.
func (l limit) pause(agent, login string, resets, now time.Time) *feedback.Pause {
	switch l {
	case usedUp:
		if !resets.After(now) || resets.After(now.Add(longestLimit)) {
			resets = now.Add(limitRetry)
		}
		return &feedback.Pause{
			Reason: agent + " has reached its usage limit: wait for the reset, or raise the limit and resume",
			Until:  resets,
		}
	case loggedOut:
		return backOff(now, loginRetry, "%s's login is missing or has expired: run `%s` or correct its API key, then resume", agent, login)
	case notInPlan:
		return backOff(now, setupRetry, "your plan or key does not include %s or its model: upgrade the plan, correct agent.model or run `%s`, then resume", agent, login)
	case providerDown:
		return backOff(now, outageRetry, "%s's provider is overloaded or cannot be reached: wait, or check its status page and the network; resuming tries at once", agent)
	}
	return nil
}

func backOff(now time.Time, first time.Duration, format string, args ...any) *feedback.Pause {
	return &feedback.Pause{Reason: fmt.Sprintf(format, args...), Until: now.Add(first), Backoff: first}
}

// badFlag matches how the argument parsers of Claude Code and Codex refuse a command line.
var badFlag = regexp.MustCompile(`^error: (unknown option|option '.*' argument '.*' is invalid|unexpected argument|invalid value|unrecognized subcommand)`)

// refusedFlags returns the pause for a CLI whose complaint is about its command line, and otherwise nil.
func (b builtIn) refusedFlags(program, complaint string, now time.Time) *feedback.Pause {
	if !badFlag.MatchString(complaint) {
		return nil
	}
	return backOff(now, setupRetry, "%s is too old for reviewloop's flags, or agent.args is wrong (%.120s): upgrade it with `%s`, or correct agent.args", program, complaint, b.install)
}
