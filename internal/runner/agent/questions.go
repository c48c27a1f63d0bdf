package agent

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// The MCP server through which an agent asks the user, and its tools as Claude Code names them.
const (
	questionServer = "permissions"
	feedbackTool   = "review_feedback_prompt"
	claudeFeedback = "mcp__" + questionServer + "__" + feedbackTool
	claudeApproval = "mcp__" + questionServer + "__approval_prompt"
)

const claudeReviewer = `{"reviewer":{"description":"Reviews the changes made so far, and edits nothing.","tools":["Read","Glob","Grep","Bash"],` +
	`"prompt":"You review changes to a pull request. Check that they settle the feedback that you are given, and look for bugs and missing tests. ` +
	`Change nothing. Answer with a numbered list of findings, each with its severity, file and line, or say that you found none."}}`

// toolTimeout is how long the CLI lets a question take. The server ends each one by itself,
// so this only has to be later, also if the policy's wait is raised while the agent works.
func toolTimeout(task feedback.AgentTask) time.Duration {
	const day = 24 * time.Hour
	return min(task.QuestionWait, 23*day) + day // JavaScript's timers overflow at 24.8 days.
}

func asksPermission(task feedback.AgentTask) bool {
	return task.AskPermission && len(task.Questions) > 0
}

// claudeToolArgs says which tools Claude has, and who decides on a use that no rule allows.
func claudeToolArgs(a Assignment) (args []string, err error) {
	tools, mode := "Bash,Read,Edit,Write,Glob,Grep", "dontAsk"
	if a.Task.SelfReview {
		tools, args = tools+",Agent", append(args, "--agents", claudeReviewer)
	}
	if asksPermission(a.Task) {
		mode, args = "manual", append(args, "--permission-prompt-tool", claudeApproval)
	} else {
		args = append(args, "--disallowedTools", claudeApproval)
	}
	if command := a.Task.Questions; len(command) > 0 {
		config, err := json.Marshal(table{"mcpServers": table{questionServer: table{
			"command": command[0], "args": command[1:], "timeout": toolTimeout(a.Task).Milliseconds(), "alwaysLoad": true,
		}}})
		if err != nil {
			return nil, err
		}
		path := filepath.Join(a.Scratch, "mcp.json")
		if err := os.WriteFile(path, config, 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--mcp-config", path)
	}
	return append(args, "--tools", tools, "--permission-mode", mode), nil
}

// codexQuestionSettings attaches the server. Codex has no permission prompt, so it gets the one tool.
func codexQuestionSettings(task feedback.AgentTask) table {
	settings := table{}
	if task.SelfReview {
		settings["features.multi_agent"] = true
	}
	if len(task.Questions) > 0 {
		settings["mcp_servers."+questionServer] = table{
			"command": task.Questions[0], "args": task.Questions[1:], "env_vars": []string{"REVIEWLOOP_HOME", "XDG_STATE_HOME", "REVIEWLOOP_RUN"},
			"required": true, "startup_timeout_sec": 60, "tool_timeout_sec": int64(toolTimeout(task).Seconds()),
			"enabled_tools": []string{feedbackTool}, "default_tools_approval_mode": "approve",
			// Called from a script, the tool would be left behind after 30 seconds.
			"omit_tools_from": []string{"code_mode", "deferred"},
		}
	}
	return settings
}
