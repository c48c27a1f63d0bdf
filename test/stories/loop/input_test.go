package loop

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/reviewloop/reviewloop/test/world"
)

// TestCommandLine runs the scripts in testdata. They have no token, and a world's home as $WORLD.
func TestCommandLine(t *testing.T) {
	w := world.New(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("REVIEWLOOP_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("WORLD", w.Home)
			env.Setenv("HTTPS_PROXY", w.GitHub.URL)
			env.Setenv("GH_PATH", filepath.Join(env.WorkDir, "no-gh"))
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "exits 2 ARGS" runs reviewloop, and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("reviewloop", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}

func TestWhatCannotWorkNamesItsRemedyAndStoresNothing(t *testing.T) {
	w := world.New(t)
	w.Auto(world.Keys{"agent.command": []string{"no-such-agent"}})
	w.Contains(w.Refused(1, "review", "sync", "--run-id", "acme/api#99"), "no run acme/api#99", "reviewloop track")
	w.Contains(w.Refused(1, "review", "sync", "--ticket", "PAY-7"), "no run has the ticket", "--ticket")
	w.Contains(w.Refused(1, "iterate", "--run-id", world.Run, "--feedback", "Use a map."), "no-such-agent", "agent.command")

	comment := w.Comment("Close the file.")
	w.Equal(w.Tick(), []string{blocked})
	w.Equal(w.Tick(), nothing)
	w.Equal(w.Statuses(), "new")

	w.Auto(nil)
	w.Do("review", "sync", "--dispatch")
	w.Equal(w.Item(comment).Commit, w.PR.Head())
}

func TestADatabaseFromANewerVersionIsLeftAlone(t *testing.T) {
	w := world.New(t)
	w.Do("status")
	path := filepath.Join(w.Home, "reviewloop.db")
	db, err := sql.Open("sqlite", path)
	w.Check(err)
	_, err = db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	w.Check(err)
	w.Check(db.Close())
	before := read(w, path)
	w.Contains(w.Refused(1, "operator", "--once"), "newer reviewloop", "upgrade")
	w.Equal(read(w, path) == before, true)
}

func TestAnInterruptWhileTypingSendsNothing(t *testing.T) {
	w := world.New(t)
	typed, keyboard, err := os.Pipe()
	w.Check(err)
	defer keyboard.Close()
	command := w.Command("iterate", "--run-id", world.Run, "--feedback", "-")
	command.Stdin = typed
	iterate := w.StartCommand(command)
	w.Check(typed.Close())
	// More than a pipe holds, so that the write ends only once the command is reading.
	_, err = keyboard.WriteString(strings.Repeat("a", 90_000))
	w.Check(err)
	w.Check(iterate.Process.Signal(os.Interrupt))
	w.Contains(iterate.Exit(1).Err(), "nothing was sent")
}
