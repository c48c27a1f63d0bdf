package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/reviewloop/reviewloop/internal/clock"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

// settingsLayout says what a CLI keeps in its folder.
type settingsLayout struct {
	dir      func(env []string) string
	variable string
	// always has the CLI work on a copy outside the sandbox too.
	always bool
	// sessions is a glob for a session's file, with %s for its id.
	sessions string
	// mayAdd reports whether a job in the worktree may add a session file of that name.
	mayAdd func(name, worktree string) bool
	login  loginFile
	// account returns a further file that a login needs, or nothing.
	account func(env []string) (name string, content table)
}

var (
	claudeLayout = settingsLayout{
		dir: claudeDir, variable: "CLAUDE_CONFIG_DIR", sessions: "projects/*/%s.jsonl", mayAdd: isClaudeProject, account: claudeAccount,
		login: loginFile{
			name: ".credentials.json", section: "claudeAiOauth", tokens: []string{"accessToken", "refreshToken"},
			stamp: []string{"claudeAiOauth", "expiresAt"}, others: []string{"mcpOAuth"},
		},
	}
	codexLayout = settingsLayout{
		dir: codexDir, variable: "CODEX_HOME", sessions: "sessions/*/*/*/rollout-*-%s.jsonl",
		login: loginFile{name: "auth.json", section: "tokens", tokens: []string{"id_token", "access_token", "refresh_token"}, stamp: []string{"last_refresh"}},
	}
	notInProjectName = regexp.MustCompile(`[^a-zA-Z0-9]`)
)

// isClaudeProject keeps a job from adding a session to another project, where `claude --continue` would open it.
func isClaudeProject(name, worktree string) bool {
	const shortenedAt = 200
	resolved, _ := filepath.EvalSymlinks(worktree) // If it is gone, nothing matches.
	project := notInProjectName.ReplaceAllString(resolved, "-")
	if len(project) > shortenedAt {
		return strings.HasPrefix(name, "projects/"+project[:shortenedAt])
	}
	return filepath.Dir(name) == "projects/"+project
}

// claudeAccount leaves out the user's projects and MCP servers.
func claudeAccount(env []string) (string, table) {
	const name = ".claude.json"
	var all table
	data, _ := os.ReadFile(filepath.Join(settingsDir(env, "CLAUDE_CONFIG_DIR", ""), name))
	_ = json.Unmarshal(data, &all) // Claude then says that it has no login.
	return name, pick(all, "oauthAccount", "primaryApiKey", "customApiKeyResponses", "hasCompletedOnboarding", "userID")
}

// settingsCopy stands in for a CLI's folder in the sandbox. It holds the login and one session, and only those go back.
type settingsCopy struct {
	settingsLayout
	user, worktree string
	// scratch holds the copy. The job writes there, so no link is followed out of it.
	scratch *os.Root
}

const copyDir = "settings"

func openCopy(kind, worktree, scratch string, env []string) (settingsCopy, error) {
	layout := builtIns[kind].layout
	root, err := os.OpenRoot(scratch)
	return settingsCopy{layout, layout.dir(env), worktree, root}, err
}

// copySettings makes the copy, and returns the variable that leads there. Until it is given back, the login is kept in step.
func (a Assignment) copySettings(session string) (variable string, giveBack func(session string), err error) {
	c, err := openCopy(a.Task.Kind, a.Worktree, a.Scratch, a.Env)
	if err != nil {
		return "", nil, err
	}
	if err := c.fill(a.Env, session); err != nil {
		return "", nil, errors.Join(err, c.scratch.Close())
	}
	// A refresh ends the earlier token, so the user and other jobs need the new one at once.
	ctx, stop := context.WithCancel(context.Background())
	var syncing sync.WaitGroup
	syncing.Go(func() {
		for clock.Sleep(ctx, 200*time.Millisecond) == nil {
			_ = c.syncLogin() // The last try reports.
		}
	})
	return c.variable + "=" + filepath.Join(a.Scratch, copyDir), func(ended string) {
		stop()
		syncing.Wait()
		if err := errors.Join(c.syncLogin(), c.saveSession(ended, ended == session), c.scratch.Close()); err != nil {
			fmt.Fprintf(a.Log, "The agent's login or session was not saved: %v\n", err)
		}
	}, nil
}

// SaveLogin keeps a login that was refreshed in the sandbox just before its supervisor died.
func SaveLogin(task feedback.AgentTask, scratch string, env []string) {
	if task.Kind = KindOf(task); builtIns[task.Kind].layout.dir == nil {
		return
	}
	if c, err := openCopy(task.Kind, "", scratch, env); err == nil {
		_, _ = c.syncLogin(), c.scratch.Close() // The job has failed either way.
	}
}

func (c settingsCopy) fill(env []string, session string) error {
	err := errors.Join(c.scratch.RemoveAll(copyDir), c.scratch.Mkdir(copyDir, 0o700), c.copyLogin())
	if c.account != nil {
		err = errors.Join(err, c.writeJSON(c.account(env)))
	}
	if !isPlainName(session) || c.sessions == "" {
		return err
	}
	names, _ := fs.Glob(os.DirFS(c.user), fmt.Sprintf(c.sessions, session)) // The patterns are ours.
	for _, name := range names {
		err = errors.Join(err, c.copyIn(name))
	}
	return err
}

func (c settingsCopy) copyIn(name string) error {
	from, err := os.Open(filepath.Join(c.user, name))
	if err != nil {
		return err
	}
	defer from.Close()
	name = filepath.Join(copyDir, name)
	if err := c.scratch.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	to, err := c.scratch.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// saveSession replaces none of the user's sessions but the one that was resumed.
func (c settingsCopy) saveSession(session string, resumed bool) (err error) {
	if !isPlainName(session) || c.sessions == "" {
		return nil
	}
	pattern := fmt.Sprintf(c.sessions, session)
	if known, _ := fs.Glob(os.DirFS(c.user), pattern); len(known) > 0 && !resumed {
		return nil
	}
	names, _ := fs.Glob(os.DirFS(c.scratch.Name()), copyDir+"/"+pattern)
	for _, name := range names {
		name = strings.TrimPrefix(name, copyDir+"/")
		if _, missing := os.Stat(filepath.Join(c.user, name)); missing == nil || c.mayAdd == nil || c.mayAdd(name, c.worktree) {
			err = errors.Join(err, c.copyOut(name))
		}
	}
	return err
}

func (c settingsCopy) copyOut(name string) error {
	from, err := c.open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	path := filepath.Join(c.user, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	to, err := renameio.TempFile(filepath.Dir(path), path)
	if err != nil {
		return err
	}
	defer func() { _ = to.Cleanup() }()
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.CloseAtomicallyReplace()
}

// open refuses a FIFO, which would never end.
func (c settingsCopy) open(name string) (*os.File, error) {
	file, err := c.scratch.OpenFile(filepath.Join(copyDir, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(fmt.Errorf("%s is not a regular file", name), file.Close())
	}
	return file, nil
}

func (c settingsCopy) writeJSON(name string, content table) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if err := c.scratch.MkdirAll(filepath.Join(copyDir, filepath.Dir(name)), 0o700); err != nil {
		return err
	}
	draft := filepath.Join(copyDir, rand.Text())
	if err := c.scratch.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return c.scratch.Rename(draft, filepath.Join(copyDir, name))
}
