package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/home"
)

const label = "io.github.reviewloop.operator"

const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- %s -->
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>%d</integer>
	<key>AbandonProcessGroup</key><true/>
	<key>StandardOutPath</key><string>%[5]s</string>
	<key>StandardErrorPath</key><string>%[5]s</string>
</dict>
</plist>
`

type launchd struct{ env home.Env }

func logFile(state string) string { return filepath.Join(state, "service.log") }

// withEnvFile has a shell read the environment and become the command, so that no secret is an argument.
func withEnvFile(file string, argv []string) []string {
	return append([]string{"/bin/sh", "-c", `set -a && . "$0" && exec "$@"`, file}, argv...)
}

func (launchd) render(argv []string, state string) string {
	var arguments strings.Builder
	for _, word := range withEnvFile(envFile(state), argv) {
		fmt.Fprintf(&arguments, "\t\t<string>%s</string>\n", html.EscapeString(word))
	}
	return fmt.Sprintf(plistFormat, mark(state), label, &arguments, restartSeconds, html.EscapeString(logFile(state)))
}

func domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }
func target() string { return domain() + "/" + label }

func (l launchd) do(ctx context.Context, args ...string) (string, error) {
	return control(ctx, l.env, append([]string{"launchctl"}, args...)...)
}

func (l launchd) reach(ctx context.Context) error {
	if _, err := l.do(ctx, "print", domain()); err != nil {
		return fmt.Errorf("%w (%w)", ErrNoManager, err)
	}
	return nil
}

func (l launchd) start(ctx context.Context, file string) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	if _, err := l.do(ctx, "enable", target()); err != nil {
		return err
	}
	_, err := l.do(ctx, "bootstrap", domain(), file)
	return err
}

func (l launchd) loaded(ctx context.Context) (description string, loaded bool) {
	description, err := l.do(ctx, "print", target())
	return description, err == nil
}

// stop waits for the job to go: bootout returns, or even fails, while that is under way.
func (l launchd) stop(ctx context.Context) error {
	if _, loaded := l.loaded(ctx); !loaded {
		return ctx.Err()
	}
	_, err := l.do(ctx, "bootout", target())
	for range 125 { // launchd kills after 20 seconds.
		if _, loaded := l.loaded(ctx); !loaded {
			return ctx.Err()
		}
		time.Sleep(200 * time.Millisecond)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("the service does not stop; see `launchctl print %s`", target())
}

func (launchd) forget(context.Context, string) {}

func (l launchd) inspect(ctx context.Context) (status Status, err error) {
	out, loaded := l.loaded(ctx)
	if !loaded {
		return Status{State: "not loaded"}, ctx.Err()
	}
	status.State = field(out, "state")
	status.Running = status.State == "running"
	status.PID, _ = strconv.Atoi(field(out, "pid"))
	code, _, _ := strings.Cut(field(out, "last exit code"), ":")
	status.LastExit, _ = strconv.Atoi(code)
	return status, nil
}

func (launchd) logs(state string) string { return shellLine([]string{"tail", logFile(state)}) }
