package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/runner/agent"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/policy"
)

const starterSchemaFile = "policy.schema.json"

func (a *app) initCommand() *cobra.Command {
	var apiURL string
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a first policy, in assist mode",
		Long: `Find your gh login, your open pull requests and your coding agents, and write a short policy
with a schema for your editor beside it. The built-in classifier is switched on, and so is the
sandbox if it works here. It asks nothing, and never overwrites a file.`,
		Example: `  reviewloop init
  reviewloop init --api-url https://github.example.com/api/v3
  reviewloop init --policy trial.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flag("api-url").Changed && apiURL == "" {
				return usagef("--api-url is empty; give a URL, or leave it out to use gh's host")
			}
			return a.initialize(command.Context(), apiURL)
		},
	}
	command.Flags().StringVar(&apiURL, "api-url", "", "the `URL` of GitHub's REST API, if it is not that of gh's host")
	return command
}

func (a *app) initialize(ctx context.Context, apiURL string) error {
	folders, err := home.Find(a.env)
	if err != nil {
		return err
	}
	file := cmp.Or(a.policyFile, folders.Policy())
	taken := fmt.Errorf("%s exists and is left as it is; edit it, or move it away to start afresh", file)
	if _, err := os.Lstat(file); err == nil {
		return taken
	}
	overridden, err := policy.Parse(nil, file, policy.WithEnvironment(a.env))
	if err != nil {
		return err
	}
	client := github.New(github.Config{APIURL: cmp.Or(apiURL, overridden.GitHub.APIURL), Memory: new(doctor.Memory), Now: a.now})
	found := starter{agents: agent.Installed(a.env)}
	if found.apiURL, err = client.APIURL(); err != nil {
		return usagef("%s", strings.Replace(err.Error(), "github.api_url", "--api-url", 1))
	}
	found.probeSandbox(ctx, a.env)
	lookErr := found.lookAround(ctx, client)
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was written")
	}
	if err := createFile(file, []byte(found.policy())); errors.Is(err, fs.ErrExist) {
		return taken
	} else if err != nil {
		return fmt.Errorf("cannot write the policy: %w; make its folder writable, or name another with --policy", err)
	}
	if err := createFile(filepath.Join(filepath.Dir(file), starterSchemaFile), policy.JSONSchema()); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("wrote %s, but not its schema: %w; `reviewloop policy schema` prints that", file, err)
	}

	a.printFound(found, client.Host(), lookErr)
	a.printf("\nWrote %s, in assist mode: it alerts, and writes nothing to GitHub unasked.\n\nNext:\n", file)
	if github.KindOf(lookErr) == github.Unauthorized {
		a.printf("  gh auth login --hostname %s\n", client.Host())
	}
	a.printf("  %s\n  %s\n", a.suggest("reviewloop doctor"), a.suggest("reviewloop operator"))
	return nil
}

func (a *app) printFound(found starter, host string, lookErr error) {
	if found.login != "" {
		a.printf("Login:   %s on %s\n", plain(found.login), host)
	}
	if lookErr != nil {
		a.printf("GitHub:  %s\n", a.style.Yellow(plain(safetext.Redact(lookErr.Error()))))
	}
	if found.pulls > 0 {
		a.printf("Found:   %s, in %s\n", feedback.Count(found.pulls, "open pull request"), plain(strings.Join(found.repos, ", ")))
	} else if lookErr == nil {
		a.printf("Found:   no open pull request of yours; new ones are watched as you open them\n")
	}
	a.printf("Agents:  %s\n", cmp.Or(strings.Join(found.agents, ", "), "neither claude nor codex is on PATH, nor gemini, opencode or copilot; alerts need none, a dispatch does"))
	if found.noSandbox == "" {
		a.printf("Sandbox: on\n")
	} else {
		a.printf("Sandbox: %s\n", a.style.Yellow("off, since it does not work here: "+found.noSandbox))
	}
}

// starter is what a first policy is made from.
type starter struct {
	apiURL, login string
	pulls         int
	repos, agents []string
	// noSandbox says on one line why the sandbox does not work, or is empty.
	noSandbox string
}

func (s *starter) kind() string { return cmp.Or(first(s.agents), "claude") }

// starterPatience bounds each thing that init waits for.
const starterPatience = 20 * time.Second

func (s *starter) probeSandbox(ctx context.Context, env []string) {
	ctx, cancel := context.WithTimeout(ctx, starterPatience)
	defer cancel()
	if err := doctor.SandboxObstacle(ctx, s.kind(), env); err != nil {
		s.noSandbox = safetext.RedactedLine(err.Error(), 1000)
	}
}

func (s *starter) lookAround(ctx context.Context, client *github.Client) error {
	ctx, cancel := context.WithTimeout(ctx, starterPatience)
	defer cancel()
	var pulls []github.Entry
	login, err := client.Login(ctx)
	if err == nil {
		pulls, err = doctor.OpenPulls(ctx, client, login.Name, []string{"@me"})
	}
	s.login, s.pulls = login.Name, len(pulls)
	for _, pull := range pulls {
		if !slices.Contains(s.repos, pull.Repo) {
			s.repos = append(s.repos, pull.Repo)
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("no answer from %s within %s: check the network, and that your keychain is unlocked", client.Host(), starterPatience)
	}
	return err
}

const starterFormat = `# yaml-language-server: $schema=%s
# Every key is optional, and a running operator follows your edits.
# "reviewloop policy check" finds mistakes, and "reviewloop policy show" lists all settings.
%s
watch:
  authors: ["@me"]
  repos: []  # Empty means everywhere. To watch less: [%s]

operator:
  llm:
    provider: builtin  # Needs no key or server
    mode: auto  # auto keeps thanks and praise from you and the agent; assist only labels them

git_pr:
  review_feedback:
    mode: assist  # assist alerts you; auto has the agent fix, then pushes and replies
    publish: auto  # ask makes each fix wait for your approval
    own_comments: context  # Your notes on your own pull request start no agent; with work they do
    reply_footer: Written by my coding agent, through reviewloop.  # Ends every post; "" for none

agent:
  kind: %s  # claude, codex, gemini, opencode, copilot, acp or command
  verify: []  # What must pass before a push, such as [make test]. Set it before auto.
  repair_rounds: 2  # How often a failed verify goes back to the agent before it counts as an attempt
  setup: []  # What fetches dependencies, such as [npm ci]. In the sandbox, only this reaches the internet.
  sandbox:
    %s
    hosts: []  # What the agent and verify may reach besides, such as [localhost:5432]

# Alerts are printed, and go to Slack too if SLACK_WEBHOOK_URL is set.
`

func (s *starter) policy() string {
	server := ""
	if s.apiURL != "https://api.github.com" {
		server = fmt.Sprintf("\ngithub:\n  api_url: %q\n", s.apiURL)
	}
	examples := plain(strings.Join(s.repos[:min(len(s.repos), 3)], ", "))
	sandbox := `mode: "on"  # Keeps setup, the agent and verify away from your other files and servers`
	if s.noSandbox != "" {
		sandbox = "# It does not work here: " + s.noSandbox + "\n    mode: \"off\""
	}
	return fmt.Sprintf(starterFormat, starterSchemaFile, server, cmp.Or(examples, "owner/name"), s.kind(), sandbox)
}

// createFile fails with fs.ErrExist, and only so, if anything is at path, a dangling link included.
func createFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return errors.New(err.Error())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // Half a policy would stop the next try.
	}
	return err
}
