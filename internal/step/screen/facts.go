package screen

import (
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/policy"
	"github.com/reviewloop/reviewloop/rules"
)

// Facts returns what the rules know about the run, but for run.blocked, which is the gate's to say.
func (s *Screen) Facts() rules.Facts {
	facts := rules.Facts{
		Run: s.run, PR: s.pr, Feedback: rules.Feedback{More: s.state.Run.MoreToTake, Objections: len(s.Review.Objections())},
		Policy: rules.Policy{Mode: s.settings.Mode, QuietPeriod: s.settings.QuietPeriod, BotWait: s.settings.BotWait},
	}
	for _, item := range s.state.Items {
		switch {
		case item.Status == feedback.Held:
			facts.Feedback.Held++
		case item.Status == feedback.Queued:
			facts.Feedback.Queued++
		case item.Status != feedback.New:
		case item.Repair():
			s.addRepair(&facts.Feedback, item)
		default:
			s.addNew(&facts.Feedback, item)
		}
	}
	return facts
}

// BatchFacts is Facts where the batch stands for the new items. Its failed checks and conflicts are among feedback.items,
// but are not a bot's: an agent that is meant for bots' nits must not be given a merge.
func (s *Screen) BatchFacts(batch []*feedback.Item) rules.Facts {
	facts := s.Facts()
	all := facts.Feedback
	facts.Feedback = rules.Feedback{Held: all.Held, Queued: all.Queued, More: all.More, Objections: all.Objections}
	for _, item := range batch {
		if item.Repair() {
			s.addRepair(&facts.Feedback, item)
			repair := s.ItemFacts(item)
			repair.Bot = false
			facts.Feedback.Items = append(facts.Feedback.Items, repair)
		} else {
			s.addNew(&facts.Feedback, item)
		}
	}
	return facts
}

// GuardFacts returns what the guards know about a dispatch's fix.
func (s *Screen) GuardFacts(dispatch *feedback.Dispatch, files []rules.File) *rules.GuardFacts {
	var batch []rules.Item
	for _, given := range dispatch.Batch {
		if item := s.state.Item(given.Item); item != nil {
			batch = append(batch, s.ItemFacts(item))
		}
	}
	return &rules.GuardFacts{Run: s.run, PR: s.pr, Feedback: rules.Batch{Items: batch}, Diff: rules.DiffOf(files, batch)}
}

func (s *Screen) addRepair(tally *rules.Feedback, item *feedback.Item) {
	if item.Source == feedback.Conflict {
		tally.Conflicts++
	} else {
		tally.Checks++
	}
	if s.Mode(item.Source) == policy.Auto {
		tally.AutoRepairs++
	}
}

func (s *Screen) addNew(tally *rules.Feedback, item *feedback.Item) {
	age := max(s.now.Sub(item.WrittenAt), 0)
	if tally.New++; tally.New == 1 || age < tally.QuietFor {
		tally.QuietFor = age
	}
	tally.WaitedFor = max(tally.WaitedFor, age)
	if tally.Items == nil {
		tally.Items = make([]rules.Item, 0, len(s.state.Items))
	}
	tally.Items = append(tally.Items, s.ItemFacts(item))
	if s.AwaitsLabel(item) {
		tally.Unlabelled++
	}
}

// AwaitsLabel reports whether an item may not be dispatched automatically until the model has been asked.
func (s *Screen) AwaitsLabel(item *feedback.Item) bool {
	return s.policy.Operator.LLM.Mode == policy.Auto && NeedsLabel(item)
}

// ItemFacts returns what filters and rules know about an item.
func (s *Screen) ItemFacts(item *feedback.Item) rules.Item {
	return rules.Item{
		Source: string(item.Source), Author: item.Author.Login, Bot: item.Author.Bot, ByMe: s.state.Run.IsViewer(item.Author),
		Path: item.Path, Line: item.Line, Body: item.Body, Severity: item.Severity, Outdated: item.Outdated,
		Intent: item.Label.Intent, Confidence: item.Label.Confidence,
	}
}

func runFacts(state *feedback.State) rules.Run {
	run, dispatch := state.Run, state.Unsettled()
	return rules.Run{
		ID: run.ID(), Repo: run.PR.Repo, Ticket: run.Ticket(), TaskType: run.TaskType,
		Complete: dispatch == nil, Rounds: state.Rounds(),
		AwaitingPublish: dispatch != nil && dispatch.Stage == feedback.Awaiting,
	}
}

func prFacts(pr feedback.PullRequest) rules.PR {
	return rules.PR{
		Number: pr.Number, Title: pr.Title, Author: pr.Author.Login, Draft: pr.Draft, Labels: pr.Labels,
		Branch: pr.Branch, Base: pr.Base, Fork: pr.Fork, DefaultBranch: pr.DefaultBranch, Approved: pr.Approved,
	}
}
