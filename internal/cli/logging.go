package cli

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/reviewloop/reviewloop/internal/terminal"
)

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func (a *app) checkLogFlags() error {
	a.logLevel, a.logFormat = strings.ToLower(a.logLevel), strings.ToLower(a.logFormat)
	if _, known := logLevels[a.logLevel]; !known {
		return fmt.Errorf("--log-level %q is no level; choose debug, info, warn or error", a.logLevel)
	}
	if a.logFormat != "text" && a.logFormat != "json" {
		return fmt.Errorf("--log-format %q is no format; choose text or json", a.logFormat)
	}
	return nil
}

func (a *app) logger() *slog.Logger {
	return terminal.NewLogger(a.stderr, logLevels[a.logLevel], a.logFormat == "json", a.env.Secrets())
}
