package web

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

func tokenFile(h home.Home) string { return filepath.Join(h.State, "token") }

var tokenForm = regexp.MustCompile(`^[\w.~+/=-]{20,200}$`)

// Token returns the home's bearer token, and makes it on first use.
func Token(h home.Home) (string, error) {
	text, err := os.ReadFile(tokenFile(h))
	if errors.Is(err, fs.ErrNotExist) {
		if err = createToken(tokenFile(h)); err == nil || errors.Is(err, fs.ErrExist) {
			text, err = os.ReadFile(tokenFile(h))
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot get the API's token: %w; check that reviewloop's folder is yours, and writable", err)
	}
	token := strings.TrimSpace(string(safetext.Decode(text)))
	if !tokenForm.MatchString(token) {
		return "", fmt.Errorf("%s holds no usable token; make a new one with: reviewloop token --rotate", tokenFile(h))
	}
	return token, nil
}

// Rotate replaces the token, which signs out every script, browser and extension at once.
func Rotate(h home.Home) (string, error) {
	token := newToken()
	if err := home.WriteFile(tokenFile(h), []byte(token+"\n"), 0o600); err != nil {
		return "", fmt.Errorf("cannot replace the API's token: %w", err)
	}
	return token, nil
}

func newToken() string { return "rl_" + strings.ToLower(rand.Text()+rand.Text()) }

// createToken links a finished file into place. That fails if one is there, so all who come at once share the first token.
func createToken(path string) error {
	draft := path + "." + rand.Text()
	if err := home.WriteFile(draft, []byte(newToken()+"\n"), 0o600); err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }()
	return os.Link(draft, path)
}
