package worktree

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// sealed returns a git that sees the repository's objects and nothing else: no configuration,
// attributes or grafts, not even the user's, since any of them could hide a line from inspection.
func (r *repository) sealed(someCommit string) (git, error) {
	dir, config := r.path("sealed", "sha1"), ""
	if len(someCommit) == len(emptyBlobSHA256) {
		dir, config = r.path("sealed", "sha256"), "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "refs"), 0o700), os.MkdirAll(filepath.Join(dir, "objects"), 0o700),
		ownConfig(dir, config), replaceFile(filepath.Join(dir, "HEAD"), "ref: refs/heads/none\n"))
	return newGit(r.Env).bare(dir).config("core.bare=true", "core.attributesFile="+os.DevNull, "core.commitGraph=false").withEnv(
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+quote(filepath.Join(r.common, "objects")),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_ATTR_NOSYSTEM=1",
		"GIT_SHALLOW_FILE="+filepath.Join(r.common, "shallow"),
		// git loads a file whole to compare it. This has it refuse one that is far past our limit.
		fmt.Sprint("GIT_ALLOC_LIMIT=", 2*maxFixBytes),
	), err
}

// stream hands a command's output to read as it comes, and ends the command if read fails. The command takes an input, and holds no lock.
func (g git) stream(ctx context.Context, read func(*bufio.Reader) error, args ...string) error {
	stderr := capped{limit: maxMessage}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.flags, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = g.dir, g.env, g.stdin(), &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("git %s: %w", args[0], err)
	}
	readErr := read(bufio.NewReaderSize(stdout, 64<<10))
	if readErr != nil {
		_ = cmd.Process.Kill() // It may have ended already.
	}
	err = cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (readErr == nil || exit.Exited()) {
		return &gitError{args[0], exit.ExitCode(), g.printable(stderr.buf.String())}
	} else if readErr != nil {
		return readErr
	}
	return err
}
