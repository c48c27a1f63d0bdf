// Package acpagent turns a test binary into a scripted agent that speaks the Agent Client Protocol.
// It writes its messages by hand, so that it can also break the protocol.
package acpagent

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

const flag = "--scripted-acp-agent"

// Session is the id of every new session. It is no UUID, and its case matters.
const Session = "ses_Ab/1"

// Script says what the agent does.
type Script struct {
	// Turns has the steps for each prompt in turn.
	Turns [][]Step
	// Answers replaces the answer to a method with the JSON of a member, such as "result":{}.
	Answers map[string]string
	// History is how many messages a loaded session replays before its answer. One more then follows it.
	History int
	// AtEnd is a line for sh, which runs once the input has ended. The agent exits with its status.
	AtEnd string
	// Record names a file that gains each message from the client.
	Record string
}

// Step is one thing that the agent does, given by its one field that is set.
type Step struct {
	// Say is a piece of a message.
	Say string
	// Do is a line for sh that prints to the client, and Run one that needs the client's permission.
	Do, Run string
	// Report is written, with permission, to the file that the prompt names.
	Report string
	// Call is a method of the client's.
	Call string
	// Ask is put to the user through the MCP server of the session, and the answer is its output.
	Ask  string
	Exit *int
}

// Command returns the command line of the agent.
func (s Script) Command() []string {
	return []string{must(os.Executable()), flag, string(must(json.Marshal(s)))}
}

// RunIfAsked never returns in a process that Command started.
func RunIfAsked() {
	if len(os.Args) < 3 || os.Args[1] != flag {
		return
	}
	a := agent{in: json.NewDecoder(os.Stdin)}
	must(0, json.Unmarshal([]byte(os.Args[2]), &a.Script))
	for {
		a.serve(a.next())
	}
}

type object = map[string]any

type server struct {
	Command string
	Args    []string
	Env     []struct{ Name, Value string }
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		McpServers []server
		Prompt     []struct{ Text string }
	}
	Result struct{ Outcome struct{ OptionID string } }
}

type agent struct {
	Script
	in      *json.Decoder
	servers []server
	prompt  string
}

func (a *agent) next() (m message) {
	var line json.RawMessage
	if a.in.Decode(&line) != nil {
		end := exec.Command("sh", "-c", a.AtEnd)
		_ = end.Run() // Its status is passed on.
		os.Exit(end.ProcessState.ExitCode())
	}
	if a.Record != "" {
		file := must(os.OpenFile(a.Record, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
		must(fmt.Fprintf(file, "%s\n", line))
		must(0, file.Close())
	}
	must(0, json.Unmarshal(line, &m))
	return m
}

func (a *agent) serve(m message) {
	answer, after := `"result":{}`, ""
	switch m.Method {
	case "initialize":
		answer = `"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`
	case "session/new":
		a.servers, answer = m.Params.McpServers, `"result":{"sessionId":"`+Session+`"}`
	case "session/load":
		a.servers = m.Params.McpServers
		for range a.History {
			say("Said before.\n")
		}
		if a.History > 0 {
			after = lateHistory
		}
	case "session/prompt":
		a.prompt, answer = m.Params.Prompt[0].Text, `"result":{"stopReason":"end_turn","usage":{"inputTokens":7,"outputTokens":3,"totalTokens":10}}`
		if len(a.Turns) > 0 {
			for _, step := range a.Turns[0] {
				a.take(step)
			}
			a.Turns = a.Turns[1:]
		}
	}
	if scripted, ok := a.Answers[m.Method]; ok {
		answer = scripted
	}
	fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n%s", m.ID, answer, after)
}

const lateHistory = `{"jsonrpc":"2.0","method":"session/update","params":{"update":{"sessionUpdate":"agent_message_chunk","content":{"text":"Said before."}}}}` + "\n"

var reportPath = regexp.MustCompile("`REVIEWLOOP_REPORT` is `(.+?)`")

func (a *agent) take(step Step) {
	switch {
	case step.Say != "":
		say(step.Say)
	case step.Do != "":
		command := exec.Command("sh", "-c", step.Do)
		command.Stdout, command.Stderr = os.Stdout, os.Stderr
		_ = command.Run() // The client may end it.
	case step.Run != "":
		a.useTool(object{"kind": "execute", "title": "Run a command", "rawInput": object{"command": step.Run}}, func() []byte {
			output, _ := exec.Command("sh", "-c", step.Run).CombinedOutput() // The output tells.
			return output
		})
	case step.Report != "":
		path := reportPath.FindStringSubmatch(a.prompt)[1]
		a.useTool(object{"kind": "edit", "title": "Write", "locations": []object{{"path": path}}}, func() []byte {
			return must([]byte("Written."), os.WriteFile(path, []byte(step.Report), 0o600))
		})
	case step.Call != "":
		send(object{"id": "call", "method": step.Call, "params": object{"sessionId": Session}})
		a.next()
	case step.Ask != "":
		a.useTool(object{"title": "permissions_review_feedback_prompt"}, func() []byte { return a.servers[0].ask(step.Ask) })
	case step.Exit != nil:
		os.Exit(*step.Exit)
	}
}

// useTool names the call in its request by the id alone, as the protocol allows.
func (a *agent) useTool(call object, use func() []byte) {
	call["sessionUpdate"], call["toolCallId"] = "tool_call", "t"
	update(call)
	var options []object
	for _, kind := range []string{"allow_always", "allow_once", "reject_always", "reject_once"} {
		options = append(options, object{"optionId": kind, "name": kind, "kind": kind})
	}
	send(object{"id": "may", "method": "session/request_permission", "params": object{"sessionId": Session, "toolCall": object{"toolCallId": "t"}, "options": options}})
	status, output := "failed", ""
	if strings.HasPrefix(a.next().Result.Outcome.OptionID, "allow") {
		status, output = "completed", string(use())
	}
	update(object{
		"sessionUpdate": "tool_call_update", "toolCallId": "t", "status": status,
		"content": []object{{"type": "content", "content": object{"type": "text", "text": output}}},
	})
}

// ask gives the server no variable but those that the client named.
func (s server) ask(question string) []byte {
	command := exec.Command(s.Command, s.Args...)
	command.Env = []string{}
	for _, variable := range s.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	in, out := must(command.StdinPipe()), json.NewDecoder(must(command.StdoutPipe()))
	must(0, command.Start())
	var answer struct {
		Result struct{ Content []struct{ Text string } }
	}
	must(fmt.Fprintln(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`))
	must(0, out.Decode(&answer))
	must(fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	must(fmt.Fprintf(in, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"review_feedback_prompt","arguments":{"reviewerFeedback":%q}}}`+"\n", question))
	must(0, out.Decode(&answer))
	must(0, in.Close())
	return must([]byte(answer.Result.Content[0].Text), command.Wait())
}

func say(text string) {
	update(object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": text}})
}

func update(content object) {
	send(object{"method": "session/update", "params": object{"sessionId": Session, "update": content}})
}

func send(m object) {
	m["jsonrpc"] = "2.0"
	must(0, json.NewEncoder(os.Stdout).Encode(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
