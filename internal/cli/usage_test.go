package cli

import (
	"strings"
	"testing"
)

func TestAMistypedCommandIsRefusedWithItsRemedy(t *testing.T) {
	for line, want := range map[string]string{
		"completion,bsh":              `did you mean "bash"?`,
		"help,nope":                   `unknown command "nope"`,
		"review,sync,12,--ticket,A-1": "run-id ticket",
		"review,list,--run-id,":       "--run-id is empty",
		"review,sync, ":               "name one run",
		"status,acme/api#1":           "takes no argument",
		"stop,1,--run-id,2":           "name one run",
		"fix,":                        "name one run",
		"fix,12,--note,":              "--note is empty",
		"resume,":                     "name one run",
		"untrack,":                    "name one run",
		"pause,a/b#1,a/b#2":           "name one run",
		"backup,-":                    "name one new file",
	} {
		var out strings.Builder
		root := (&app{stdout: &out, stderr: &out}).root("test")
		root.SetArgs(strings.Split(line, ","))
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%s: printed %q and returned %v, want an error with %q", line, out.String(), err, want)
		}
	}
}
