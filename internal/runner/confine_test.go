package runner_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/agentmodel"
)

func needSandbox(t testing.TB, programs ...string) {
	t.Helper()
	if runtime.GOOS == "linux" {
		programs = append(programs, "bwrap")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on PATH: install it (bwrap is in the package bubblewrap)", program)
		}
	}
}

// sandboxWorld has a folder, $OUT, that its jobs may write to.
func sandboxWorld(t *testing.T, files map[string]string, programs ...string) *world {
	t.Helper()
	needSandbox(t, programs...)
	t.Parallel()
	w := newWorld(t, files)
	w.write("out/.keep", "")
	w.env = append(w.env, "OUT="+w.path("out"), "USERS_HOME="+w.root)
	return w
}

func (w *world) confined(job feedback.Job) feedback.Job {
	job.Sandbox = &feedback.Sandbox{Write: []string{w.path("out")}}
	return job
}

func TestEveryStepIsConfined(t *testing.T) {
	w := sandboxWorld(t, nil)
	for _, name := range []string{".ssh/id", ".claude/.credentials.json", ".cargo/credentials.toml", ".local/share/keyring", "trees/other-run/file", "listed/state/token"} {
		w.write(name, "private-marker\n")
	}
	w.write("listed/notes", "listed-marker\n")
	w.write("gitconfig", w.read("gitconfig")+"[http]\nextraHeader = private-marker\n")
	socket, err := net.Listen("unix", w.path("listed/s"))
	w.must(err)
	defer socket.Close()
	w.write(".codex/config.toml", "[model_providers.own]\nenv_key = 'ODD_NAME'\n")
	w.env = append(w.env, "ANTHROPIC_API_KEY=model-key-marker", "ODD_NAME=model-key-of-codex", "NPM_TOKEN=registry-token-marker")
	look := func(step string) string {
		return `{ grep -rs -e -marker "$USERS_HOME"/.[a-z]* "$USERS_HOME/trees/other-run" "$USERS_HOME/listed" ~/listed/notes; ls "$USERS_HOME/jobs"/*/*.json
			cat /proc/[0-9]*/environ | tr '\0' '\n'; git config --list; git log --format=%s; git status --short; git diff; git var GIT_AUTHOR_IDENT
			touch "$USERS_HOME/planted" "$USERS_HOME/listed/planted"; test -S "$USERS_HOME/listed/s" && echo open-socket; true; } >"$OUT/` + step + `" 2>/dev/null || true`
	}
	job := w.confined(w.job("echo fix >> app.txt; " + look("agent")))
	job.Setup, job.Verify = []string{"set +e; " + look("setup")}, []string{"set +e; " + look("verify")}
	job.Sandbox.Read, job.Sandbox.Private = []string{w.path("listed")}, []string{w.path("listed/state")}
	if w.succeed(job).Commit == "" {
		t.Error("the fix was not committed")
	}
	for _, step := range []string{"setup", "agent", "verify"} {
		w.contains(w.read("out/"+step), "listed/notes:listed-marker", "Start\n", "Me <me@example.com>", "registry-token-marker")
		w.lacks(w.read("out/"+step), "private-marker", "job.json", "open-socket")
	}
	w.contains(w.read("out/agent"), "model-key-marker", "model-key-of-codex", " M app.txt", "+fix")
	w.lacks(w.read("out/setup")+w.read("out/verify"), "model-key-")
	w.lacks(w.sh(w.root, "ls . listed"), "planted")
	w.contains(w.read("jobs/"+job.ID+"/job.json"), `{"version":2,`) // An older supervisor refuses it.
}

func TestToolchainsInTheHomeAreFoundAndNoMore(t *testing.T) {
	w := sandboxWorld(t, nil)
	for name, content := range map[string]string{
		".pyenv/shims/snake": `exec ~/.pyenv/versions/1/snake`, ".pyenv/versions/1/snake": "echo snake-ran",
		"sdk/bin/compile": `. "$(dirname "$0")/../lib/part"`, "sdk/lib/part": "echo compile-ran",
		"npm/lib/node_modules/tool/cli.js": `. "$USERS_HOME/npm/lib/node_modules/dependency/index"`, "npm/lib/node_modules/dependency/index": "echo tool-ran",
		"dotfiles/script": "echo script-ran", "bin/own": "echo own-ran", "agent.sh": "snake; compile; tool; script; own; installed; grep -rs private-marke[r] $USERS_HOME; true",
		"sdk/.env": "private-marker", "dotfiles/netrc": "private-marker", "share/diary": "private-marker", ".local/bin/x": "", ".local/share/keyring": "private-marker",
	} {
		w.write(name, "#!/bin/sh\n"+content+"\n")
	}
	w.sh(w.root, "ln -s ../npm/lib/node_modules/tool/cli.js bin/tool; ln -s $PWD/dotfiles/script bin/script; ln -s ../dotfiles bin/folder")
	w.env = append(w.env, "PATH="+strings.ReplaceAll("~:~/bin:~/.local/bin:~/sdk/bin:~/.pyenv/shims:~/go/bin:", "~", w.root)+os.Getenv("PATH"))
	job := w.confined(w.job(""))
	job.Agent.Command = []string{"sh", w.path("agent.sh")}
	job.Setup = []string{"mkdir -p ~/go/bin; echo 'echo installed-ran' > ~/go/bin/installed; chmod +x ~/go/bin/installed"}
	w.succeed(job)
	w.contains(w.log(job), "snake-ran\ncompile-ran\ntool-ran\nscript-ran\nown-ran\ninstalled-ran\n")
	w.lacks(w.log(job), "private-marker")
}

func TestAnAgentFindsItsVenv(t *testing.T) {
	w := sandboxWorld(t, nil, "python3")
	w.sh(w.root, `python3 -m venv --without-pip venv; echo 'print("module-ran")' > "$(echo venv/lib/*/site-packages)/module.py"`)
	w.write("config/agent.py", "#!"+w.path("venv/bin/python")+"\nimport module\n")
	// The venv's Python may be one of pyenv's, which lies in another home than this world's.
	base := w.sh(w.root, "venv/bin/python -c 'import sys; print(sys.base_prefix)'")
	for _, command := range [][]string{{w.path("config/agent.py")}, {w.path("venv/bin/python"), "-c", "import module"}} {
		w.prepare()
		job := w.confined(w.job(""))
		job.Agent.Command, job.Sandbox.Read, job.Sandbox.Private = command, []string{base}, []string{w.path("config")}
		w.succeed(job)
		w.contains(w.log(job), "module-ran")
	}
}

func TestLoginsAreHiddenWhereverTheyLie(t *testing.T) {
	w := sandboxWorld(t, nil)
	w.write("listed/codex/auth.json", "private-marker")
	w.write(".local/share/keyring", "private-marker")
	w.write(".local/bin/tool", "")
	w.env = append(w.env, "CODEX_HOME="+w.path("listed/codex"), "XDG_DATA_HOME="+w.path("data"), "PATH="+w.path(".local/bin")+":"+os.Getenv("PATH"))
	job := w.confined(w.job("true"))
	job.Setup, job.Sandbox.Read = []string{"! grep -rs private-marke[r] $USERS_HOME"}, []string{w.path("listed")}
	w.succeed(job)
	w.lacks(w.log(job), "private-marker")

	w.prepare()
	job = w.confined(w.job("cat $USERS_HOME/listed/codex/auth.json"))
	job.Sandbox.Read = []string{w.path("listed/codex")}
	w.succeed(job)
}

func TestTheUsersAccountLeadsToTheRunsHome(t *testing.T) {
	w := sandboxWorld(t, nil, "getent")
	w.succeed(w.confined(w.job(`test "$(getent passwd $(id -u) | cut -d: -f6)" = "$HOME"`)))
}

func TestSetupCanAddToAToolchainForItsRunAlone(t *testing.T) {
	w := sandboxWorld(t, nil)
	w.sh(w.root, "mkdir -p .rustup .pyenv .local/lib upper work")
	if exec.Command("bwrap", "--unshare-user", "--ro-bind", "/", "/", "--overlay-src", w.path(".pyenv"), "--overlay", w.path("upper"), w.path("work"), w.path(".pyenv"), "true").Run() != nil {
		t.Skip("there are no overlays here")
	}
	w.sh(w.root, "chmod -R u+rwx work")
	const added = "~/.rustup/added ~/.pyenv/added ~/.local/lib/added"
	job := w.confined(w.job("cat " + added))
	job.Setup = []string{"touch " + added}
	w.succeed(job)
	w.lacks(w.sh(w.root, "ls .rustup .pyenv .local/lib"), "added")
}

// withoutOverlays puts a bwrap on PATH that is like a build without them.
func (w *world) withoutOverlays() {
	resolved, _ := exec.LookPath("bwrap")
	w.write("old/bwrap", "#!/bin/sh\ncase \"$*\" in *--overlay-src*) exit 1;; esac\nexec "+resolved+" \"$@\"\n")
	w.env = append(w.env, "PATH="+w.path("old")+":"+os.Getenv("PATH"))
}

func withAndWithoutOverlays(t *testing.T, files map[string]string, test func(w *world), programs ...string) {
	t.Parallel()
	t.Run("as installed", func(t *testing.T) { test(sandboxWorld(t, files, programs...)) })
	t.Run("without overlays", func(t *testing.T) {
		w := sandboxWorld(t, files, programs...)
		w.withoutOverlays()
		test(w)
	})
}

func TestARunKeepsItsCachesToItself(t *testing.T) {
	withAndWithoutOverlays(t, nil, func(w *world) {
		w.write(".npm/_cacache/entry", "the user's\n")
		setup := []string{`echo ran >> $OUT/setups; mkdir -p ~/.npm/_cacache ~/.other; echo fetched | tee ~/.npm/_cacache/entry ~/.other/entry; chmod 500 ~/.other`}
		var jobs []feedback.Job
		for range 2 {
			w.prepare()
			job := w.confined(w.job("grep -x fetched ~/.npm/_cacache/entry && grep -x fetched ~/.other/entry"))
			job.Setup = setup
			w.succeed(job)
			jobs = append(jobs, job)
		}
		if w.read("out/setups") != "ran\n" || w.read(".npm/_cacache/entry") != "the user's\n" {
			w.Errorf("setups: %q, the user's cache: %q", w.read("out/setups"), w.read(".npm/_cacache/entry"))
		}
		w.tree.Name = "pr-2"
		w.prepare()
		other := w.confined(w.job("! grep -s fetched ~/.npm/_cacache/entry ~/.other/entry"))
		w.succeed(other)
		for i, job := range append(jobs, other) {
			w.must(w.runner().Remove(job.ID))
			if left, _ := os.ReadDir(w.path("sandboxes")); len(left) != 2-i {
				w.Errorf("after %s, %d runs have a home", job.ID, len(left))
			}
		}
	})
}

func TestSetupRunsAgainOnceTheSandboxIsOn(t *testing.T) {
	w := sandboxWorld(t, nil)
	for _, job := range []feedback.Job{w.job("test -e ~/fetched"), w.confined(w.job("test -e ~/fetched"))} {
		w.prepare()
		job.Setup = []string{"touch ~/fetched"}
		w.succeed(job)
	}
}

func TestGoTestsPassWithTheUsersModules(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles the standard library")
	}
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Version}}", "github.com/agnivade/levenshtein").Output()
	sums, _ := os.ReadFile("../../go.sum")
	caches, _ := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		"go.mod": "module app\n\ngo 1.24\n\nrequire github.com/agnivade/levenshtein " + string(out), "go.sum": string(sums),
		"app_test.go": "package app\n\nimport (\n\"testing\"\n\"github.com/agnivade/levenshtein\"\n)\n\n" +
			"func TestFix(t *testing.T) { if levenshtein.ComputeDistance(word, \"fix\") != 0 { t.Fail() } }\n",
	}
	buildCache, _ := exec.Command("go", "env", "GOCACHE").Output()
	withAndWithoutOverlays(t, files, func(w *world) {
		w.env = append(w.env, "GOMODCACHE="+strings.TrimSpace(string(caches)), "GOCACHE="+strings.TrimSpace(string(buildCache)), "GOFLAGS=-trimpath", "CGO_ENABLED=0", "GOPROXY=off")
		job := w.confined(w.job(`printf 'package app\n\nconst word = "fix"\n' > app.go`))
		job.Verify = []string{"go test ./..."}
		w.succeed(job)
		w.contains(w.log(job), "ok  \tapp")
	})
}

func TestWhatWasBlockedIsNamedWithItsRemedy(t *testing.T) {
	w := sandboxWorld(t, nil, "curl")
	serve := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(to, "served\n") }))
		t.Cleanup(server.Close)
		return strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	}
	listed, other := serve(), serve()
	w.write(".toolrc", "")
	w.write("store/.keep", "")
	w.env = append(w.env, "LC_ALL=C.UTF-8")
	w.write("josé/a b", "")
	w.write("josé/rc", "")
	w.write("config/helper", "")
	for line, advice := range map[string]string{
		"curl -fsS " + other:              fmt.Sprintf("agent.sandbox.hosts: [%q]", other),
		"curl -fsS --noproxy '' " + other: fmt.Sprintf("agent.sandbox.hosts: [%q]", other),
		`cat "$USERS_HOME/josé/a b"`:      fmt.Sprintf("agent.sandbox.read: [%q]", w.path("josé/a b")),
		". $USERS_HOME/josé/rc":           fmt.Sprintf("agent.sandbox.read: [%q]", w.path("josé/rc")),
		". $USERS_HOME/config/helper":     fmt.Sprintf("yourself, add this to the policy: agent.sandbox.read: [%q]", w.path("config/helper")),
		"echo > $USERS_HOME/store/a":      fmt.Sprintf("agent.sandbox.write: [%q]", w.path("store")),
		"cat $HOME/.toolrc":               fmt.Sprintf("agent.sandbox.read: [%q]", w.path(".toolrc")),
		"mkdir -p $USERS_HOME/store/a":    fmt.Sprintf("agent.sandbox.write: [%q]", w.path("store")),
	} {
		w.prepare()
		job := w.confined(w.job("echo fix >> app.txt"))
		job.Sandbox.Hosts, job.Verify = []string{listed}, []string{"curl -fsS " + listed, line}
		job.Sandbox.Private = []string{w.path("config")}
		w.contains(w.run(job).Failure, "exited with status", advice)
		w.contains(w.log(job), "served\n", "reviewloop: the sandbox blocked")
	}
}

func TestAConfinedCommandEndsAsAnyOther(t *testing.T) {
	w := sandboxWorld(t, nil)
	w.contains(w.run(w.confined(w.job("exit 7"))).Failure, "the agent exited with status 7")

	// With the supervisor gone, a write to its pipe would end the shell.
	const windsUp = `exec 2>/dev/null; trap 'sleep 0.2; echo fix > fix.txt; exit' TERM; echo >$OUT/started; while :; do sleep 0.05; done`
	for name, end := range map[string]func(feedback.Job){
		"stopped by a person": func(job feedback.Job) { w.must(w.runner().Stop(w.Context(), job.ID)) },
		"the supervisor died": func(job feedback.Job) {
			var pid int
			_, err := fmt.Sscanf(w.read("jobs/"+job.ID+"/state.json"), `{"version":1,"data":{"pid":%d`, &pid)
			w.must(err)
			w.must(syscall.Kill(pid, syscall.SIGKILL))
		},
	} {
		w.prepare()
		w.write("out/started", "")
		job := w.confined(w.job(windsUp))
		w.start(job)
		w.until("the agent to start", func() bool { return w.read("out/started") != "" })
		end(job)
		result := w.wait(job)
		w.contains(result.Failure, name)
		w.keptTheWork(result)
	}

	w.prepare()
	job := w.confined(w.job("sleep 60"))
	job.Timeout = time.Second
	w.contains(w.run(job).Failure, "timed out")
}

func TestAJobNeverRunsWithoutItsSandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only bubblewrap can be missing")
	}
	t.Parallel()
	w := newWorld(t, nil)
	w.sh(w.root, "mkdir few; ln -s $(command -v git) $(command -v sh) few")
	w.env = append(w.env, "PATH="+w.path("few"))
	w.contains(w.run(w.confined(w.job("echo ran > $OUT/ran"))).Failure, "install bubblewrap")
	w.lacks(w.read("ran"), "ran")
}

func TestARealAgentFixesAndResumesInTheSandbox(t *testing.T) {
	needSandbox(t)
	eachCLI(t, map[string]string{"check": "#!/bin/sh\ncat \"$MARKER\"; echo checked-$(cat fix.txt)\n"}, func(c *cli) {
		marker := filepath.Join(c.home, "."+c.kind, "history.jsonl")
		c.must(os.WriteFile(marker, []byte("private-marker"), 0o600))
		// As most users have it, each agent would send telemetry. The sandbox looks up no host that it blocks.
		quiet := c.env
		c.env = append(slices.DeleteFunc(slices.Clone(quiet), func(entry string) bool { return strings.Contains(entry, "NONESSENTIAL") }), "MARKER="+marker)
		c.editSettings(".codex/config.toml", func(text string) string { return strings.Replace(text, "enabled = false", "enabled = true", 1) })
		job := c.confined(c.job(c.edit(c.tree.Dir()+"/fix.txt"), agentmodel.Shell("./check"), fixed))
		job.Verify, job.Agent.Prompt = []string{"./check"}, "The first round."
		first := c.succeed(job)
		c.keptTheWork(first)
		c.contains(c.lastRequest(), "checked-fix")
		c.lacks(c.lastRequest()+c.log(job), "private-marker", "the sandbox blocked reaching")
		c.env = quiet
		c.editSettings(".codex/config.toml", func(text string) string { return strings.Replace(text, "enabled = true", "enabled = false", 1) })

		// Outside is where takeover opens the session.
		prompts := []string{"The first round."}
		for _, sandboxed := range []bool{true, false, true} {
			if job = c.job(fixed); sandboxed {
				job = c.confined(job)
			}
			job.Agent.Session, job.Agent.Prompt = first.Session, fmt.Sprint("Round ", len(prompts), ".")
			prompts = append(prompts, job.Agent.Prompt)
			if got := c.succeed(job); got.Session != first.Session || got.Tokens != turnTokens {
				c.Errorf("%+v after %+v", got, first)
			}
			c.contains(c.lastRequest(), prompts...)
		}
	})
}

// BenchmarkSandbox times a job of one command in a home with every cache, and with this process's PATH.
func BenchmarkSandbox(b *testing.B) {
	needSandbox(b)
	for _, mode := range []string{"off", "on", "on-without-overlays"} {
		b.Run(mode, func(b *testing.B) {
			w := newWorld(b, nil)
			w.sh(w.root, "mkdir -p .cache/go-build .cache/pip go/pkg/mod .npm/_cacache .cargo/registry .cargo/git")
			if mode == "on-without-overlays" {
				w.withoutOverlays()
			}
			var times []time.Duration
			for b.Loop() {
				job := w.job("")
				if job.Agent, job.Verify = nil, []string{"true"}; mode != "off" {
					job = w.confined(job)
				}
				began := time.Now()
				w.succeed(job)
				times = append(times, time.Since(began))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(times[0].Milliseconds()), "first-ms")
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2].Milliseconds()), "median-ms")
		})
	}
}
