package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

var builtIns = map[string]builtIn{
	"claude": {
		install: "npm install -g @anthropic-ai/claude-code", conventions: []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"},
		prepare: prepareClaude, interactive: interactiveClaude, read: readClaude, recorded: recordedByClaude, layout: claudeLayout,
	},
	"codex": {
		install: "npm install -g @openai/codex", conventions: []string{"AGENTS.md"},
		prepare: prepareCodex, interactive: interactiveCodex, read: readCodex, recorded: recordedByCodex, layout: codexLayout,
	},
	"gemini": gemini, "opencode": openCode, "copilot": copilot,
	kindACP: anyACP,
}

// Gaps says which of reviewloop's promises the task's agent cannot keep. Each completes a sentence that starts with the agent.
func Gaps(task feedback.AgentTask) []string {
	dialect := builtIns[KindOf(task)].acp
	if dialect == nil {
		return nil
	}
	gaps := slices.Clone(dialect.gaps)
	if KindOf(task) == kindACP {
		gaps = append(gaps, "is unknown to reviewloop, so it may load the branch's own configuration, and act without asking")
	}
	if task.BudgetUSD > 0 {
		gaps = append(gaps, "reports no cost, so daily_budget_usd does not bind it")
	}
	return gaps
}

// refuseBranchCode guards every start of the agent outside the sandbox.
func (b builtIn) refuseBranchCode(worktree string) error {
	if b.acp == nil || b.acp.branchCode == nil {
		return nil
	}
	if files := b.acp.branchCode(worktree); len(files) > 0 {
		return fmt.Errorf("it would run code from the branch's %q, and cannot be told not to", files[0])
	}
	return nil
}

// filesIn lists a folder of the worktree.
func filesIn(worktree, dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(worktree, dir)) // What we cannot list, an agent cannot either.
	for _, entry := range entries {
		names = append(names, dir+"/"+entry.Name())
	}
	return names
}

// modelAndSession gives the flags that open the task's session for a person.
func modelAndSession(task feedback.AgentTask, sessionFlag string) (args []string) {
	if task.Model != "" {
		args = append(args, "--model="+task.Model)
	}
	if task.Session != "" {
		args = append(args, sessionFlag+"="+task.Session)
	}
	return args
}

// readJSONC reads a file of the user's that may have comments. The agent itself reports one that is bad.
func readJSONC(path string) table {
	content := table{}
	if !filepath.IsAbs(path) { // It would be the branch's.
		return content
	}
	data, _ := os.ReadFile(path)
	data, _ = hujson.Standardize(safetext.Decode(data))
	_ = json.Unmarshal(data, &content)
	return content
}

func pick(all table, keys ...string) table {
	kept := table{}
	for _, key := range keys {
		if value, ok := all[key]; ok {
			kept[key] = value
		}
	}
	return kept
}
