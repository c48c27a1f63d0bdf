package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewloop/reviewloop/internal/cli/doctor"
	"github.com/reviewloop/reviewloop/internal/cli/service"
	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/github"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/policy"
)

func (a *app) serviceCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "service",
		Short:   "Keep the operator running in the background",
		Example: "  reviewloop service install\n  reviewloop service status",
	}, a.serviceInstallCommand(), a.serviceUninstallCommand(), a.serviceStatusCommand())
}

// onService makes a command that takes no argument and acts on the user's service.
func (a *app) onService(command *cobra.Command, do func(context.Context, *service.Service) error) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error {
		s, err := service.Find(runtime.GOOS, a.env)
		if err != nil {
			return err
		}
		return do(command.Context(), s)
	}
	return command
}

func (a *app) serviceInstallCommand() *cobra.Command {
	var names []string
	command := a.onService(&cobra.Command{
		Use:   "install",
		Short: "Start the operator now and at every login",
		Long: `Install a systemd user unit or a launchd agent that runs this binary with this shell's PATH,
home, tokens and keys. Those go into a file that only you can read.

Run it again after an upgrade or a new key: it restarts the operator, and agents that are
at work go on. A variable from an earlier install stays until you set it to nothing.`,
		Example: `  reviewloop service install
  reviewloop service install --env JAVA_HOME --env NPM_TOKEN
  GH_TOKEN= reviewloop service install    # back to gh's own login`,
	}, func(ctx context.Context, s *service.Service) error { return a.installService(ctx, s, names) })
	command.Flags().StringSliceVar(&names, "env", nil, "also pass the variable `NAME`, for agent.setup or agent.verify")
	return command
}

func (a *app) installService(ctx context.Context, s *service.Service, names []string) error {
	if err := a.checkVariables(names); err != nil {
		return err
	}
	argv, err := a.operatorArgv()
	if err != nil {
		return err
	}
	folders, err := home.Find(a.env)
	if err != nil {
		return err
	}
	watcher, err := core.WatchPolicy(folders, a.policyFile, a.env)
	if err != nil {
		return err
	}
	p := watcher.Current()
	env := service.Environment(a.env, append(names, p.SecretEnv()...))
	before, _ := s.Status(ctx) // Write and Start meet the same faults.
	byHand := !before.Running && (&core.Core{Home: folders}).OperatorRunning()
	kept, err := s.Write(argv, env)
	if err != nil {
		return err
	}
	a.printf("Wrote %s\nWrote %s, which only you can read, with: %s\n", s.File, s.EnvFile(), variableNames(env))
	if len(kept) > 0 {
		a.printf("Kept from the earlier install: %s\n", strings.Join(kept, " "))
	}
	a.warnOfServiceLacks(ctx, p, env, kept)
	if err := s.Start(ctx); errors.Is(err, service.ErrNoManager) {
		return fmt.Errorf("the files are written, but %w.\nRun this again in a login session, or have a supervisor of your own run:\n  %s", err, s.ByHand(argv))
	} else if err != nil {
		return err
	}
	a.printf("The service is started, and will be at every login.\n")
	if byHand {
		a.printf("An operator that you started is still running. The service takes over once you stop it.\n")
	}
	if runtime.GOOS == "linux" {
		a.printf("To keep it running while you are logged out: loginctl enable-linger\n")
	}
	a.printf("Next: %s\n", a.suggest("reviewloop doctor"))
	return nil
}

func (a *app) checkVariables(names []string) error {
	for _, name := range names {
		if name, _, valued := strings.Cut(name, "="); valued {
			return usagef("--env takes a name and no value, which would show in `ps`; export %s first", name)
		}
		if a.env.Get(name) == "" {
			return usagef("--env names %q, which is not set; export it first", name)
		}
	}
	return nil
}

// operatorArgv is the service's command, which must hold from any folder and after a reboot.
func (a *app) operatorArgv() ([]string, error) {
	binary, err := os.Executable()
	if err == nil {
		binary, err = service.Binary(os.Args[0], binary)
	}
	if err != nil || a.policyFile == "" {
		return []string{binary, "operator"}, err
	}
	file, err := filepath.Abs(a.policyFile)
	if info, statErr := os.Stat(file); statErr == nil && !info.Mode().IsRegular() || strings.HasPrefix(file, "/dev/") {
		return nil, usagef("the service cannot read its policy from %s; save it as a file", file)
	}
	return []string{binary, "operator", "--policy", file}, err
}

func variableNames(env home.Env) string {
	var names []string
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			names = append(names, name)
		}
	}
	return strings.Join(names, " ")
}

func (a *app) warnOfServiceLacks(ctx context.Context, p *policy.Policy, env home.Env, kept []string) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	earlier := strings.Join(kept, " ")
	_, err := github.New(github.Config{APIURL: p.GitHub.APIURL, Memory: new(doctor.Memory)}).TokenWithin(ctx)
	if err != nil && !strings.Contains(earlier, "GH_") && !strings.Contains(earlier, "GITHUB_") {
		fmt.Fprintf(a.stderr, "warning: the service cannot work yet: %v and install again\n", err)
	}
	if a.env.Get("SSH_AUTH_SOCK") != env.Get("SSH_AUTH_SOCK") && runtime.GOOS == "linux" {
		fmt.Fprintln(a.stderr, "warning: SSH_AUTH_SOCK is left out, since it ends with this login; if git needs it, use an agent with a fixed socket, or HTTPS")
	}
}

func (a *app) serviceUninstallCommand() *cobra.Command {
	return a.onService(&cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the service and remove its files",
		Long:    "Stop the service, and remove it with its file of secrets. The policy, database and worktrees stay,\nand agents that are at work go on.",
		Example: "  reviewloop service uninstall",
	}, func(ctx context.Context, s *service.Service) error {
		removed, err := s.Uninstall(ctx)
		for _, file := range removed {
			a.printf("Removed %s\n", file)
		}
		if errors.Is(err, service.ErrNoManager) {
			fmt.Fprintf(a.stderr, "warning: %v, so nothing was stopped; `reviewloop status` says whether an operator runs\n", err)
			return nil
		}
		if err == nil && len(removed) == 0 {
			a.printf("The service is not installed.\n")
		}
		return err
	})
}

func (a *app) serviceStatusCommand() *cobra.Command {
	var asJSON bool
	command := a.onService(&cobra.Command{
		Use:     "status",
		Short:   "Say whether the service runs",
		Long:    "Say whether the service runs, and where its logs are. It exits 1 unless it runs.",
		Example: "  reviewloop service status\n  reviewloop service status --json",
	}, func(ctx context.Context, s *service.Service) error {
		status, err := s.Status(ctx)
		if status.Running && !asJSON {
			a.printf("The service runs as process %d.\n", status.PID)
		}
		if asJSON {
			err = errors.Join(err, a.printJSON(status))
		} else if status.Installed {
			a.printf("File: %s\nHome: %s\nLogs: %s\n", status.File, status.Home, status.Logs)
		}
		switch {
		case errors.Is(err, service.ErrNoManager):
			return fmt.Errorf("the service is installed, but %w; try again in a login session", err)
		case err != nil || status.Running:
			return err
		case !status.Installed:
			return errors.New("the service is not installed; run `reviewloop service install`")
		}
		return fmt.Errorf("the service is not running (%s, last exit code %d); its logs say why, and `reviewloop service install` starts it", status.State, status.LastExit)
	})
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return command
}
