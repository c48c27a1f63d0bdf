package reading

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/test/world"
)

func byBot(login, body string) fixtures.Post {
	return fixtures.Post{Author: login, Bot: true, Body: body}
}

const nitpicks = "**Actionable comments posted: 0**\n\n<details>\n<summary>🧹 Nitpick comments (2)</summary><blockquote>\n\n" +
	"<details>\n<summary>app.txt (2)</summary><blockquote>\n\n" +
	"`3-4`: **Name the constant.**\n\nThe number appears twice.\n\n---\n\n" +
	"`9`: **Drop the alias.**\n\nNothing uses it.\n\n" +
	"</blockquote></details>\n\n</blockquote></details>"

func TestBotsPostFindingsAndNotices(t *testing.T) {
	w := world.New(t)
	review := w.PR.Review("APPROVED", byBot("coderabbitai", nitpicks))
	w.PR.Review("COMMENTED", byBot("chatgpt-codex-connector", "You have reached your Codex usage limits for code reviews."))
	w.PR.Review("COMMENTED", byBot("cursor", "A layout that nobody has seen: the lock is taken twice."))
	w.PR.Review("COMMENTED", fixtures.Post{Author: "coderabbitai", Body: nitpicks})
	w.Tick()
	items := w.Items()
	var got []string
	for _, item := range items {
		got = append(got, fmt.Sprintf("%s %s:%d", item.Status, item.Path, item.Line))
	}
	w.Equal(got, []string{"new app.txt:4", "new app.txt:9", "ignored :0", "new :0", "held :0"})
	w.Lacks(items[0].Body, "Actionable", "alias", "<details>")
	w.Equal(items[2].Reason, "a quota notice")

	review.Edit(strings.ReplaceAll(nitpicks, "appears twice", "appears   twice") + "\n\n<!-- edited -->")
	w.Do("review", "sync")
	w.Equal(w.Tick(), []string{})

	review.Edit(strings.ReplaceAll(nitpicks, "Nothing uses it.", "It hides a package."))
	w.Do("review", "sync")
	w.Equal(w.Tick(), []string{ready})
	edited := w.Items()
	w.Equal(len(edited), len(items))
	w.Contains(edited[1].Body, "It hides a package.")
}

func TestARefusedFindingStaysRefusedWhenItIsRepeated(t *testing.T) {
	w := world.New(t)
	first := w.PR.Inline(byBot("coderabbitai", "**Close the file.** It leaks on line 3."))
	w.Tick()
	id := w.ID(first)
	w.Do("review", "ignore", id)

	w.PR.Inline(byBot("coderabbitai", "**Close the file.** It leaks on line 7."))
	w.PR.Inline(byBot("copilot-pull-request-reviewer", "Close the file. It leaks on line 7."))
	w.Equal(w.Tick(), []string{})
	first.Reply(fixtures.Post{Body: "Close the file. It leaks on line 3."})
	w.Equal(w.Tick(), []string{ready})

	items := w.Items()
	w.Contains(items[1].Reason, "repeats item "+id)
	w.Contains(items[2].Reason, "repeats item "+id)
	w.Equal(string(items[3].Status), "new") // A person who says it again is heard.
}
