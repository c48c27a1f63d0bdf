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
	"github.com/reviewloop/reviewloop/internal/prompt"
	"github.com/reviewloop/reviewloop/internal/screen"
	"github.com/reviewloop/reviewloop/internal/worktree"
	"github.com/reviewloop/reviewloop/policy"
)

// batchOf returns as many of the items as fit one prompt, people's first. The rest stay new.
func batchOf(screened *screen.Screen, state *feedback.State, items []*feedback.Item) []prompt.Entry {
	var entries, bots []prompt.Entry
	for _, item := range items {
		entry := prompt.Entry{Item: *item, ByUser: item.Source == feedback.Typed || state.Run.IsViewer(item.Author), Thread: threadOf(screened, state, item)}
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

func threadOf(screened *screen.Screen, state *feedback.State, item *feedback.Item) []prompt.Remark {
	var thread []prompt.Remark
	for _, other := range screened.Thread(item) {
		remark := prompt.Remark{Withheld: true, At: other.PublishedAt}
		if screened.Quotable(other) {
			remark = prompt.Remark{Author: other.Author.String(), Body: other.Body, ByUser: state.Run.IsViewer(other.Author), At: other.PublishedAt}
		}
		thread = append(thread, remark)
	}
	for _, reply := range state.Replies {
		if reply.ThreadID != "" && reply.ThreadID == item.ThreadID {
			body := strings.TrimSpace(strings.TrimSuffix(reply.Body, reply.Marker))
			// GitHub's times are whole seconds, and an answer to this reply may come within the same one.
			thread = append(thread, prompt.Remark{Author: state.Run.Viewer, Body: body, Ours: true, At: reply.CreatedAt.Truncate(time.Second)})
		}
	}
	slices.SortStableFunc(thread, func(a, b prompt.Remark) int { return a.At.Compare(b.At) })
	return thread
}

// AgentTask says which agent a run has, without any work for it.
func AgentTask(settings policy.Agent, run feedback.Run) feedback.AgentTask {
	return feedback.AgentTask{
		Kind: settings.Kind, Command: settings.Command, Model: settings.Model, Args: settings.Args,
		Allow: settings.Allow, GitHubAccess: settings.GitHubAccess, Session: run.Session,
		AskPermission: settings.AskPermission, SelfReview: settings.SelfReview,
	}
}

// verifyJob checks the worktree as it stands.
func verifyJob(p *policy.Policy, state *feedback.State, dir string) feedback.Job {
	settings, dispatch := p.For(state.Run.PR.Repo).Agent, state.LastDispatch()
	return feedback.Job{
		ID: dispatch.Job, Run: state.Run.ID(), Worktree: dir, Base: dispatch.Base,
		Setup: settings.Setup, Verify: settings.Verify, Timeout: settings.Timeout, IdleTimeout: settings.IdleTimeout,
		SecretEnv: []string{p.Alerts.Slack.WebhookURLEnv, p.Operator.LLM.APIKeyEnv},
	}
}

func agentJob(p *policy.Policy, state *feedback.State, site site, entries []prompt.Entry, now time.Time) (feedback.Job, error) {
	settings := p.For(state.Run.PR.Repo)
	batch := prompt.Batch{
		Run: state.Run, Entries: entries, Conventions: site.conventions, ConventionsFile: site.conventionsFile,
		Verify: settings.Agent.Verify, Structured: settings.Agent.Kind != "command", GitHubAccess: settings.Agent.GitHubAccess,
	}
	task := AgentTask(settings.Agent, state.Run)
	batch.SelfReview = task.SelfReview
	task.QuestionWait = max(p.PermissionsMCP.Timeout, p.PermissionsMCP.ReviewFeedbackTimeout)
	var items []feedback.Item
	var listed []feedback.Listed
	for _, entry := range entries {
		item := state.Item(entry.Item.ID)
		items, listed, task.ItemIDs = append(items, *item), append(listed, item.Listed(state.Run.ID())), append(task.ItemIDs, item.ID)
		if item.Attempts > 0 || item.Verdict == feedback.Approved && item.Source != feedback.Typed {
			batch.FailedOutput = state.Run.FailedOutput
		}
	}
	var err error
	if task.Prompt, err = site.template.Render(batch); err != nil {
		return feedback.Job{}, err
	}
	task.Feedback, task.CommitMessage = prompt.FeedbackSection(batch, now), prompt.CommitMessage(items)
	task.TicketDocs = ticketGlob(settings.ReviewFeedback.TicketDocs, state.Run.Ticket())
	task.Items, err = json.Marshal(listed)

	job := verifyJob(p, state, site.tree.Dir())
	job.Agent = &task
	return job, err
}

var globSpecial = regexp.MustCompile(`[\\*?\[\]{}]`)

func ticketGlob(pattern, ticket string) string {
	if ticket == "" && strings.Contains(pattern, "{ticket}") {
		return ""
	}
	return strings.ReplaceAll(pattern, "{ticket}", globSpecial.ReplaceAllString(ticket, `\$0`))
}

// preview says what a job would write and start.
func preview(job feedback.Job, site site) string {
	var text strings.Builder
	line := func(what, format string, args ...any) {
		fmt.Fprintf(&text, "%-10s"+format+"\n", append([]any{what}, args...)...)
	}
	line("Worktree:", "%s, at %s", job.Worktree, feedback.ShortCommit(job.Base))
	for _, file := range (worktree.Local{Dir: job.Worktree, Env: site.tree.Env}).FeedbackFiles(job.Agent.TicketDocs) {
		line("Append:", "%s", file)
	}
	for _, command := range job.Setup {
		line("Setup:", "%s", command)
	}
	line("Agent:", "%s", strings.Join(slices.Concat([]string{job.Agent.Kind}, job.Agent.Command, job.Agent.Args), " "))
	for _, command := range job.Verify {
		line("Verify:", "%s", command)
	}
	line("Push to:", "%s, branch %s", site.tree.Repo, site.tree.Branch)
	return text.String() + "Prompt:\n\n" + job.Agent.Prompt
}
