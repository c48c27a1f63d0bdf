// Package extension holds the Chrome extension, and writes it out paired with one operator.
package extension

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/reviewloop/reviewloop/internal/home"
)

//go:embed source/*.js
var source embed.FS

// Pairing ties the extension to one GitHub host and one operator, both given as origins.
type Pairing struct {
	GitHub   string `json:"-"`
	Operator string `json:"operator"`
	Token    string `json:"token"`
}

// marker tells a folder that Write made from somebody else's.
const marker = ".reviewloop-extension"

// Write makes dir an unpacked extension that only the user can read. Dir must be new, empty, or written by Write before.
func Write(dir string, pairing Pairing) error {
	if err := claim(dir); err != nil {
		return err
	}
	files, err := contents(pairing)
	if err != nil {
		return err
	}
	for name, text := range files {
		if err := home.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return fmt.Errorf("cannot write the extension: %w", err)
		}
	}
	return nil
}

func claim(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("cannot use that folder: %w; name a new or empty one", err)
	}
	if len(entries) > 0 && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == marker }) {
		return fmt.Errorf("%s holds other files, and was left as it is; name a new or empty folder", dir)
	}
	return home.WriteFile(filepath.Join(dir, marker), []byte("`reviewloop extension` wrote this folder, and may write it again.\n"), 0o600)
}

func contents(pairing Pairing) (map[string][]byte, error) {
	// The folder may be inside a checkout, and it holds the token.
	files := map[string][]byte{".gitignore": []byte("*\n")}
	scripts, err := source.ReadDir("source")
	for _, script := range scripts {
		text, readErr := source.ReadFile("source/" + script.Name())
		files[script.Name()], err = text, errors.Join(err, readErr)
	}
	for name, value := range map[string]any{"manifest.json": manifest(pairing), "pairing.json": pairing} {
		text, encodeErr := json.MarshalIndent(value, "", "  ")
		files[name], err = append(text, '\n'), errors.Join(err, encodeErr)
	}
	return files, err
}

// manifest asks for no permission but the two hosts, and lets no page load the extension's files.
func manifest(pairing Pairing) map[string]any {
	return map[string]any{
		"manifest_version": 3,
		"name":             "reviewloop",
		"version":          "1",
		"description":      "Sends the comments that you write on a draft pull request to your coding agent.",
		"background":       map[string]any{"service_worker": "worker.js"},
		"host_permissions": []string{pairing.Operator + "/*"},
		"content_scripts": []map[string]any{{
			"matches": []string{pairing.GitHub + "/*"},
			"js":      []string{"sending.js", "badge.js", "content.js"},
			"run_at":  "document_start",
		}},
	}
}
