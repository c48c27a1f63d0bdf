package agent

var builtIns = map[string]builtIn{
	"claude": {
		install: "npm install -g @anthropic-ai/claude-code", conventions: []string{"CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"},
		prepare: prepareClaude, interactive: interactiveClaude, read: readClaude, recorded: recordedByClaude, layout: claudeLayout,
	},
	"codex": {
		install: "npm install -g @openai/codex", conventions: []string{"AGENTS.md"},
		prepare: prepareCodex, interactive: interactiveCodex, read: readCodex, recorded: recordedByCodex, layout: codexLayout,
	},
	kindACP: anyACP,
}
