package agent

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
)

// copied is a user's folder for a CLI, and its copy for the sandbox.
type copied struct {
	*testing.T
	user, inside string
	giveBack     func(session string)
}

func copyOf(t *testing.T, kind, session string, files map[string]string) copied {
	dir := t.TempDir()
	c := copied{T: t, user: filepath.Join(dir, "."+kind)}
	for name, text := range files {
		c.write(c.user, name, text)
	}
	a := Assignment{Task: feedback.AgentTask{Kind: kind}, Worktree: "/", Scratch: t.TempDir(), Env: []string{"HOME=" + dir}, Log: io.Discard}
	variable, giveBack, err := a.copySettings(session)
	if err != nil {
		t.Fatal(err)
	}
	_, c.inside, _ = strings.Cut(variable, "=")
	c.giveBack = giveBack
	return c
}

func (c copied) write(dir, name, text string) {
	if err := home.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		c.Fatal(err)
	}
}

// holds takes a missing file for an empty one.
func (c copied) holds(dir, name, want string) {
	c.Helper()
	if got, _ := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
		c.Errorf("%s holds %q, want %q", filepath.Join(dir, name), got, want)
	}
}

func TestARefreshedLoginIsKeptAndNothingElse(t *testing.T) {
	for _, test := range []struct{ kind, name, before, refreshed, after string }{
		{
			"claude", ".credentials.json",
			`{"claudeAiOauth":{"accessToken":"a1","expiresAt":1790000000000,"refreshToken":"r1"},"mcpOAuth":{"x":"y"}}`,
			`{"claudeAiOauth":{"accessToken":"a2","expiresAt":1790000000001,"refreshToken":"r2","added":1},"added":1}`,
			`{"claudeAiOauth":{"accessToken":"a2","expiresAt":1790000000001,"refreshToken":"r2"},"mcpOAuth":{"x":"y"}}`,
		}, {
			"codex", "auth.json",
			`{"last_refresh":"2026-01-01T00:00:00Z","tokens":{"access_token":"a1","account_id":"me","refresh_token":"r1"}}`,
			`{"OPENAI_API_KEY":"k","last_refresh":"2026-01-02T00:00:00.5Z","tokens":{"access_token":"a2","account_id":"other","refresh_token":"r2"}}`,
			`{"last_refresh":"2026-01-02T00:00:00.5Z","tokens":{"access_token":"a2","account_id":"me","refresh_token":"r2"}}`,
		},
	} {
		t.Run(test.kind, func(t *testing.T) {
			files := map[string]string{test.name: test.before}
			forJob := strings.NewReplacer(`,"mcpOAuth":{"x":"y"}`, "").Replace

			c := copyOf(t, test.kind, "", files)
			c.holds(c.inside, test.name, forJob(test.before))
			c.write(c.inside, test.name, test.refreshed)
			c.write(c.inside, "settings.json", "{}")
			c.giveBack("")
			c.holds(c.user, test.name, test.after)
			c.holds(c.user, "settings.json", "")

			c = copyOf(t, test.kind, "", files) // The user refreshes it.
			c.write(c.user, test.name, test.after)
			c.giveBack("")
			c.holds(c.inside, test.name, forJob(test.after))
			c.holds(c.user, test.name, test.after)

			c = copyOf(t, test.kind, "", files) // The user logs out.
			c.write(c.user, test.name, "{}")
			c.write(c.inside, test.name, test.refreshed)
			c.giveBack("")
			c.holds(c.user, test.name, "{}")
		})
	}
}

func TestOnlyTheJobsSessionGoesInAndOut(t *testing.T) {
	const ours, theirs = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
	resumed, other, elsewhere := "projects/-/"+ours+".jsonl", "projects/-/"+theirs+".jsonl", "projects/-elsewhere/"+ours+".jsonl"
	for ended, want := range map[string]string{ours: "changed", theirs: "first"} {
		c := copyOf(t, "claude", ours, map[string]string{resumed: "first", other: "private"})
		c.holds(c.inside, resumed, "first")
		c.holds(c.inside, other, "")
		for _, name := range []string{resumed, other, elsewhere} {
			c.write(c.inside, name, "changed")
		}
		c.giveBack(ended)
		c.holds(c.user, resumed, want)
		c.holds(c.user, other, "private")
		c.holds(c.user, elsewhere, "")
	}
}
