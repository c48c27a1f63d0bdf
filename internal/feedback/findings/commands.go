package findings

import (
	"regexp"
	"strings"
)

const noticeCommand = "a command to a bot"

var (
	calledBot  = regexp.MustCompile(`(?i)^(?:[@/](?:codex|coderabbit(?:ai)?|gemini(?:-code-assist)?|greptile(?:ai|-apps)?|cursor|bugbot|copilot|cubic(?:-dev-ai)?|devin|macroscope(?:-app)?)(?:\[bot\])?|bugbot|cursor)(?:[ \t,:]+|$)`)
	botCommand = phrases(
		`(?:please )?(?:(?:full |re |security )?review|run)(?: (?:this|the)(?: pr| pull request)?)?(?: again)?(?: please)?`,
		`summary|pause|resume|resolve|approve|ignore|help|configuration|rate limit|generate (?:docstrings|sequence diagram|unit tests)`, ``,
	)
)

// isBotCommand reports whether each line of a text calls a review bot, with no more than one of its commands.
func isBotCommand(text string) bool {
	if len(text) > longestAcknowledgement {
		return false
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		name := calledBot.FindString(line)
		command := words(line[len(name):])
		if line != "" && (name == "" || !botCommand.MatchString(command) || command == "" && line[0] != '@') {
			return false
		}
	}
	return true
}
