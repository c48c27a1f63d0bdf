package terminal

import (
	"io"
	"log/slog"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// NewLogger returns a structured logger that writes neither the secrets nor anything
// shaped like a token. Control characters come out quoted.
func NewLogger(out io.Writer, level slog.Level, asJSON bool, secrets []string) *slog.Logger {
	options := &slog.HandlerOptions{
		Level: level,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if kind := attr.Value.Kind(); attr.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
				text := safetext.Redact(attr.Value.String(), secrets...)
				if asJSON { // JSON leaves some controls as they are.
					text = safetext.Terminal(text)
				}
				attr.Value = slog.StringValue(text)
			}
			return attr
		},
	}
	if asJSON {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}
