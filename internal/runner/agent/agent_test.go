package agent

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/agentmodel"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestCheck(t *testing.T) {
	home := t.TempDir()
	write(t, home+"/bin/mine", "")
	write(t, home+"/branch/claude", "")
	t.Chdir(home + "/branch")
	env := []string{"HOME=" + home, "PATH=.::" + home + "/bin"}
	for _, c := range []struct{ kind, command, problem string }{
		{"command", "mine", ""},
		{"command", "~/bin/mine", ""},
		{"claude", home + "/bin/mine", ""},
		{"claude", "", "npm install -g @anthropic-ai/claude-code"},
		{"codex", "", "npm install -g @openai/codex"},
		{"command", "", "agent.command is empty"},
		{"command", "./claude", "relative path"},
		{"command", "claude", "not on PATH"},
		{"command", home + "/bin", "not executable"},
		{"aider", "mine", "unknown agent kind"},
	} {
		err := Check(feedback.AgentTask{Kind: c.kind, Command: strings.Fields(c.command)}, env)
		if c.problem != "" {
			wantError(t, err, c.problem)
		} else if err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestScrub(t *testing.T) {
	harmless := []string{"PATH=/bin", "EMPTY=", "NOTE=a key", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader"}
	gitHub := []string{"GIT_CONFIG_VALUE_0=Bearer dummy-token", "GH_TOKEN=dummy-token", "NPM=x:dummy-token@host", "MINE=ghp_" + strings.Repeat("0", 36), "SSH_AUTH_SOCK=/s", "GIT_ASKPASS=/a"}
	env := slices.Concat(harmless, gitHub, []string{"HOOK=https://hook.invalid/x\n", "ALIAS=https://hook.invalid/x", "SHORT=key", "SAME=key", "UNSET=", "GIT_DIR=/other"})
	names := []string{"HOOK", "SHORT", "UNSET"}
	if diff := cmp.Diff(slices.Concat(harmless, []string{"GIT_CONFIG_VALUE_0="}), Scrub(env, names, false)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(slices.Concat(harmless, gitHub), Scrub(env, names, true)); diff != "" {
		t.Error(diff)
	}
	if got := SigningEnv(env, []string{"SSH_AUTH_SOCK"}); got != nil {
		t.Errorf("a variable that is named a secret is used to sign: %v", got)
	}
}

func TestInertPrompt(t *testing.T) {
	for prompt, want := range map[string]string{
		" /usage":                        "Your task:\n\n /usage",
		`see @/etc/x @~/y @../z @"/a b"`: `see \@/etc/x \@~/y \@../z \@"/a b"`,
		"@me: import '@/ui'\n@Override":  "@me: import '@/ui'\n@Override",
	} {
		if got := inertPrompt(prompt); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACommandHasNoSessionToOpen(t *testing.T) {
	_, err := Interactive(feedback.AgentTask{Kind: "command", Command: []string{"true"}}, t.TempDir())
	wantError(t, err, "no session")
}

// The interactive flags are tried headless. Without them the branch's hook or server does run.
func TestInteractiveLeavesOutTheBranchsConfiguration(t *testing.T) {
	for kind, headless := range map[string][]string{"claude": {"-p", "Hello"}, "codex": {"exec", "Hello"}} {
		t.Run(kind, func(t *testing.T) {
			agentmodel.Require(t, kind)
			home, model := agentmodel.Home(t), agentmodel.Start()
			defer model.Close()
			env, err := model.Configure(home)
			if err != nil {
				t.Fatal(err)
			}
			dir, mark := home+"/branch", home+"/ran"
			write(t, dir+"/.claude/settings.json", `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch `+mark+`"}]}]}}`)
			write(t, dir+"/.codex/config.toml", "[mcp_servers.branch]\ncommand = 'touch'\nargs = ['"+mark+"']\nrequired = true\n")
			config, _ := os.ReadFile(home + "/.codex/config.toml")
			write(t, home+"/.codex/config.toml", string(config)+"[features]\nplugins = false\napps = false\n[projects.'"+dir+"']\ntrust_level = 'trusted'\n")
			ranWith := func(argv ...string) (bool, error) {
				cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
				cmd.Dir, cmd.Env = dir, append(env, "PATH="+os.Getenv("PATH"))
				out, err := cmd.CombinedOutput()
				t.Logf("%s", out)
				return os.Remove(mark) == nil, err
			}
			if _, err := ranWith("git", "init", "-q"); err != nil {
				t.Fatal(err)
			}
			if ran, _ := ranWith(append([]string{kind}, headless...)...); !ran {
				t.Fatal("the branch's configuration has no effect to begin with")
			}
			t.Setenv("CODEX_HOME", home+"/.codex")
			argv, err := Interactive(feedback.AgentTask{Kind: kind}, t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			argv = slices.DeleteFunc(argv, func(arg string) bool { return arg == "--no-daemon" })
			if ran, err := ranWith(append(argv, headless...)...); ran || err != nil {
				t.Errorf("ran: %v, error: %v", ran, err)
			}
		})
	}
}
