package dispatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/step/dispatch/prompt"
	"github.com/reviewloop/reviewloop/internal/step/screen"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// batchOf returns as many of the items as fit one prompt, people's first. The rest stay new.
func batchOf(screened *screen.Screen, state *feedback.State, items []*feedback.Item) []prompt.Entry {
	var entries, bots []prompt.Entry
	threads := map[string][]prompt.Remark{}
	for _, item := range items {
		if threads[item.ThreadID] == nil || item.ThreadID == "" {
			threads[item.ThreadID] = threadOf(screened, state, item)
		}
		entry := prompt.Entry{Item: *item, ByUser: item.Source == feedback.Typed || state.Run.IsViewer(item.Author), Thread: threads[item.ThreadID], Precedents: precedentsOf(screened, state, item)}
		if item.Personal() {
			entries = append(entries, entry)
		} else {
			bots = append(bots, entry)
		}
	}
	entries = append(entries, bots...)
	entries = entries[:prompt.Fit(entries)]
	slices.SortFunc(entries, func(a, b prompt.Entry) int { return cmp.Compare(a.Item.ID, b.Item.ID) })
	return entries
}

// specOf is the run's present job, without the agent's part.
func specOf(state *feedback.State) feedback.JobSpec {
	dispatch := state.LastDispatch()
	return feedback.JobSpec{ID: dispatch.Job, PR: state.Run.PR, Agent: dispatch.Agent, Base: dispatch.Base, Commit: dispatch.Commit}
}

func briefOf(p *policy.Policy, state *feedback.State, entries []prompt.Entry, now time.Time) (brief *feedback.Brief, err error) {
	run, dispatch := state.Run, state.LastDispatch()
	brief = &feedback.Brief{
		At: now, Ticket: run.Ticket(), Feedback: prompt.Markdown(entries), Session: run.SessionOf(dispatch.Agent, dispatch.AgentKind),
		TicketDocs:   ticketGlob(p.For(run.PR.Repo).ReviewFeedback.TicketDocs, run.Ticket()),
		QuestionWait: max(p.PermissionsMCP.Timeout, p.PermissionsMCP.ReviewFeedbackTimeout),
	}
	var items []feedback.Item
	var listed []feedback.Listed
	for _, entry := range entries {
		item := state.Item(entry.Item.ID)
		items, listed, brief.ItemIDs = append(items, *item), append(listed, item.Listed(run.ID())), append(brief.ItemIDs, item.ID)
		if item.Attempts > 0 || item.Verdict == feedback.Approved && item.Source != feedback.Typed {
			brief.FailedOutput = run.FailedOutput
		}
	}
	brief.CommitMessage = prompt.CommitMessage(items)
	brief.Items, err = json.Marshal(listed)
	return brief, err
}

var globSpecial = regexp.MustCompile(`[\\*?\[\]{}]`)

func ticketGlob(pattern, ticket string) string {
	if ticket == "" && strings.Contains(pattern, "{ticket}") {
		return ""
	}
	return strings.ReplaceAll(pattern, "{ticket}", globSpecial.ReplaceAllString(ticket, `\$0`))
}

// preview says what a job would write and start.
func (s target) preview(job feedback.Job) string {
	var text strings.Builder
	line := func(what, format string, args ...any) {
		fmt.Fprintf(&text, "%-10s"+format+"\n", append([]any{what}, args...)...)
	}
	if spec := job.Remote; spec != nil {
		line("Worker:", "any on the task queue %s, at %s, with the agent and checks of its own policy", spec.Queue, feedback.ShortCommit(spec.Base))
		line("Push to:", "%s, branch %s", s.tree.Repo, s.tree.Branch)
		if purpose := prompt.Purpose(*spec.Brief); purpose != "" {
			text.WriteString("Purpose:\n\n" + purpose + "\n\n")
		}
		return text.String() + "Feedback:\n\n" + spec.Brief.Feedback
	}
	line("Worktree:", "%s, at %s", job.Worktree, feedback.ShortCommit(job.Base))
	for _, file := range (worktree.Local{Dir: job.Worktree, Env: s.tree.Env}).FeedbackFiles(job.Agent.TicketDocs) {
		line("Append:", "%s", file)
	}
	for _, command := range job.Setup {
		line("Setup:", "%s", command)
	}
	line("Agent:", "%s", strings.Join(slices.Concat([]string{job.Agent.Kind}, job.Agent.Command, job.Agent.Args), " "))
	for _, command := range job.Verify {
		line("Verify:", "%s", command)
	}
	line("Push to:", "%s, branch %s", s.tree.Repo, s.tree.Branch)
	return text.String() + "Prompt:\n\n" + job.Agent.Prompt
}
