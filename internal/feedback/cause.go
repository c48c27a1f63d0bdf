package feedback

import (
	"errors"
	"strings"
)

// Cause is the code beside a reason in words. Code that must know why reads the Cause, so that a
// reason can be reworded freely. The values are a storage format, and a reason that nothing reads has none.
type Cause string

// Why screening held or ignored an item.
const (
	CauseRepeat       Cause = "repeat" // a bot repeats a finding that was ignored or declined
	CauseRerun        Cause = "rerun"  // a failed check is run once more first
	CauseModel        Cause = "model"  // the model says that it asks for nothing
	CauseFilterFailed Cause = "filter_failed"
	CauseUndone       Cause = "undone"   // a person has undone its fix
	CauseOver         Cause = "over"     // the conversation has ended it, or it never asked for anything
	CauseLost         Cause = "lost"     // its fix has left the branch
	CauseReopened     Cause = "reopened" // its thread was reopened, without a word
)

// Why no worker can take a job.
const (
	CauseNoServer    Cause = "no_server"
	CauseTLS         Cause = "tls"
	CauseUnreachable Cause = "unreachable"
	CauseNoNamespace Cause = "no_namespace"
	CauseRefused     Cause = "refused"
	CauseNoWorker    Cause = "no_worker"
	CauseUnfitWorker Cause = "unfit_worker"
)

// About narrows a cause to one subject, such as a repository or a server.
func (c Cause) About(subject string) Cause { return c + ":" + Cause(subject) }

// Is reports whether c is the given cause, about anything.
func (c Cause) Is(cause Cause) bool {
	return c == cause || strings.HasPrefix(string(c), string(cause.About("")))
}

// Outage is why no worker can take a job for now. It is no fault of the job, and all runs share it. The JSON names are a wire format.
type Outage struct {
	Cause Cause `json:"cause,omitempty"`
	// Reason names the cause and the remedy, and Detail quotes what went wrong.
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
}

func (o *Outage) Error() string { return "dispatch is waiting, since " + o.Words() }

// Words is the reason with its detail, for where no dispatch is spoken of.
func (o *Outage) Words() string {
	if o.Detail == "" {
		return o.Reason
	}
	return o.Reason + " (" + o.Detail + ")"
}

// Obstacle is why a dispatch cannot start or go on. The zero value is none.
type Obstacle struct {
	// Cause is an Outage's, CauseDenied, or empty.
	Cause  Cause
	Reason string
}

// CauseDenied is an obstacle that lasts until a person restores our access.
const CauseDenied Cause = "denied"

// IsOutage reports whether the obstacle is an Outage.
func (o Obstacle) IsOutage() bool { return o.Cause != "" && o.Cause != CauseDenied }

// ObstacleOf returns the obstacle that an error is, with its words as they are to be stored.
func ObstacleOf(err error, reason string) Obstacle {
	if outage, ok := errors.AsType[*Outage](err); ok {
		return Obstacle{outage.Cause, reason}
	}
	return Obstacle{Reason: reason}
}
