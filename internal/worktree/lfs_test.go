package worktree_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

func TestLFS(t *testing.T) {
	need(t, "git-lfs")
	inBoth(t, func(w *world) {
		w.prepare()
		w.sh(w.colleague, `git lfs install --local; git remote set-url origin "$1"`, w.URL)
		if w.UserDir != "" {
			w.agent("git lfs install --local --skip-repo")
		}
		w.theyPush("git lfs track '*.bin' > /dev/null; echo theirs > old.bin")
		base, commit := w.fix("echo ours > new.bin")
		w.equal("checked out", w.read("old.bin"), "theirs\n")
		w.equal("a pointer", strings.HasPrefix(w.show(commit+":new.bin"), "version "), true)
		w.ok(w.Push(w.Context(), commit, base))
		w.equal("uploaded", w.sh(w.remote, "cat lfs/objects/*/*/* | sort | xargs"), "ours theirs")
		w.equal("status", w.dirt(), "")
	})
}

// serveLFS speaks the batch API over the objects that the remote has on disk.
func (w *world) serveLFS(out http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	out.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	switch name {
	case "verify":
		_, _ = io.WriteString(out, `{"ours": [], "theirs": []}`)
	case "batch":
		var batch struct {
			Operation string           `json:"operation"`
			Objects   []map[string]any `json:"objects"`
		}
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			w.Error(err)
		}
		for _, object := range batch.Objects {
			href := "http://" + r.Host + "/acme/api.git/info/lfs/" + object["oid"].(string)
			object["actions"] = map[string]any{batch.Operation: map[string]string{"href": href}}
		}
		if err := json.NewEncoder(out).Encode(batch); err != nil {
			w.Error(err)
		}
	default:
		file := filepath.Join(w.remote, "lfs/objects", name[:2], name[2:4], name)
		if r.Method == http.MethodGet {
			http.ServeFile(out, r, file)
			return
		}
		data, _ := io.ReadAll(r.Body)
		if os.MkdirAll(filepath.Dir(file), 0o755) != nil || os.WriteFile(file, data, 0o644) != nil {
			out.WriteHeader(http.StatusInternalServerError)
		}
	}
}

func TestLFSOverHTTPUsesTheToken(t *testing.T) {
	need(t, "git-lfs")
	git := need(t, "git")
	w := newWorld(t)
	w.sh(w.colleague, `git lfs install --local; git remote set-url origin "$1"`, w.URL)
	w.theyPush("git lfs track '*.bin' > /dev/null; echo theirs > old.bin")
	w.TokenHost, _ = w.serve(git)
	w.Token, w.URL = token, "http://"+w.TokenHost+"/acme/api.git"
	w.wholeDispatch("echo ours > new.bin")
	w.equal("checked out", w.read("old.bin")+w.read("new.bin"), "theirs\nours\n")
	w.equal("uploaded", w.sh(w.remote, "cat lfs/objects/*/*/* | sort | xargs"), "ours theirs")
	w.equal("files with the token", w.sh(w.home, `grep -rl "$1" . || true`, token), "")
}
