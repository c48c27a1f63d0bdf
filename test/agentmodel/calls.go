package agentmodel

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// toolset is how an agent that speaks Gemini's API or chat completions names its tools and their inputs.
type toolset struct{ shell, read, write, path, content, mcpJoin string }

var (
	toolsets = []toolset{
		{shell: "run_shell_command", read: "read_file", write: "write_file", path: "file_path", content: "content"}, // Gemini CLI
		{shell: "bash", read: "read", write: "write", path: "filePath", content: "content", mcpJoin: "_"},           // OpenCode
		{shell: "bash", read: "view", write: "create", path: "path", content: "file_text", mcpJoin: "-"},            // Copilot CLI
	}
	reportPath = regexp.MustCompile("`REVIEWLOOP_REPORT` is `([^`]+)`")
)

// call words a turn as a call of one of the tools, unless it is text or a refusal.
func (s toolset) call(turn Turn, request string) Turn {
	switch {
	case turn.report != "":
		named := reportPath.FindAllStringSubmatch(request, -1)
		if len(named) == 0 {
			return BadRequest("the prompt names no file for the report")
		}
		return s.call(Write(named[len(named)-1][1], turn.report), request)
	case turn.shell != "":
		return Tool(s.shell, object{"command": turn.shell, "description": "Run a command"})
	case turn.read != "":
		return Tool(s.read, object{s.path: turn.read})
	case turn.write != "":
		return Tool(s.write, object{s.path: turn.write, s.content: turn.text})
	case strings.HasPrefix(turn.tool, "mcp__"):
		return Tool(strings.Replace(strings.TrimPrefix(turn.tool, "mcp__"), "__", s.mcpJoin, 1), turn.input)
	}
	return turn
}

// serveCalls tells the agent by the tools that it offers. A request without them, as for a title, takes no turn of the script.
func (m *Model) serveCalls(answer func(turn Turn, id string) object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		turn, number, request := Say("An aside"), 0, string(body)
		if model := r.PathValue("call"); model != "" { // Gemini's API has the model in the path.
			request = `{"model":` + encode(strings.Split(model, ":")[0]) + "," + strings.TrimPrefix(request, "{")
		}
		if i := slices.IndexFunc(toolsets, func(s toolset) bool { return strings.Contains(request, `"name":"`+s.write+`"`) }); i >= 0 {
			if turn, number = m.next(request); turn.report != "" {
				m.sayNext("Reported.")
			}
			turn = toolsets[i].call(turn, request)
		}
		switch turn.refusal {
		case usageLimit:
			refuse(w, http.StatusTooManyRequests, object{"code": http.StatusTooManyRequests, "message": "You exceeded your current quota."})
		case expiredLogin:
			refuse(w, http.StatusUnauthorized, object{"code": http.StatusUnauthorized, "message": "Incorrect API key provided."})
		case badRequest:
			refuse(w, http.StatusBadRequest, object{"code": http.StatusBadRequest, "message": turn.text})
		default:
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: %s\n\n", encode(answer(turn, fmt.Sprint(number))))
		}
	}
}

func (m *Model) sayNext(text string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append([]Turn{Say(text)}, m.script...)
}

func answerChat(turn Turn, id string) object {
	delta, finish := object{"role": "assistant", "content": turn.text}, "stop"
	if turn.tool != "" {
		call := object{"index": 0, "id": "call_" + id, "type": "function", "function": object{"name": turn.tool, "arguments": encode(turn.input)}}
		delta, finish = object{"role": "assistant", "tool_calls": []any{call}}, "tool_calls"
	}
	return object{
		"id": "chat_" + id, "object": "chat.completion.chunk", "model": "mock",
		"choices": []any{object{"index": 0, "delta": delta, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}
}

func answerGemini(turn Turn, id string) object {
	part := object{"text": turn.text}
	if turn.tool != "" {
		part = object{"functionCall": object{"name": turn.tool, "args": turn.input}}
	}
	return object{
		"responseId": id, "candidates": []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}
}
