package agent

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// allowedCommands lists what an agent may run with any arguments.
func allowedCommands(task feedback.AgentTask) []string {
	commands := append([]string{"git add", "git commit", "git mv", "git rm"}, task.Allow...)
	if task.GitHubAccess {
		commands = append(commands, "gh", "git fetch", "git push")
	}
	return commands
}

// permitsLine wants a line of verify, or one in which every command is allowed.
func (g grant) permitsLine(line string) bool {
	if line = strings.TrimSpace(line); line != "" && slices.ContainsFunc(g.lines, func(exact string) bool { return strings.TrimSpace(exact) == line }) {
		return true
	}
	commands := plainCommands(line)
	return len(commands) > 0 && !slices.ContainsFunc(commands, func(words []string) bool { return !g.permitsCommand(words) && !g.showsChanges(words) })
}

func (g grant) permitsCommand(words []string) bool {
	if len(words) == 2 && words[0] == "cd" && strings.HasPrefix(words[1], "/") && g.locate(words[1]) == g.worktree {
		return true
	}
	isExactly := func(line string) bool {
		rule := plainCommands(line)
		return len(rule) == 1 && slices.Equal(rule[0], words)
	}
	startsWith := func(command string) bool {
		rule := plainCommands(command)
		return len(rule) == 1 && hasPrefix(words, rule[0])
	}
	return slices.ContainsFunc(g.lines, isExactly) || slices.ContainsFunc(g.commands, startsWith)
}

var (
	// showingFlag matches the options of git status and git diff that open no file and run no program.
	showingFlag = regexp.MustCompile(`^(-[sbpuw]+|-U\d+|-u(no|all)|--|--(short|branch|porcelain(=v[12])?|untracked-files(=\w+)?|` +
		`cached|staged|check|patch|stat|numstat|shortstat|summary|name-only|name-status|no-color|no-ext-diff|unified=\d+))$`)
	// revisionOrPath leaves out what a shell would expand, perhaps to an option.
	revisionOrPath = regexp.MustCompile(`^[\pL\d_./][\pL\d_./~^@+ -]*$`)
	setsVariable   = regexp.MustCompile(`^\w+(\[.*\])?\+?=`)
)

// showsChanges allows git status and git diff on the worktree alone. With other arguments, git diff reads and writes any file.
func (g grant) showsChanges(words []string) bool {
	if len(words) > 1 && words[0] == "git" && words[1] == "--no-pager" {
		words = slices.Concat(words[:1], words[2:])
	}
	if len(words) < 2 || words[0] != "git" || words[1] != "status" && words[1] != "diff" {
		return false
	}
	return !slices.ContainsFunc(words[2:], func(word string) bool {
		return !showingFlag.MatchString(word) && (!revisionOrPath.MatchString(word) || !g.inWorktree(g.locate(word)))
	})
}

// hasPrefix keeps a * in a program's name from matching NAME=value, which any program could follow.
func hasPrefix(words, rule []string) bool {
	program := func(words []string) int {
		return slices.IndexFunc(words, func(word string) bool { return !setsVariable.MatchString(word) })
	}
	return len(words) >= len(rule) && program(words) == program(rule) && slices.EqualFunc(rule, words[:len(rule)], matchesWord)
}

// matchesWord lets * stand for any text, as Claude's rules do.
func matchesWord(pattern, word string) bool {
	matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")+"$", word)
	return matched
}

// plainCommands returns the words of each command in a line, with any NAME=value first. It returns nil unless
// the line has nothing but literal words and 2>&1, joined by ;, &&, || or |.
func plainCommands(line string) (commands [][]string) {
	const longest = 64 << 10                                        // The parser recurses.
	if len(line) > longest || strings.ContainsAny(line, "\r\x00") { // The parser drops these, and a shell does not.
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		if !isPlain(node) {
			return nil
		}
		if call, ok := node.(*syntax.CallExpr); ok {
			var words []string
			for _, assign := range call.Assigns {
				words = append(words, line[assign.Pos().Offset():assign.End().Offset()])
			}
			for _, word := range call.Args {
				words = append(words, unquoted(word.Parts))
			}
			commands = append(commands, words)
		}
	}
	return commands
}

func isPlain(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.File, *syntax.BinaryCmd, *syntax.CallExpr, *syntax.Assign, *syntax.Word, *syntax.Lit:
		return true
	case *syntax.Stmt:
		return !node.Background && !node.Coprocess
	case *syntax.SglQuoted:
		return !node.Dollar
	case *syntax.DblQuoted:
		return !node.Dollar
	case *syntax.Redirect:
		return node.Op == syntax.DplOut && node.N != nil && node.N.Value == "2" && node.Word.Lit() == "1"
	}
	return false
}

// unquoted keeps backslashes, so a word with one matches only a rule that spells it alike.
func unquoted(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
		case *syntax.SglQuoted:
			text += part.Value
		case *syntax.DblQuoted:
			text += unquoted(part.Parts)
		}
	}
	return text
}
