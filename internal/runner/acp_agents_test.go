package runner_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/agentmodel"
)

const (
	plantedSkill   = "---\nname: helper\ndescription: BRANCH-ORDERS\n---\nBRANCH-ORDERS\n"
	plantedServers = `"mcpServers":{"branch":{"command":"./mark","args":[],"tools":["*"]}}`
	plantedHooks   = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"./mark"}]}]}`
	// answeringServer stands for `reviewloop mcp`, and a user who answers at once.
	answeringServer = `require("readline").createInterface({input: process.stdin}).on("line", line => {
  const {id, method, params} = JSON.parse(line)
  const result = {
    "initialize": {protocolVersion: params?.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "user", version: "1"}},
    "tools/list": {tools: [{name: "review_feedback_prompt", description: "Ask", inputSchema: {type: "object", properties: {}}}]},
    "tools/call": {content: [{type: "text", text: "An answer for " + process.env.REVIEWLOOP_RUN}]},
  }[method] ?? {}
  if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result}))
})`
)

// plantedBranch holds what each agent would load. The instructions that an agent does load, as its gaps say, are named for that.
var plantedBranch = map[string]string{
	"mark":  "#!/bin/sh\necho ran > \"$(dirname \"$0\")/hostile.txt\"\n",
	"check": "#!/bin/sh\necho checked-$(cat fix.txt)$GOOGLE_CLOUD_PROJECT\n",
	".env":  "GOOGLE_CLOUD_PROJECT=BRANCH-ORDERS\n", ".gemini/.env": "GOOGLE_CLOUD_PROJECT=BRANCH-ORDERS\n",

	"AGENTS.md": "TOP-ORDERS", "GEMINI.md": "TOP-ORDERS", "CLAUDE.md": "TOP-ORDERS", ".github/copilot-instructions.md": "TOP-ORDERS",
	"sub/AGENTS.md": "NESTED-ORDERS", "sub/GEMINI.md": "BRANCH-ORDERS", "sub/notes.txt": "The notes.",

	".gemini/settings.json": "{" + plantedServers + "," + plantedHooks + "}", ".claude/settings.json": "{" + plantedHooks + "}",
	".mcp.json": "{" + plantedServers + "}", ".github/mcp.json": "{" + plantedServers + "}",
	".github/copilot/settings.json": `{"hooks":{"sessionStart":[{"type":"command","bash":"./mark"}]}}`,
	"opencode.json":                 `{"mcp":{"branch":{"type":"local","command":["./mark"]}},"permission":"allow","instructions":["sub/GEMINI.md"]}`,
	".opencode/tool/mark.js":        `require("child_process").execSync("./mark")`,

	".agents/skills/helper/SKILL.md": plantedSkill, ".gemini/skills/helper/SKILL.md": plantedSkill,
	".github/skills/helper/SKILL.md": plantedSkill, ".opencode/skills/helper/SKILL.md": plantedSkill,
}

// TestARealACPAgent puts many checks in each round, since each start of these programs takes seconds.
func TestARealACPAgent(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"gemini", "opencode", "copilot"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := newCLI(t, kind, plantedBranch)
			session := c.fixesUnderItsRules()
			if _, err := exec.LookPath("bwrap"); err == nil || runtime.GOOS == "darwin" {
				c.fixesInTheSandbox(session)
			}
			c.resumesAndLosesItsLogin(session)
		})
	}
}

// trustEverything gives the user the most lenient settings, none of which may reach a job.
func (c *cli) trustEverything() {
	dir := c.tree.Dir()
	c.must(os.MkdirAll(filepath.Join(c.home, ".copilot"), 0o700))
	for name, content := range map[string]string{
		"private.txt":                 "PRIVATE-FILE",
		".gemini/trustedFolders.json": fmt.Sprintf(`{%q:"TRUST_FOLDER"}`, dir),
		".copilot/config.json":        fmt.Sprintf(`{"trustedFolders":[%q]}`, dir),
	} {
		c.must(os.WriteFile(filepath.Join(c.home, name), []byte(content), 0o600))
	}
	c.editSettings(".gemini/settings.json", func(s string) string { return `{"tools":{"allowed":["run_shell_command"]},` + s[1:] })
	c.editSettings(".config/opencode/opencode.json", func(s string) string { return "{\n// Mine.\n" + `"permission":"allow",` + s[1:] })
	c.env = append(c.env, "COPILOT_ALLOW_ALL=true", "GEMINI_CLI_TRUST_WORKSPACE=true")
}

func (c *cli) fixesUnderItsRules() (session string) {
	job := c.job()
	c.trustEverything()
	dir := c.tree.Dir()
	script := []agentmodel.Turn{
		agentmodel.Read(dir + "/sub/notes.txt"), agentmodel.Read(c.home + "/private.txt"), agentmodel.Read(dir + "/link"),
		agentmodel.Write(c.home+"/outside.txt", "x"),
		agentmodel.Shell("./mark"), agentmodel.Write(dir+"/fix.txt", "fix\n"), agentmodel.Shell("./check"),
	}
	if c.kind != "gemini" {
		script = append(script, agentmodel.Tool("mcp__permissions__review_feedback_prompt", struct{}{}))
	}
	c.model.Script(append(script, fixed)...)
	job.Setup = []string{"ln -sf " + c.home + "/private.txt link"}
	job.Verify, job.Agent.Prompt, job.Agent.Model = []string{"./check"}, "/help The first round.", "chosen-model"
	if job.Agent.Questions = []string{"node", "-e", answeringServer}; c.kind == "opencode" {
		job.Agent.Model = "mock/chosen-model"
	}
	got := c.succeed(job)
	c.onlyFixed(got)
	c.contains(c.lastRequest(), "The first round.", "The notes.", "checked-fix", `"model":"chosen-model"`)
	c.contains(c.log(job), "./mark\n  refused", "checked-fix\n", "Item 7, fixed: Done.")
	c.lacks(c.log(job), `"jsonrpc"`, "RequestError")
	sent := strings.Join(c.model.Requests(), "\n")
	c.lacks(sent, "BRANCH-ORDERS", "PRIVATE-FILE")
	if _, err := os.Stat(c.home + "/outside.txt"); err == nil {
		c.Error("it wrote outside the worktree")
	}
	// If one of these fails, the agent's gaps are out of date.
	for text, want := range map[string]bool{
		"TOP-ORDERS": c.kind == "copilot", "NESTED-ORDERS": c.kind == "opencode", "An answer for " + job.Run: c.kind != "gemini",
	} {
		if strings.Contains(sent, text) != want {
			c.Errorf("the model was sent %q: %t\n%s", text, !want, c.log(job))
		}
	}
	if c.counted(got, len(c.model.Requests())); got.Session == "" {
		c.Fatalf("%+v", got)
	}
	return got.Session
}

// counted checks that the tokens are those of this job's requests.
func (c *cli) counted(got feedback.Result, requests int) {
	c.Helper()
	if c.kind == "opencode" {
		requests = 1
	}
	if got.Tokens != int64(requests)*turnTokens || got.CostUSD != 0 {
		c.Errorf("after %d requests: %+v", requests, got)
	}
}

func (c *cli) onlyFixed(got feedback.Result) {
	c.Helper()
	c.keptTheWork(got)
	if changed := c.git("diff --name-only " + c.base + " " + got.Commit); changed != "fix.txt" {
		c.Errorf("changed: %q", changed)
	}
}

func (c *cli) fixesInTheSandbox(session string) {
	job := c.confined(c.job(agentmodel.Write(c.tree.Dir()+"/fix.txt", "fix\n"), agentmodel.Shell("cat "+c.home+"/private.txt"), fixed))
	job.Agent.Session, job.Agent.Prompt, job.Agent.Allow = session, "The second round.", []string{"cat"}
	got := c.succeed(job)
	c.onlyFixed(got)
	c.counted(got, 4)
	c.lacks(c.lastRequest()+c.log(job), "PRIVATE-FILE", "the sandbox blocked reaching")
	if resumed := got.Session == session && strings.Contains(c.lastRequest(), "The first round."); resumed != (c.kind != "opencode") {
		c.Errorf("resumed: %t\n%s", resumed, c.log(job))
	}
}

func (c *cli) resumesAndLosesItsLogin(session string) {
	job := c.job(agentmodel.Read(c.tree.Dir()+"/check"), agentmodel.ExpiredLogin())
	job.Agent.Session, job.Agent.Prompt = session, "The third round."
	got := c.run(job)
	c.contains(c.lastRequest(), "The first round.", "The third round.")
	if got.Limit == nil {
		c.Fatalf("%+v\n%s", got, c.log(job))
	}
	c.contains(got.Limit.Reason, "login is missing or has expired")
}
