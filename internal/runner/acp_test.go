package runner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/test/acpagent"
)

type (
	steps   = []acpagent.Step
	answers = map[string]string
)

var (
	edits   = acpagent.Step{Do: "echo fix > fix.txt"}
	reports = acpagent.Step{Report: fixedReport}
	// spawns leaves a child behind, and notes its id and the agent's.
	spawns = acpagent.Step{Do: `sleep 100 >/dev/null 2>&1 & printf '%s\n' $! $PPID > "$OUT/pids"`}
)

// acpJob notes what the agent was sent in out/sent.
func (w *world) acpJob(script acpagent.Script, turns ...steps) feedback.Job {
	w.write("out/sent", "")
	script.Turns, script.Record = turns, w.path("out/sent")
	job := w.job("")
	job.Agent.Kind, job.Agent.Command = "acp", script.Command()
	return job
}

func TestAnACPAgentGetsTheLeastAndLeavesAReadableLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.env = append(w.env, "MODEL_API_KEY=first-half-second-half")
	job := w.acpJob(acpagent.Script{Answers: answers{"session/new": `"result":{"sessionId":"S 1","configOptions":[{"id":"brain","category":"model"}]}`}},
		steps{
			{Say: "My key is first-half"}, {Say: "-second-half, and"}, {Say: " I begin."}, {Call: "fs/read_text_file"}, {Call: "terminal/create"},
			{Run: "cp -v app.txt fix.txt"}, {Run: "cp app.txt a; touch b"},
		},
		steps{{Report: `{"items":[{"id":7,"outcome":"fixed","reply":"With first-half-second-half."}]}`}})
	job.Agent.Allow, job.Agent.Model = []string{"cp"}, "small"
	got := w.succeed(job)

	w.equal(w.changed(got.Commit), []string{"fix.txt"})
	w.equal([]any{got.Session, got.Tokens, got.CostUSD, got.Report.Items[0].Outcome}, []any{"S 1", int64(20), 0.0, feedback.ClaimFixed})
	w.contains(w.log(job), "and I begin.\n> execute cp -v app.txt fix.txt\n  ", "-> ", "touch b\n  refused, since", "Item 7, fixed")
	w.lacks(w.log(job)+got.Report.Items[0].Reply, "first-half", "jsonrpc")
	sent := w.read("out/sent")
	w.contains(sent, `"configId":"brain"`, `"value":"small"`, "Fix item 7.", "reject_once", "Carry on")
	w.lacks(sent, "true", "_always")
	w.equal(strings.Count(sent, "Method not found"), 2)
}

func TestAnACPSessionIsResumedOrStartedAfresh(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script  acpagent.Script
		resumed bool
	}{
		"known":       {acpagent.Script{History: 3000}, true},
		"stale":       {acpagent.Script{Answers: answers{"session/load": `"error":{"code":-32002,"message":"Not found"}`}}, false},
		"cannot load": {acpagent.Script{Answers: answers{"initialize": `"result":{"protocolVersion":1}`}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			job := withRounds(w.acpJob(c.script, steps{{Do: "test -e fix.txt && touch repair.txt"}, edits, reports}))
			got := w.succeed(job)
			w.equal(w.changed(got.Commit), []string{"fix.txt", "repair.txt"})
			w.equal([]any{got.Session, got.Tokens}, []any{acpagent.Session, int64(20)})
			sent := w.read("out/sent")
			w.contains(sent, "Mend it.", "lacks-42")
			w.equal(strings.Count(sent, "Fix item 7.") == 1, c.resumed)
			w.equal(strings.Contains(w.log(job), "Starting afresh"), !c.resumed)
			w.lacks(w.log(job), "Said before.")
		})
	}
}

func TestAnACPAgentThatFailsIsEndedAndItsWorkKept(t *testing.T) {
	t.Parallel()
	stops := func(reason string) answers {
		return answers{"session/prompt": `"result":{"stopReason":` + reason + `}`}
	}
	for cause, c := range map[string]struct {
		then    steps
		answers answers
	}{
		`no JSON-RPC message: "Hello"`:   {then: steps{reports, {Do: "echo Hello; sleep 100"}}},
		"a line of more than 8 MiB":      {then: steps{reports, {Do: "head -c 9000000 /dev/zero; sleep 100"}}},
		"exited with status 3: No disk":  {then: steps{reports, {Do: `printf '{"json'; echo No disk >&2`}, {Exit: new(3)}}},
		"before it had finished its":     {then: steps{reports, {Exit: new(0)}}},
		"it was silent for 3s":           {then: steps{reports, {Do: "sleep 100"}}},
		"the model refused":              {steps{reports}, stops(`"refusal"`)},
		"limit of tokens":                {steps{reports}, stops(`"max_tokens"`)},
		"malformed answer":               {steps{reports}, stops(`[]`)},
		"Broken (error -32603)":          {steps{reports}, answers{"session/prompt": `"error":{"code":-32603,"message":"Broken"}`}},
		"which is not in its batch":      {then: steps{{Report: `{"items":[{"id":8,"outcome":"fixed"}]}`}}},
		"report is not a regular file: ": {then: steps{{Do: `ln -s "$REVIEWLOOP_ITEMS" "$REVIEWLOOP_REPORT"`}}},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			job := w.acpJob(acpagent.Script{Answers: c.answers}, append(steps{spawns, edits}, c.then...))
			if strings.Contains(cause, "silent") {
				job.IdleTimeout = 3 * time.Second
			}
			got := w.run(job)
			w.contains(got.Failure, cause)
			w.equal([]any{got.Report == nil, got.Limit == nil, w.changed(got.Commit)}, []any{true, true, []string{"fix.txt"}})
			w.equal(survivors(w.pids("pids", 2)), []int(nil))
		})
	}
}

func TestOnlyAnUnknownACPAgentMayLeaveOutItsReport(t *testing.T) {
	t.Parallel()
	for kind, failure := range map[string]string{"acp": "", "gemini": "gemini ended without a report, or with one larger than 1 MiB"} {
		w := newWorld(t, nil)
		job := w.acpJob(acpagent.Script{}, steps{edits, {Say: "I fixed item 7."}})
		w.write("script", job.Agent.Command[2])
		w.write("bin/agent", "#!/bin/sh\nexec "+strings.Join(job.Agent.Command[:2], " ")+` "$(cat "$OUT/script")"`)
		job.Agent.Kind, job.Agent.Command = kind, []string{w.path("bin/agent")}
		got := w.run(job)
		w.equal([]any{got.Failure, got.Report == nil, w.changed(got.Commit)}, []any{failure, true, []string{"fix.txt"}})
	}
}

func TestAnACPAgentWithoutAReportMustGetPastARefusal(t *testing.T) {
	t.Parallel()
	refused := acpagent.Step{Run: "rm app.txt"}
	w := newWorld(t, nil)
	got := w.run(w.acpJob(acpagent.Script{}, slices.Repeat([]steps{{edits, refused}}, 11)...))
	w.contains(got.Failure, "kept ending its turn")
	w.equal(w.changed(got.Commit), []string{"fix.txt"})

	w = newWorld(t, nil)
	w.succeed(w.acpJob(acpagent.Script{}, steps{edits, refused, {Run: "git status"}}))
	w.lacks(w.read("out/sent"), "Carry on")
}

func TestAnACPAgentThatCannotBeginSaysWhy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for _, c := range []struct {
		method, answer, cause string
		isLimit               bool
	}{
		{"initialize", `"result":{"protocolVersion":2}`, "protocol version 2", false},
		{"session/new", `"result":{}`, "has no id", false},
		{"session/new", `"result":{"sessionId":"s"}`, "no choice of model", false},
		{"session/set_model", `"error":{"code":-32602,"message":"Unknown"}`, `refused the model "small"`, false},
		{"session/new", `"error":{"code":-32000,"message":"Authentication required"}`, "login is missing or has expired", true},
		{"session/prompt", `"error":{"code":429,"message":"Slow down"}`, "usage limit", true},
		{"session/prompt", `"error":{"code":503,"message":"Busy"}`, "overloaded", true},
	} {
		script := acpagent.Script{Answers: answers{"session/new": `"result":{"sessionId":"s","models":{}}`}}
		script.Answers[c.method] = c.answer
		job := w.acpJob(script)
		job.Agent.Model = "small"
		got := w.run(job)
		w.contains(got.Failure, c.cause)
		w.equal(got.Limit != nil, c.isLimit)
	}
}

// The script stands in for the program that an agent of kind acp names.
func TestAKnownProgramOfKindACPIsStartedAndReadAsItsOwnKind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.acpJob(acpagent.Script{Answers: answers{"session/prompt": `"result":{"stopReason":"end_turn"}`}},
		steps{{Say: "Info: Retrying"}, {Say: "Error: Request refused (HTTP 429)"}})
	w.write("script", job.Agent.Command[2])
	w.write("session-state/s/events.jsonl", `{"type":"session.error","data":{"message":"Refused","statusCode":429}}`)
	w.write("bin/copilot", "#!/bin/sh\necho \"$@\" > \"$OUT/args\"\ncp -R \"$OUT/session-state\" \"$COPILOT_HOME\"\nexec "+strings.Join(job.Agent.Command[:2], " ")+` "$(cat "$OUT/script")"`)
	job.Agent.Command = []string{w.path("bin/copilot"), "--acp"}
	got := w.run(job)
	w.contains(got.Failure, "Copilot CLI has reached its usage limit")
	w.contains(w.log(job), "Info: Retrying\nError: ")
	w.contains(w.read("args"), "--disable-builtin-mcps")
	w.equal([]any{got.Limit != nil, strings.Count(w.read("args"), "--acp")}, []any{true, 1})
}

func TestHowAnACPAgentEndsAfterItsTurnIsNoFailure(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for _, atEnd := range []string{"sleep 100", "exit 1"} {
		w.succeed(w.acpJob(acpagent.Script{AtEnd: atEnd}, steps{spawns, reports}))
		w.equal(survivors(w.pids("pids", 2)), []int(nil))
	}
}

func TestAnACPAgentCanBeStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	job := w.acpJob(acpagent.Script{}, steps{edits, spawns, {Do: "sleep 100"}})
	w.start(job)
	pids := w.pids("pids", 2)
	w.must(w.runner().Stop(w.Context(), job.ID))
	got := w.wait(job)
	w.equal([]any{got.Stopped, w.changed(got.Commit), survivors(pids)}, []any{true, []string{"fix.txt"}, []int(nil)})
}

func TestAnACPAgentIsTalkedToInTheSandbox(t *testing.T) {
	w := sandboxWorld(t, nil)
	w.write(".ssh/id", "private-marker")
	job := w.confined(w.acpJob(acpagent.Script{AtEnd: "sleep 100"}, steps{{Run: "cp " + w.path(".ssh/id") + " id"}, {Run: "cp app.txt fix.txt"}, reports}))
	job.Agent.Allow = []string{"cp"}
	w.equal(w.changed(w.succeed(job).Commit), []string{"fix.txt"})
	w.contains(w.log(job), "No such file")
}
