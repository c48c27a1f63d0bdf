package operating

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func slackSays(w *world.World, words string) int {
	return strings.Count(fmt.Sprint(w.Slack.Messages()), words)
}

func TestAnOperatorWhoseHomeIsGoneStopsAndSaysWhy(t *testing.T) {
	for fate, lose := range map[string]func(w *world.World){
		"deleted or moved": func(w *world.World) { w.Check(os.Rename(w.Home, w.Home+".old")) },
		"replaced": func(w *world.World) {
			copied := filepath.Join(w.Dir, "copy.db")
			w.Do("backup", copied)
			w.Check(os.Rename(copied, filepath.Join(w.Home, "reviewloop.db")))
		},
	} {
		t.Run(fate, func(t *testing.T) {
			w := world.New(t)
			w.Auto(nil)
			w.Comment("Check the error.")
			operator := w.Start("operator")
			w.Until("the reply", func() bool { return len(w.PR.Posted()) == 1 })
			lose(w)
			w.Comment("Add a test.")
			w.Contains(operator.Exit(1).Err(), "reviewloop.db was "+fate, "start reviewloop again")
			w.Equal([]int{len(w.PR.Posted()), slackSays(w, "the operator has stopped")}, []int{1, 1})
		})
	}
}

func TestAFullDiskIsAlertedOnceAndSoIsItsEnd(t *testing.T) {
	w := world.New(t)
	w.Policy(nil)
	small := filepath.Join(w.Dir, "small")
	w.Check(os.Mkdir(small, 0o700))
	// The home is a real file system of 16 MB, in a mount namespace of the operator's own.
	onSmallDisk := []string{"unshare", "-rm", "sh", "-c", `mount -t tmpfs -o size=16m,mode=700 tmpfs "$0" && REVIEWLOOP_HOME="$0" exec "$@"`, small}
	trial := exec.Command(onSmallDisk[0], append(onSmallDisk[1:], "true")...)
	if out, err := trial.CombinedOutput(); err != nil {
		t.Skipf("cannot mount a small file system: %v: %s", err, out)
	}
	command := w.Command("operator", "--policy", filepath.Join(w.Home, "policy.yaml"))
	command.Path, command.Args = trial.Path, append(onSmallDisk, command.Args...)
	w.Comment("Check the error.")
	operator := w.StartCommand(command)
	w.Until("the first alert", func() bool { return slackSays(w, "Check the error") == 1 })

	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", operator.Process.Pid, small)
	w.Contains(fmt.Sprint(os.WriteFile(ballast, make([]byte, 16<<20), 0o600)), "no space left")
	w.Slack.FailNext(1, http.StatusInternalServerError)
	w.Comment("Add a test.")
	w.Until("the alert for the disk", func() bool { return slackSays(w, "is the disk full?") > 0 })
	requests := w.GitHub.Stats().Requests
	w.Until("more ticks", func() bool { return w.GitHub.Stats().Requests > requests+10 })
	w.Equal(slackSays(w, "has room again"), 0)

	w.Check(os.Remove(ballast))
	w.Until("the end and the comment", func() bool { return slackSays(w, "has room again") > 0 && slackSays(w, "Add a test") > 0 })
	w.Equal([]int{slackSays(w, "is the disk full?"), slackSays(w, "has room again"), strings.Count(operator.Out(), "is the disk full?")}, []int{1, 1, 1})
}
