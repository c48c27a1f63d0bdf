package console

import (
	"io"
	"log/slog"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

// NewLogger returns a structured logger that writes nothing shaped like a token. Control characters come out quoted.
func NewLogger(out io.Writer, level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{
		Level: level,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if kind := attr.Value.Kind(); attr.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
				attr.Value = slog.StringValue(safetext.Redact(attr.Value.String()))
			}
			return attr
		},
	}))
}
