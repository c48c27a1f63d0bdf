package cli

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

func (a *app) editor() string { return cmp.Or(a.env.Get("VISUAL"), a.env.Get("EDITOR"), "vi") }

// openEditor returns the command that edits a text. Once it has ended, result returns the text and removes its file.
func openEditor(editor, text string) (command *exec.Cmd, result func() (string, error), err error) {
	file, err := os.CreateTemp("", "reviewloop-*.md")
	if err != nil {
		return nil, nil, err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, nil, errors.Join(err, os.Remove(file.Name()))
	}
	return exec.Command("/bin/sh", "-c", editor+` "$1"`, "editor", file.Name()), func() (string, error) {
		defer os.Remove(file.Name())
		edited, err := os.ReadFile(file.Name())
		return textOfFile(edited), err
	}, nil
}

// textOfFile drops what editors add to a text.
func textOfFile(content []byte) string {
	return strings.TrimRight(strings.ReplaceAll(string(safetext.Decode(content)), "\r\n", "\n"), "\n")
}
