package findings_test

import (
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback/findings"
	"github.com/reviewloop/reviewloop/internal/safetext"
)

// ordersIn writes each order as its verb, or ? if it is mistyped, with any note in brackets.
func ordersIn(body string) (orders, beside string) {
	lines, beside := findings.Orders(body)
	var words []string
	for _, line := range lines {
		word := string(line.Verb)
		if word == "" {
			word = "?"
		}
		if line.Note != "" {
			word += "[" + line.Note + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " "), beside
}

func TestOrdersAndTheTextBesideThem(t *testing.T) {
	for _, row := range []struct{ body, orders, beside string }{
		{"/reviewloop fix", "fix", ""},
		{"\ufeff  /ReviewLoop \t PUBLISH. \r\n", "publish", ""},
		{"/ reviewloop:\u00a0Undo", "undo", ""},
		{"/reviewloop fix: use `defer`,\r\nand:\n\n```go\nf.Close()\n```", "fix[use `defer`,\nand:\n\n```go\nf.Close()\n```]", ""},
		{"/reviewloop discard\n/reviewloop fix again\nwith care\n/reviewloop pause", "discard fix[again\nwith care] pause", ""},
		{"Rename it too.\n/reviewloop resume\nAnd test it.", "resume", "Rename it too.\nAnd test it."},
		{"> /reviewloop publish\n\n/reviewloop ignore", "ignore", "> /reviewloop publish"},
		{"Not `<pre>` nor <code>x</code> <!-- y -->\n/reviewloop stop, it is wrong", "stop", "Not `<pre>` nor <code>x</code> <!-- y -->"},
		{"```\n<!--\n```\n/reviewloop stop", "stop", "```\n<!--\n```"},

		{"/reviewloop", "?", ""},
		{"/reviewloop pubish", "?", ""},
		{"/reviewloopfix", "?", ""},
		{"/reveiwloop fix", "?", ""},
		{"/reviewloop publish if the checks pass", "?", ""},
		{"/reviewloop publish?", "?", ""},
	} {
		if orders, beside := ordersIn(row.body); orders != row.orders || beside != row.beside {
			t.Errorf("%q: got %q beside %q, want %q beside %q", row.body, orders, beside, row.orders, row.beside)
		}
	}
}

func TestWhatIsNoOrder(t *testing.T) {
	for _, body := range []string{
		"Write /reviewloop fix to go on.", "`/reviewloop fix`", "/review", "/reviewers add me", "/reviewloop/policy.yaml is wrong", "/reviewloop.yaml",
		"> /reviewloop fix", "> They said:\n/reviewloop fix", "- First\n\n  /reviewloop fix",
		"```\n/reviewloop fix\n```", "~~~\n/reviewloop fix", "    /reviewloop fix", "\t/reviewloop fix", "Type `this\n/reviewloop fix\n` there",
		"<!--\n/reviewloop fix\n-->", "See <!-- this\n\n/reviewloop fix\n\n-->", "<!--\n/reviewloop fix", "<a title='\n/reviewloop fix\n'>x</a>",
		"<pre>\n/reviewloop fix\n</pre>", "<BLOCKQUOTE>\n\n/reviewloop fix\n\n</BLOCKQUOTE>", "<details>\n\n/reviewloop fix\n\n</details>",
		strings.Repeat("> ", 100) + "deep\n/reviewloop fix",
	} {
		if orders, _ := ordersIn(body); orders != "" {
			t.Errorf("%q holds the orders %q", body, orders)
		}
	}
}

func TestNoReplyOfOursHoldsAnOrder(t *testing.T) {
	for _, reply := range []string{
		"/reviewloop publish", "Done.\r\n  /ReviewLoop\tundo", "Done.\r/reviewloop undo", "\u00a0/ reviewloop: fix", "\ufeff/reviewloop fix", "\x1b[0m/reviewloop fix",
		"```\n/reviewloop fix", "````\n```\n````\n/reviewloop fix", "> /reviewloop fix\n\n/reviewloop fix",
	} {
		if orders, _ := ordersIn(safetext.ForGitHub(reply, nil, nil)); orders != "" {
			t.Errorf("the reply %q gives the orders %q", reply, orders)
		}
	}
}
