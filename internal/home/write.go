package home

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteFile writes all of data or none of it, and makes a private folder if there is none.
// Unlike renameio.WriteFile, it never keeps the mode of the file that it replaces.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = draft.Cleanup() }()
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}
