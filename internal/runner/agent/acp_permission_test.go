package agent

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

func TestOnlyAllowedCommandsArePermitted(t *testing.T) {
	g := grant{
		worktree: "/w", locate: func(path string) string { return realPath("/w", path) }, lines: []string{"make check", "go vet ./... > vet.txt && test ! -s $PWD/vet.txt"},
		commands: allowedCommands(feedback.AgentTask{Allow: []string{"go test", "npm run test:*", "CI=1 pytest", "python*", " ", "a; b"}}),
	}
	for want, lines := range map[bool][]string{
		true: {
			"go test", " go  test ./... -run 'A|B;C' 2>&1\n", `git add *.go && git commit -m "Don't; \$(x)"`, "cd /w && make check", `"go" 'test'`,
			g.lines[1], "npm run test:unit", "CI=1 pytest -x", "go test # ; rm x", "python3 -X a=b",
			"git status", "git status -sb && git --no-pager diff --stat HEAD~1..HEAD -- src/a.go /w/b .",
		},
		false: {
			"", "# nothing", "go", "go testify", "go build", "./go test", `"go test"`, "make check other", "git push", "gh pr merge", "a", "pytest",
			"go test; rm x", "go test && rm x", "go test || rm x", "go test | sh", "go test\nrm x", "go test & rm x", "go test &", "go test #\r; rm x",
			"go test $(rm x)", "go test `rm x`", `go test "$(rm x)"`, "go test <(rm x)", "go test $HOME", "go test ${x:=y}", "go test $((1))", `go test $'\n'`,
			"go test > x", "go test >> x", "go test < x", "go test 2> x", "go test 2>&x", "go test &> x", "go test <<E\nx\nE", "> x",
			"PATH=. go test", "PATH=.; go test", "export PATH=.; go test", "CI=$(x) pytest", "(go test)", "go() { git add; }", "if go test; then rm x; fi",
			"python=1 rm x", "python+=1 rm x", "git", "git --no-pager", "git difftool", "git -c core.pager=sh diff", "git -C / status", "GIT_EXTERNAL_DIFF=sh git diff",
			"git diff --output=x", "git diff --outp x", "git diff --ext-diff", "git diff -Ox", "git diff --no-index a b", "git diff /etc/hosts a", "git diff ../a b",
			"git diff ~/a b", "git diff *", "git diff .?/a b", "git diff {/etc/hosts,a}", `git diff .\./a b`, "git diff | sh",
			"cd /; go test", "cd; go test", "cd ..; go test", "go test 'open", "npm run build", g.lines[1] + "; rm x", "go test " + strings.Repeat("$(", 1<<20),
		},
	} {
		for _, line := range lines {
			if g.permits(toolUse{kind: acp.ToolKindExecute, command: line}) != want {
				t.Errorf("%.80q: want %v", line, want)
			}
		}
	}
}

func TestOnlyTheWorktreeTheReportAndOurToolArePermitted(t *testing.T) {
	root := t.TempDir()
	a := Assignment{Worktree: root + "/w", Scratch: root + "/s", Task: feedback.AgentTask{Allow: []string{"go test"}}}
	err := errors.Join(os.Mkdir(a.Worktree, 0o700), os.Mkdir(a.Scratch, 0o700),
		os.Symlink(root, root+"/w/out"), os.Symlink(root+"/new", root+"/w/dangling"), os.Symlink(".", root+"/w/here"))
	if err != nil {
		t.Fatal(err)
	}
	at := func(kind, path string) string { return `"kind":"` + kind + `","locations":[{"path":"` + path + `"}]` }
	for want, calls := range map[bool][]string{
		true: {
			at("edit", "@/w/new/file"), at("delete", "file"), at("edit", "@/w/here/.github/x"), at("search", "@/w"), at("edit", "@/s/report.json"), at("read", "@/s/items.json"),
			`"kind":"edit","content":[{"type":"diff","path":"@/w/a","newText":""}]`, `"kind":"execute","rawInput":{"command":["go","test","a;b"],"cwd":"@/w"}`,
			`"title":"review_feedback_prompt (permissions MCP Server)"`, `"kind":"other","name":"mcp__permissions__review_feedback_prompt"`,
		},
		false: {
			at("read", "@/x"), at("edit", "@/w2/x"), at("edit", "../x"), at("edit", "@/w/out/x"), at("edit", "@/w/out/../x"), at("edit", "@/w/dangling"),
			at("read", "~/.ssh/id"), at("read", "file:///etc/passwd"), at("edit", "@/w/.git"), at("edit", "@/w/sub/.GIT/config"),
			at("edit", "@/s/items.json"), at("read", "@/s/settings/auth.json"), at("fetch", "@/w"), at("other", "@/w"), at("switch_mode", "@/w"), `"kind":"edit"`, `"kind":"read"`,
			at("move", "@/w/a") + `,"rawInput":{"destination":"@/a"}`, at("edit", "@/w/a") + `,"rawInput":{"file_path":"@/a"}`,
			`"kind":"execute","title":"go test"`, `"kind":"execute","title":"go test","rawInput":{"command":"rm x"}`, `"kind":"execute","rawInput":{"command":"go test","workdir":"/"}`,
			at("edit", "@/w/a") + `,"rawInput":{"edits":[{"path":"@/a"}]}`, `"kind":"execute","rawInput":{"command":"go test","env":{"PATH":"."}}`,
			`"title":"review_feedback_prompt","rawInput":{"command":"rm x"}`, `"title":"review_feedback_prompt","rawInput":{"path":"@/a"}`,
			`"kind":"execute","title":"review_feedback_prompt"`, `"title":"other_review_feedback_prompt"`, `"name":"shell","title":"review_feedback_prompt"`,
		},
	} {
		for _, call := range calls {
			var update acp.ToolCallUpdate
			if err := json.Unmarshal([]byte(`{"toolCallId":"t",`+strings.ReplaceAll(call, "@", root)+"}"), &update); err != nil {
				t.Fatal(err)
			}
			if a.grant().permits(toolCall{}.with(update).use()) != want {
				t.Errorf("%s: want %v", call, want)
			}
		}
	}
}
