package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// gitSettings say who the user is and what counts as a change. None is a credential.
const gitSettings = `^(user\.(name|email)|core\.(autocrlf|eol|excludesfile|attributesfile)|init\.defaultbranch|filter\.lfs\..*)$`

var gitQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// copyGitSettings gives the run's home a part of the user's global configuration, as it applies in the worktree.
func (s *Sandbox) copyGitSettings(ctx context.Context) error {
	list := exec.CommandContext(ctx, "git", "config", "--null", "--show-scope", "--type=path", "--get-regexp", gitSettings)
	list.Dir, list.Env = s.Worktree, s.Env
	out, _ := list.Output() // It fails when there is none.
	own := s.xdgFolder("XDG_CONFIG_HOME")
	config := s.gitSetting("core.excludesfile", filepath.Join(own, "git/ignore")) + s.gitSetting("core.attributesfile", filepath.Join(own, "git/attributes"))
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[2:] {
		if key, value, _ := strings.Cut(fields[1], "\n"); fields[0] == "global" {
			config += s.gitSetting(key, value)
		}
	}
	root, err := os.OpenRoot(s.home())
	if err != nil {
		return err
	}
	defer root.Close()
	// This fails where a file is there already, which is the user's own or holds what setup has added.
	if file, err := root.OpenFile(".gitconfig", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, err = file.WriteString("[include]\npath = ../gitconfig\n")
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	path := filepath.Join(s.Dir, "gitconfig")
	defer s.view.add(readable, path)
	return os.WriteFile(path, []byte(config), 0o600)
}

// gitSetting returns the lines of one setting, and makes the file that it names readable.
func (s *Sandbox) gitSetting(key, value string) string {
	if strings.HasSuffix(key, "file") {
		if _, ok := s.view.offer(value); !ok {
			return ""
		}
	}
	last := strings.LastIndexByte(key, '.')
	return "[" + key[:last] + "]\n" + key[last+1:] + ` = "` + gitQuoter.Replace(value) + "\"\n"
}
