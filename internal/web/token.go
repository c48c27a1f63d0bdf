package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/lazy"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func tokenFile(h home.Home) string { return filepath.Join(h.State, "token") }

var tokenForm = lazy.Regexp(`^[\w.~+/=-]{20,200}$`)

// Token returns the home's bearer token, and makes it on first use.
func Token(h home.Home) (string, error) {
	text, err := os.ReadFile(tokenFile(h))
	if errors.Is(err, fs.ErrNotExist) {
		// A link fails where the file exists, so all who come at once read the first one's token.
		if err = place(tokenFile(h), newToken(), os.Link); err == nil || errors.Is(err, fs.ErrExist) {
			text, err = os.ReadFile(tokenFile(h))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot get the API's token: %w; check that reviewloop's folder is yours, and writable", err)
	}
	token := strings.TrimSpace(string(safetext.Decode(text)))
	if !tokenForm().MatchString(token) {
		return "", fmt.Errorf("%s holds no usable token; make a new one with: reviewloop token --rotate", tokenFile(h))
	}
	return token, nil
}

// Rotate replaces the token, which signs out every script, browser and extension at once.
func Rotate(h home.Home) (string, error) {
	token := newToken()
	if err := place(tokenFile(h), token, os.Rename); err != nil {
		return "", fmt.Errorf("cannot replace the API's token: %w", err)
	}
	return token, nil
}

func newToken() string { return "rl_" + strings.ToLower(rand.Text()+rand.Text()) }

// place writes a line to a private file, and then moves that to path, so that nobody reads half of it.
func place(path, line string, move func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(line + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return move(file.Name(), path)
}
