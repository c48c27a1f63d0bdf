package worktree_test

import (
	"bufio"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/worktree"
)

var kills = flag.Int("kills", 8, "how often TestKilledAtAnyMoment kills")

const victimVariable = "WORKTREE_TEST_VICTIM"

func TestMain(m *testing.M) {
	if encoded := os.Getenv(victimVariable); encoded != "" {
		var tree worktree.Tree
		err := json.Unmarshal([]byte(encoded), &tree)
		fmt.Println("started")
		for err == nil {
			err = dispatchOnce(context.Background(), tree)
		}
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// dispatchOnce goes through a worktree's life, and prints the name of each file that it writes.
func dispatchOnce(ctx context.Context, tree worktree.Tree) error {
	base, err := tree.Prepare(ctx)
	if err != nil {
		return err
	}
	name := fmt.Sprint("work-", time.Now().UnixNano())
	if err := os.WriteFile(filepath.Join(tree.Dir(), name), []byte(name), 0o644); err != nil {
		return err
	}
	fmt.Println(name)
	commit, err := worktree.Local{Dir: tree.Dir(), Env: tree.Env}.Capture(ctx, name, base, "Fix", "")
	if err != nil {
		return err
	}
	switch rand.N(3) {
	case 0:
		return tree.Push(ctx, commit, base)
	case 1:
		return errOf(tree.Rescue(ctx, name, base))
	}
	return tree.Remove(ctx)
}

func TestKilledAtAnyMoment(t *testing.T) {
	w := newWorld(t)
	encoded, err := json.Marshal(w.Tree)
	w.ok(err)
	delays := rand.New(rand.NewPCG(1, 2))
	var written []string
	for i := range *kills {
		victim := exec.Command(os.Args[0])
		var failure strings.Builder
		victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+string(encoded)), &failure
		out, err := victim.StdoutPipe()
		w.ok(err)
		w.ok(victim.Start())
		lines := bufio.NewScanner(out)
		lines.Scan()
		time.Sleep(time.Duration(delays.IntN(min(10<<min(i, 10), 600))) * time.Millisecond)
		_ = victim.Process.Kill() // If it has failed by itself, its words say so below.
		for lines.Scan() {
			written = append(written, lines.Text())
		}
		_ = victim.Wait()
		w.equal("the victim's error", failure.String(), "")
	}
	head := w.prepare()
	w.equal("checkout", w.head()+w.dirt(), head)
	kept := w.git(w.GitDir(), "log", "--all", "--format=", "--name-only")
	for _, name := range written {
		w.equal(name+" is kept", strings.Contains(kept, name), true)
	}
	w.git(w.GitDir(), "fsck", "--no-dangling")
	t.Logf("%d kills, %d files written and kept", *kills, len(written))
}
