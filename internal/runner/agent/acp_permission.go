package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	acp "github.com/coder/acp-go-sdk"
)

// toolUse is what a tool call would do, as far as its permission depends on that.
type toolUse struct {
	kind acp.ToolKind
	// command is a line for the shell, and paths are the files and folders that the tool works on or in.
	command string
	paths   []string
	// setsVariables is set for a command with an environment of the model's choosing, which decides what runs.
	setsVariables bool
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
	var input table
	_ = json.Unmarshal(c.input, &input) // Any other input names nothing.
	use.paths = slices.DeleteFunc(append(use.paths, pathsIn(input)...), func(path string) bool { return path == "" })
	use.asksUser = use.kind == acp.ToolKindOther && ourTool.MatchString(cmp.Or(c.name, c.title)) && len(use.paths) == 0 && input["command"] == nil
	variables, _ := input["env"].(table)
	list, _ := input["env"].([]any)
	use.setsVariables = len(variables)+len(list) > 0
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

// pathsIn looks at any depth, since a tool may take a list of edits.
func pathsIn(value any) (paths []string) {
	switch value := value.(type) {
	case table:
		for name, inner := range value {
			if pathField.MatchString(name) {
				paths = append(paths, stringsIn(inner)...)
			}
			paths = append(paths, pathsIn(inner)...)
		}
	case []any:
		for _, inner := range value {
			paths = append(paths, pathsIn(inner)...)
		}
	}
	return paths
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
		return !use.setsVariables && all(g.inWorktree) && g.permitsLine(use.command)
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
