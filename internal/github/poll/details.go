package poll

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

const (
	// One sync describes so many failures, for so long. The rest are left for the next.
	detailsPerSync = 30
	detailsFor     = 5 * time.Second

	// An item holds detailsBytes, of which the log gets what the other two leave.
	detailsBytes     = 12 << 10
	summaryBytes     = 3 << 10
	annotationsBytes = 3 << 10
)

// examiner turns what GitHub says of checks into readings, and looks into the failures among them.
type examiner struct {
	*Syncer
	// bases holds the checks of each base branch, by repository and branch.
	bases map[[2]string][]github.Check
	// described and spent are what details have taken so far.
	described int
	spent     time.Duration
}

func (s *Syncer) examiner() *examiner {
	return &examiner{Syncer: s, bases: map[[2]string][]github.Check{}}
}

// ReadChecks reads one run's checks now, and does not keep them.
func (s *Syncer) ReadChecks(ctx context.Context, run feedback.Run) (feedback.CheckReading, error) {
	readAt := s.config.Now()
	results, err := s.config.GitHub.Checks(ctx, []string{run.PR.NodeID})
	return s.examiner().reading(ctx, &run, resultAt(results, 0, err), readAt)
}

// resultAt gives a batch's error to each of its members.
func resultAt[T any](results []github.Result[T], i int, err error) github.Result[T] {
	if err != nil {
		return github.Result[T]{Err: err}
	}
	return results[i]
}

func (e *examiner) reading(ctx context.Context, run *feedback.Run, result github.Result[github.Checks], readAt time.Time) (feedback.CheckReading, error) {
	if github.KindOf(result.Err) == github.Forbidden {
		return feedback.CheckReading{Head: run.PR.Head, Forbidden: true, ReadAt: readAt}, nil
	}
	reading := feedback.CheckReading{Head: result.Value.Head, ReadAt: readAt}
	if result.Err != nil || reading.Head != run.PR.Head {
		return reading, result.Err
	}
	for _, check := range result.Value.All {
		if check.State == feedback.Failing {
			if err := e.examine(ctx, run, &check); err != nil {
				return feedback.CheckReading{}, err
			}
		}
		reading.Checks = append(reading.Checks, check.Check)
	}
	return reading, nil
}

func (e *examiner) examine(ctx context.Context, run *feedback.Run, check *github.Check) (err error) {
	stored, _ := run.HeadStatus.Check(check.Name)
	if stored.ID != check.ID || stored.State != feedback.Failing {
		stored = feedback.Check{}
	}
	// A failure that came from the base does not become this branch's when the base is mended.
	if check.FailsOnBase = stored.FailsOnBase; !e.config.Sink.WantsCheck(run.PR.Repo, check.Name) {
		return nil
	}
	if !check.FailsOnBase {
		if check.FailsOnBase, err = e.failsOnBase(ctx, run.PR, check.Identity); err != nil {
			return fmt.Errorf("reading the checks of %s: %w", run.PR.Base, err)
		}
	}
	if stored.Detailed || e.busy() {
		return nil
	}
	began := e.config.Now()
	check.Details, err = e.describe(ctx, run.PR.Repo, *check)
	e.described, e.spent = e.described+1, e.spent+e.config.Now().Sub(began)
	return err
}

func (e *examiner) busy() bool { return e.described >= detailsPerSync || e.spent >= detailsFor }

func (e *examiner) failsOnBase(ctx context.Context, pr feedback.PullRequest, identity string) (bool, error) {
	branch := [2]string{pr.Repo, pr.Base}
	if _, known := e.bases[branch]; !known {
		base, err := e.config.GitHub.BaseChecks(ctx, pr.NodeID)
		if err != nil && github.KindOf(err) != github.Forbidden {
			return false, err
		}
		e.bases[branch] = base.All
	}
	return slices.ContainsFunc(e.bases[branch], func(c github.Check) bool { return c.Identity == identity && c.State == feedback.Failing }), nil
}

// describe writes a failed check's item. What cannot be had is named in it, unless nothing at all can be read just now.
func (e *examiner) describe(ctx context.Context, repo string, check github.Check) (string, error) {
	secrets := e.config.Secrets()
	output := github.Output{Summary: check.Description}
	if check.Run {
		var err error
		if output, err = e.config.GitHub.Output(ctx, check.ID); blinding(err) || ctx.Err() != nil {
			return "", cmp.Or(ctx.Err(), err)
		} else if err != nil {
			output.Summary = cmp.Or(output.Summary, "Its summary could not be read: "+err.Error())
		}
	}
	text := paragraphs(
		clean(fmt.Sprintf("The check %s failed (%s).\n%s", check.Name, strings.ReplaceAll(check.Result, "_", " "), check.URL), 1<<10, secrets),
		clean(paragraphs(output.Title, output.Summary, output.Text), summaryBytes, secrets),
		clean(annotations(output), annotationsBytes, secrets),
	)
	if check.Job == 0 {
		return text, nil
	}
	log, err := e.config.GitHub.JobLog(ctx, repo, check.Job)
	if blinding(err) || ctx.Err() != nil {
		return "", cmp.Or(ctx.Err(), err)
	}
	return paragraphs(text, logText(log, err, detailsBytes-len(text)-len("\n\n"), secrets)), nil
}

func logText(log github.Log, err error, room int, secrets []string) string {
	switch {
	case github.KindOf(err) == github.NotFound:
		return "Its log has expired or is missing."
	case err != nil:
		return clean("Its log could not be read: "+err.Error(), room, secrets)
	case !isText(log.Text):
		return "Its log is not text."
	}
	heading, text := "From its log:\n", string(log.Text)
	if log.Unfinished {
		heading, text = "From its log, whose end was out of reach:\n", text[:strings.LastIndexByte(text, '\n')+1]
	}
	if log.MidLine {
		_, text, _ = strings.Cut(text, "\n") // Half a line may hold half a secret.
	}
	if text = logExcerpt(text, room-len(heading), secrets); text == "" {
		return "Its log holds nothing to show."
	}
	return heading + text
}

// annotations lists failures first, since warnings can be many.
func annotations(output github.Output) string {
	var failures, others []string
	for _, a := range output.Annotations.Nodes {
		line := fmt.Sprintf("%s:%d: %s: %s", a.Path, a.Location.Start.Line, strings.ToLower(a.AnnotationLevel), strings.TrimSpace(a.Title+" "+a.Message))
		if a.AnnotationLevel == "FAILURE" {
			failures = append(failures, line)
		} else {
			others = append(others, line)
		}
	}
	if more := output.Annotations.TotalCount - len(output.Annotations.Nodes); more > 0 {
		others = append(others, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(append(failures, others...), "\n")
}

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), "\n\n")
}

// clean redacts before its last cut, which could otherwise leave the start of a secret.
func clean(text string, maxBytes int, secrets []string) string {
	const more = " […]"
	text = strings.ReplaceAll(safetext.Head(text, 16*maxBytes), "\r\n", "\n")
	if text = strings.TrimSpace(safetext.Redact(safetext.Terminal(text), secrets...)); len(text) > maxBytes {
		return safetext.Head(text, maxBytes-len(more)) + more
	}
	return text
}
