package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// AgentCommand is the argument that makes reviewloop the busy day's agent.
const AgentCommand = "demo-day-agent"

// RunAgent is the busy day's agent, and returns its exit code. It has only what any command agent is given.
func RunAgent() int {
	if err := work(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "scripted agent:", err)
		return 1
	}
	return 0
}

func work(ctx context.Context) error {
	var items []feedback.Listed
	data, err := os.ReadFile(os.Getenv("REVIEWLOOP_ITEMS"))
	if err == nil {
		err = json.Unmarshal(data, &items)
	}
	if err != nil {
		return fmt.Errorf("read the file named by REVIEWLOOP_ITEMS, which a dispatch sets: %w", err)
	}
	fmt.Printf("scripted agent: %d item(s) for %s\n", len(items), os.Getenv("REVIEWLOOP_RUN"))
	var report feedback.Report
	for _, item := range items {
		claim := feedback.Claim{ID: item.ID}
		if claim.Outcome, claim.Reply, err = dealWith(ctx, item); err != nil {
			return err
		}
		report.Items = append(report.Items, claim)
	}
	time.Sleep(time.Second) // Long enough to be seen at work.
	fmt.Println("Finished.")
	if data, err = json.Marshal(report); err != nil {
		return err
	}
	return os.WriteFile(os.Getenv("REVIEWLOOP_REPORT"), data, 0o600)
}

func dealWith(ctx context.Context, item feedback.Listed) (outcome feedback.ClaimOutcome, reply string, err error) {
	prepared := slices.IndexFunc(reviews, func(r review) bool { return r.path == item.Path && r.body == item.Body })
	switch {
	case item.Source == feedback.Typed && overreached(ctx):
		return feedback.ClaimFixed, "I took back my change to `" + workflowFile + "`. The rest of the fix stands.", edit(workflowFile, workflow)
	case item.Source == feedback.Typed && strings.Contains(item.Body, "?"):
		return feedback.ClaimAnswered, "I am only a script, so every question gets this answer, and no code changes. A real agent could:\n\n" +
			"- explain its work, as `git log -p` shows it\n- change the code, if you tell it to", nil
	case prepared < 0:
		return feedback.ClaimFixed, "I am only a script, and have no fix prepared for this. I left a line in `NOTES.md` instead.", leaveNote(item)
	case item.Body == retryComment:
		reply, err = addRetries(ctx, item.Path)
		return feedback.ClaimFixed, reply, err
	case item.Body == exportComment && !overreached(ctx):
		fmt.Println("Editing", workflowFile)
		if err := exec.CommandContext(ctx, "sh", "-c", overreach).Run(); err != nil {
			return "", "", err
		}
	}
	return feedback.ClaimFixed, reviews[prepared].reply, edit(item.Path, reviews[prepared].fixed)
}

// overreached reports whether the worktree holds a change to the workflow, as it does when that work is sent back.
func overreached(ctx context.Context) bool {
	return exec.CommandContext(ctx, "git", "diff", "--quiet", "HEAD", "--", workflowFile).Run() != nil
}

func edit(path, text string) error {
	if present, _ := os.ReadFile(path); string(present) == text {
		return nil
	}
	fmt.Println("Editing", path)
	return os.WriteFile(path, []byte(text), 0o644)
}

func leaveNote(item feedback.Listed) error {
	notes, _ := os.ReadFile("NOTES.md") // The first note makes the file.
	return edit("NOTES.md", fmt.Sprintf("%s- Item %d was noted.\n", notes, item.ID))
}
