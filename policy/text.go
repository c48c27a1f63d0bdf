package policy

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/reviewloop/reviewloop/internal/safetext"
)

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// textOf undoes what editors do to a file: UTF-16, a byte order mark, other line endings.
func textOf(data []byte) string {
	// Files that were joined have a mark at the start of each.
	return strings.ReplaceAll(newlines.Replace(string(safetext.Decode(data))), "\n\uFEFF", "\n")
}

// hiddenBreaks end a line for the YAML parser and for hardly any editor.
const hiddenBreaks = "\u0085\u2028\u2029"

var jsonCharacters = strings.NewReplacer("\t", " ", "\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

var jsonEscape = regexp.MustCompile(`\\[\\/]|(?i:\\ud[89ab]..\\ud[c-f]..)`)

// jsonAsYAML rewrites what JSON allows and the YAML parser does not: tabs
// outside the braces, hidden line breaks, escaped slashes and surrogate pairs.
func jsonAsYAML(text string) string {
	return jsonEscape.ReplaceAllStringFunc(jsonCharacters.Replace(text), func(escape string) string {
		var character string
		if escape == `\\` || json.Unmarshal([]byte(`"`+escape+`"`), &character) != nil {
			return escape
		}
		return character
	})
}

// document returns the root of the file's one document, or nil if it is empty or unreadable.
func (r *reader) document(data []byte) *yaml.Node {
	if len(data) > maxFileBytes {
		r.fail(0, "", "the file is larger than the limit of %d KiB; check that it is the policy", maxFileBytes>>10)
		return nil
	}
	text := textOf(data)
	if json.Valid([]byte(text)) {
		text = jsonAsYAML(text)
	}
	r.lines = strings.Split(text, "\n")
	for i, line := range r.lines {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, func(c rune) bool { return c < ' ' && c != '\t' }) {
			r.fail(i+1, "", "this line is not plain UTF-8 text; save the file as UTF-8, without control characters")
			return nil
		}
		if strings.ContainsAny(line, hiddenBreaks) {
			r.fail(i+1, "", "this line holds an invisible Unicode line break; retype it")
			return nil
		}
		if strings.Trim(line, " \t") == "" && strings.Contains(line, "\t") {
			r.lines[i] = "" // A tab that nobody can see should not be a mistake.
		}
	}

	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(r.lines, "\n")))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			r.failSyntax(err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			r.fail(document.Line, "", "a second document starts here; remove the --- and join the two")
			return root
		default:
			root = document.Content[0]
		}
	}
}

const (
	quoteTheBang = "YAML takes a leading ! for a tag and drops it; put the whole value in single quotes"
	retypeSpaces = "the line holds a non-breaking or invisible space; retype it with plain spaces"
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// slips are the usual reasons for a line not to be YAML.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^ *\t`), "this line is indented with a tab; use spaces"},
	{regexp.MustCompile("^ *```"), "this line is a Markdown code fence; remove it"},
	{regexp.MustCompile(`(: |- ) *!`), quoteTheBang},
	{regexp.MustCompile(`(: |- |\[|,) *[@*%` + "`]"), "a value that starts with @, *, % or ` needs quotes, as in \"@me\""},
	{regexp.MustCompile(`\w\[bot\]`), `inside [ ], a login with [bot] needs quotes, as in "name[bot]"`},
	{regexp.MustCompile(`"[^"]*\\`), "a backslash is special in double quotes; use single quotes"},
	{regexp.MustCompile(`: +["'].*["'] +[^ #]`), "the value goes on after its closing quote; put all of it in the other kind of quotes"},
	{regexp.MustCompile(`^[^{]*: [^{]*: `), "a value that holds a colon and a space needs quotes"},
}

// failSyntax names the lines that fail for a usual reason. The parser stops at
// the first, and often blames the start of the enclosing block.
func (r *reader) failSyntax(err error) {
	line, problem := 1, err.Error()
	if match := syntaxError.FindStringSubmatch(problem); match != nil {
		number, _ := strconv.Atoi(match[1])
		line, problem = max(1, number), match[2]
	}
	if strings.Contains(problem, "<document start>") && line <= len(r.lines) && strings.HasPrefix(r.lines[line-1], "...") {
		r.fail(line, "", "the document ends here and a second one follows; remove the ... and join the two")
		return
	}
	if strings.HasPrefix(r.lines[0], "//") {
		line = 1 // The parser takes such a heading for text, and fails only later.
	}
	for i := max(0, min(line, len(r.lines))-2); i < len(r.lines) && len(r.mistakes) < maxShown; i++ {
		if advice := slipIn(r.lines[i]); advice != "" {
			r.fail(i+1, "", "%s", advice)
		}
	}
	if len(r.mistakes) == 0 || !isYAML(strings.Join(r.lines[:r.mistakes[0].Line-1], "\n")) {
		r.fail(line, "", "not valid YAML at or below this line: %.200s; check the indentation, quotes and brackets", problem)
	}
}

var (
	aliasUse  = regexp.MustCompile(`[ \[]\*\w+ *($|[,\]}#])`)
	hardSpace = regexp.MustCompile(`^[ \w"-]*:?\x{a0}`)
)

func slipIn(line string) string {
	if strings.HasPrefix(strings.TrimLeft(line, " "), "#") || aliasUse.MatchString(line) {
		return ""
	}
	// These two parse when alone, as a piece of text.
	if strings.HasPrefix(strings.TrimSpace(line), "//") {
		return "a comment starts with #, not //"
	}
	if hardSpace.MatchString(line) {
		return retypeSpaces
	}
	for _, slip := range slips {
		if slip.pattern.MatchString(line) && !isYAML(strings.TrimSuffix(line, ",")) {
			return slip.advice
		}
	}
	return ""
}

func isYAML(text string) bool { return yaml.Unmarshal([]byte(text), new(yaml.Node)) == nil }
