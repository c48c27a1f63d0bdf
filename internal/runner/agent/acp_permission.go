package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/reviewloop/reviewloop/internal/questions"
)

// toolUse is what a tool call would do, as far as its permission depends on that.
type toolUse struct {
	kind acp.ToolKind
	// command is a line for the shell, and paths are the files and folders that the tool works on or in.
	command string
	paths   []string
	// asksUser is set for our own tool.
	asksUser bool
}

var (
	// pathField matches the names that agents give a path in a tool's input.
	pathField = regexp.MustCompile(`(?i)(path|paths|file_?name|dir|directory|^file|^cwd|^source|^destination|^from|^to)$`)
	// ourTool matches the ways in which agents join the names of a server and its tool.
	ourTool = regexp.MustCompile(`^((mcp_+)?` + questionServer + `[_/.:-]+)?` + feedbackTool + `( \(` + questionServer + ` MCP Server\))?$`)
)

// use never takes a command from the title, which a model may have worded.
func (c toolCall) use() toolUse {
	use := toolUse{kind: cmp.Or(c.kind, acp.ToolKindOther), paths: slices.Concat(c.locations, c.diffs)}
	use.asksUser = use.kind == acp.ToolKindOther && ourTool.MatchString(cmp.Or(c.name, c.title))
	var input table
	_ = json.Unmarshal(c.input, &input) // Any other input names nothing.
	for name, value := range input {
		if pathField.MatchString(name) {
			use.paths = append(use.paths, stringsIn(value)...)
		}
	}
	use.paths = slices.DeleteFunc(use.paths, func(path string) bool { return path == "" })
	if use.kind != acp.ToolKindExecute {
		return use
	}
	words := stringsIn(input["args"])
	line, isLine := input["command"].(string)
	if !isLine {
		words = append(stringsIn(input["command"]), words...)
	}
	for _, word := range words {
		line += " " + shellQuote(word)
	}
	use.command = strings.TrimSpace(line)
	return use
}

func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, element := range value {
			all = append(all, stringsIn(element)...)
		}
	}
	return all
}

// grant is what an agent may do without the user's word.
type grant struct {
	worktree, items, report string
	// commands may be run with any arguments, and lines as they are.
	commands, lines []string
	// locate returns the file that a path leads to, or "" if there is no telling.
	locate func(path string) string
}

func (a Assignment) grant() grant {
	locate := func(path string) string { return realPath(a.Worktree, path) }
	scratch := locate(a.Scratch) // A link in a file's place must not pass for the file.
	return grant{
		worktree: locate(a.Worktree), commands: allowedCommands(a.Task), lines: a.Verify, locate: locate,
		items: filepath.Join(scratch, filepath.Base(a.itemsPath())), report: filepath.Join(scratch, filepath.Base(a.reportPath())),
	}
}

func (g grant) permits(use toolUse) bool {
	all := func(allowed func(path string) bool) bool {
		return !slices.ContainsFunc(use.paths, func(path string) bool { return !allowed(g.locate(path)) })
	}
	switch use.kind {
	case acp.ToolKindRead, acp.ToolKindSearch:
		return len(use.paths) > 0 && all(func(path string) bool { return g.inWorktree(path) || path == g.report || path == g.items })
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		return len(use.paths) > 0 && all(func(path string) bool { return g.inWorktree(path) || path == g.report })
	case acp.ToolKindExecute:
		return all(g.inWorktree) && g.permitsLine(use.command)
	}
	return use.asksUser
}

// inWorktree leaves out git's own files, which decide what git runs.
func (g grant) inWorktree(path string) bool {
	rest, err := filepath.Rel(g.worktree, path)
	return err == nil && filepath.IsAbs(path) && filepath.IsLocal(rest) && !slices.Contains(strings.Split(strings.ToLower(rest), "/"), ".git")
}

// realPath follows the links in a path whose end need not exist yet. It returns "" for one that agents
// read in different ways, with ~, a scheme or .. after a link, and for a link that leads nowhere.
func realPath(dir, path string) string {
	if strings.HasPrefix(path, "~") || strings.Contains(path, "://") || slices.Contains(strings.Split(path, "/"), "..") {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, missing := filepath.Clean(path), ""
	for _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(path) {
		path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
	}
	found, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	return filepath.Join(found, missing)
}

// answer serves the one request that a client without capabilities must.
func (c *conversation) answer(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method == acp.ClientMethodFsWriteTextFile && c.mirrorsEdits {
		return acp.WriteTextFileResponse{}, nil
	}
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var asked acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &asked); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	wanted := acp.PermissionOptionKindRejectOnce
	if call, inTurn := c.turn.asked(asked.ToolCall); inTurn {
		if refusal := c.decide(ctx, call); refusal != "" {
			c.t.detail(refusal)
			c.refusal.Store(&refusal)
		} else {
			wanted = acp.PermissionOptionKindAllowOnce
		}
	}
	// "Always" would outlast the job, in the user's own settings.
	for _, option := range asked.Options {
		if option.Kind == wanted {
			return acp.RequestPermissionResponse{Outcome: acp.RequestPermissionOutcome{Selected: &acp.RequestPermissionOutcomeSelected{OptionId: option.OptionId}}}, nil
		}
	}
	c.t.detail("cancelled: the agent offers no answer for this once")
	return acp.RequestPermissionResponse{Outcome: acp.RequestPermissionOutcome{Cancelled: &acp.RequestPermissionOutcomeCancelled{}}}, nil
}

// decide returns "" for a call that may go ahead.
func (c *conversation) decide(ctx context.Context, call toolCall) (refusal string) {
	use := call.use()
	if c.use != nil {
		use = c.use(call, use)
	}
	if c.grant().permits(use) {
		return ""
	}
	if !asksPermission(c.Task) {
		return "refused, since it is outside the worktree, agent.allow and agent.verify"
	}
	shown := table{"title": call.title, "command": use.command, "paths": use.paths, "input": call.input}
	if use.command == "" {
		delete(shown, "command")
	}
	input, _ := json.Marshal(shown) // It was read as JSON.
	reply, err := c.Operator.Ask(ctx, questions.Question{Kind: questions.Permission, Run: c.Run, Tool: cmp.Or(call.name, string(use.kind)), Input: input})
	switch {
	case err != nil:
		return "refused, since the user could not be asked: " + err.Error()
	case reply.Approved:
		return ""
	case reply.TimedOut:
		return "refused, since the user did not answer in time"
	case reply.Text != "":
		return "refused by the user, who said: " + reply.Text
	}
	return "refused by the user"
}
