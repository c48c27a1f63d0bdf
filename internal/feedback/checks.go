package feedback

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// CheckState is where one check stands, or all of a commit's together.
type CheckState string

// The states of checks. NoChecks applies only to a commit.
const (
	NoChecks CheckState = "none"
	Pending  CheckState = "pending"
	Passing  CheckState = "passing"
	Failing  CheckState = "failing"
)

// The values of PullRequest.Mergeable. It is empty while GitHub is still working it out.
const (
	Mergeable   = "mergeable"
	Conflicting = "conflicting"
)

// Check is the latest run of a check, or a commit status. The JSON names are a storage format.
type Check struct {
	// Name is unique among a commit's checks, and ID differs between runs of the same check.
	Name  string     `json:"name"`
	ID    string     `json:"id"`
	State CheckState `json:"state"`
	URL   string     `json:"url,omitempty"`
	// App is who reports the check, and Reviewer is set if that is a review bot.
	App      string `json:"app,omitempty"`
	Reviewer bool   `json:"reviewer,omitempty"`
	// Job is the number of an Actions job, which can be run again.
	Job         int64 `json:"job,omitempty"`
	FailsOnBase bool  `json:"fails_on_base,omitempty"`

	// Details is the text of a failing check's item: its name, summary, annotations and log.
	// A reading leaves it out if the stored check with this ID is Detailed, or if no item is wanted.
	Details  string `json:"-"`
	Detailed bool   `json:"detailed,omitempty"`
}

// CheckReading is one complete reading of a commit's checks.
type CheckReading struct {
	Head   string
	Checks []Check
	// Forbidden is set when the token may not read them.
	Forbidden bool
	// ReadAt is the time just before the first request of this reading.
	ReadAt time.Time
}

// HeadStatus is what is known about the head of a run, besides its feedback. The JSON names are a storage format.
type HeadStatus struct {
	Head string `json:"head,omitempty"`
	// Since is when Head was first seen, and ReadAt when Checks last changed: zero before the first reading.
	Since     time.Time `json:"since,omitzero"`
	ReadAt    time.Time `json:"read_at,omitzero"`
	Checks    []Check   `json:"checks,omitempty"`
	Forbidden bool      `json:"forbidden,omitempty"`
	// ReviewingSince is when a review bot was first seen at work, and zero while none is.
	ReviewingSince time.Time `json:"reviewing_since,omitzero"`
	// Reruns holds the checks that we asked to have run again, by name.
	Reruns map[string]Rerun `json:"reruns,omitempty"`
	// ReadyAnnounced is set once Head has been alerted as ready to merge.
	ReadyAnnounced bool `json:"ready_announced,omitempty"`
}

// Rerun is our request to run a failed check again.
type Rerun struct {
	// Failed is the ID of the run that failed.
	Failed string    `json:"failed"`
	At     time.Time `json:"at"`
}

// Check returns the check with that name, if the head has one.
func (s HeadStatus) Check(name string) (Check, bool) {
	if at := slices.IndexFunc(s.Checks, func(c Check) bool { return c.Name == name }); at >= 0 {
		return s.Checks[at], true
	}
	return Check{}, false
}

// Repair reports whether the content is a failed check or a conflict, and not somebody's words.
func (c Content) Repair() bool { return c.Source == FailedCheck || c.Source == Conflict }

func repairKey(source Source, head, name string) string {
	return string(source) + ":" + head + ":" + name
}

// RepairOf returns the commit that a repair is about, and the name of its check.
func (c Content) RepairOf() (head, check string) {
	_, rest, _ := strings.Cut(c.Key, ":")
	head, check, _ = strings.Cut(rest, ":")
	return head, check
}

// mergeHeadStatus follows the pull request's head and mergeability.
func (s *State) mergeHeadStatus(intake Intake, now time.Time) {
	pr := s.Run.PR
	if s.Run.HeadStatus.Head != pr.Head {
		s.Run.HeadStatus = HeadStatus{Head: pr.Head, Since: now}
	}
	for _, item := range s.Items {
		if head, _ := item.RepairOf(); item.Repair() && head != pr.Head {
			item.supersede("a newer commit has superseded it", true)
		} else if item.Source == Conflict && pr.Mergeable == Mergeable {
			item.supersede("the conflict is gone", true)
		}
	}
	if pr.Open && pr.Mergeable == Conflicting && !slices.Contains(intake.Skip, Conflict) {
		s.raise(Content{
			Key: repairKey(Conflict, pr.Head, ""), Source: Conflict, URL: pr.URL, Author: Actor{Login: "github", Bot: true},
			Body: "The branch conflicts with its base, " + pr.Base + ".",
		}, now)
	}
}

// MergeChecks brings the run up to date with a reading of its checks. Screen must follow it.
func (s *State) MergeChecks(reading CheckReading, now time.Time) {
	was := s.Run.HeadStatus
	if reading.Head != was.Head || reading.ReadAt.Before(was.ReadAt) && !was.ReadAt.After(now) {
		return
	}
	status := &s.Run.HeadStatus
	status.Checks, status.Forbidden, status.ReviewingSince = nil, reading.Forbidden, time.Time{}
	for _, check := range reading.Checks {
		if check.State == Failing {
			s.raiseCheck(check, now)
			earlier, _ := was.Check(check.Name)
			check.Detailed = check.Details != "" || earlier.Detailed && earlier.ID == check.ID
		}
		if check.Reviewer && check.State == Pending {
			status.ReviewingSince = cmp.Or(was.ReviewingSince, now)
		}
		check.Details = ""
		status.Checks = append(status.Checks, check)
	}
	// An idle reading must not write.
	if was.ReadAt.IsZero() || was.Forbidden != status.Forbidden || !slices.Equal(was.Checks, status.Checks) {
		status.ReadAt = reading.ReadAt
	}
	for _, item := range s.Items {
		head, name := item.RepairOf()
		if check, _ := status.Check(name); item.Source == FailedCheck && head == reading.Head && check.State != Failing && !reading.Forbidden {
			item.supersede("a rerun has superseded it", check.State != Pending)
		}
	}
}

func (s *State) raiseCheck(check Check, now time.Time) {
	content := Content{
		Key: repairKey(FailedCheck, s.Run.HeadStatus.Head, check.Name), Source: FailedCheck, SourceID: check.ID, URL: check.URL,
		Author: Actor{Login: cmp.Or(check.App, "checks"), Bot: true}, Body: check.Details,
	}
	switch {
	case check.Reviewer:
		content.Notice = "a review bot's check: its findings are the feedback"
	case check.FailsOnBase:
		content.Notice = "it fails on the base branch too"
	}
	s.raise(content, now)
}

// raise adds a repair, or renews it. There is one per head commit, however often its check fails.
func (s *State) raise(content Content, now time.Time) {
	at := slices.IndexFunc(s.Items, func(i *Item) bool { return i.Key == content.Key })
	switch {
	case at >= 0:
		item := s.Items[at]
		if content.SourceID != item.SourceID {
			item.voidApproval()
		}
		content.Body, content.PublishedAt = cmp.Or(content.Body, item.Body), item.PublishedAt
		item.Content = content
	case content.Body != "" && s.Run.PR.Open:
		content.PublishedAt = now
		item := &Item{Content: content}
		s.beginRevision(item, now, now)
		s.Items = append(s.Items, item)
	}
}

// supersede closes a repair. Its coming back is news only if the trouble was over, which a pending rerun does not show.
func (i *Item) supersede(why string, over bool) {
	i.Notice = why
	if over {
		i.Announced = nil
	}
	i.voidApproval()
}

// AskRerun has a failed Actions job run again.
func (s *State) AskRerun(check Check, now time.Time) {
	if s.Run.HeadStatus.Reruns == nil {
		s.Run.HeadStatus.Reruns = map[string]Rerun{}
	}
	s.Run.HeadStatus.Reruns[check.Name] = Rerun{Failed: check.ID, At: now}
	s.Post(now, Write{Kind: WriteRerun, Job: check.Job})
}
