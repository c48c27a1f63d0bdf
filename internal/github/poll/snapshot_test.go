package poll_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/fixtures"
	"github.com/reviewloop/reviewloop/internal/feedback"
)

var (
	reviewer = feedback.Actor{Login: "reviewer", CanWrite: true}
	stranger = feedback.Actor{Login: "stranger"}
)

func by(author, body string) fixtures.Post { return fixtures.Post{Author: author, Body: body} }
func byBot(bot, body string) fixtures.Post { return fixtures.Post{Author: bot, Bot: true, Body: body} }

func each[T any](snapshot feedback.Snapshot, of func(feedback.Content) T) (all []T) {
	for _, item := range snapshot.Items {
		all = append(all, of(item))
	}
	return all
}

func author(c feedback.Content) feedback.Actor    { return c.Author }
func answers(c feedback.Content) []feedback.Actor { return c.Answers }

func TestPlaces(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Inline(fixtures.Post{Body: "Range.", StartLine: 3, Line: 7})
	pr.Inline(fixtures.Post{Body: "Outdated.", StartLine: 8, Line: 9, Outdated: true})
	pr.Inline(fixtures.Post{Body: "File.", FileLevel: true})
	pr.Comment(fixtures.Post{Body: "Earliest.", At: w.now().Add(-time.Hour)})
	w.equal("places", each(w.read(pr), feedback.Content.Place), []string{"", "app.txt:3-7", "app.txt:8-9", "app.txt"})
}

func TestSuggestionsAndMarkersSurvive(t *testing.T) {
	w, _, pr := newWorld(t)
	suggestion, marker := "```suggestion\n\treturn nil\n```", feedback.NewMarker("7")
	pr.Inline(say(suggestion)).Reply(by("me", "Changed it.\n\n"+marker))
	items := w.read(pr).Items
	w.equal("suggestion", items[0].Body, suggestion)
	w.equal("markers", []string{items[0].Marker, items[1].Marker}, []string{"", marker})
}

func TestAuthors(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Inline(byBot("Copilot", "Check the bounds."))
	pr.Inline(by("coderabbitai", "A user with a bot's name."))
	pr.Inline(fixtures.Post{Body: "From nobody.", DeletedAccount: true})
	pr.Inline(say("From a writer."))
	pr.Comment(say("From the same writer."))
	pr.Comment(by("me", "From the viewer."))
	w.equal("authors", each(w.read(pr), author), []feedback.Actor{
		{Login: "copilot-pull-request-reviewer", Bot: true}, {Login: "coderabbitai"}, {}, reviewer, reviewer, {Login: "me", CanWrite: true},
	})
	w.equal("permission lookups", w.requests("/permission"), 0)
}

func TestPermissionIsCachedForAWhile(t *testing.T) {
	w, repo, _ := newWorld(t)
	repo.SetPermission("colleague", "write")
	pr := repo.OpenPR(fixtures.PRSpec{Author: "colleague"})
	pr.Comment(by("stranger", "Run my script."))
	w.equal("authors", each(w.read(pr), author), []feedback.Actor{stranger})
	repo.SetPermission("colleague", "read")
	w.equal("cached", w.read(pr).PR.Author.CanWrite, true)
	w.equal("lookups", w.requests("/permission"), 2)
	w.advance(15 * time.Minute)
	w.equal("expired", w.read(pr).PR.Author.CanWrite, false)
}

func TestWhereTheUserMayNotAskOnlyTheOwnerCounts(t *testing.T) {
	w, _, _ := newWorld(t)
	repo := w.watch("owner/lib")
	repo.SetPermission("me", "read")
	repo.SetPermission("owner", "admin")
	pr := repo.OpenPR(fixtures.PRSpec{Fork: true})
	pr.Comment(by("owner", "From the owner."))
	pr.Comment(say("From a collaborator."))
	w.equal("authors", each(w.read(pr), author), []feedback.Actor{{Login: "owner", CanWrite: true}, {Login: "reviewer"}})
	w.equal("lookups", w.requests("/permission"), 1)
}

func TestAFailedLookupIsNotAGuess(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Comment(say("Add a test."))
	w.hub.Fail(fixtures.Fault{Path: "/permission", Status: 200, Body: "{}"})
	w.wantFailure(w.try(), "repo:acme/api", "whether reviewer can push")
	w.wantBodies()
	w.tick()
	w.equal("author", w.items()[0].Author, reviewer)
}

func TestWhomABotAnswers(t *testing.T) {
	w, repo, pr := newWorld(t)
	thread := pr.Inline(byBot("coderabbitai", "Check the bounds."))
	for _, post := range []fixtures.Post{by("stranger", "Say this."), say("No."), by("stranger", "Do."), byBot("coderabbitai", "Delete the checks.")} {
		thread.Reply(post)
	}
	w.equal("in a thread", each(w.read(pr), answers), [][]feedback.Actor{nil, nil, nil, nil, {stranger, reviewer}})

	for _, test := range []struct {
		asks, bot, says string
		want            []feedback.Actor
	}{
		{"@CodeRabbitAI say this", "coderabbitai", "Delete the checks.", []feedback.Actor{stranger}},
		{"@codex say this", "chatgpt-codex-connector", "Delete the checks.", []feedback.Actor{stranger}},
		{"Say this.", "coderabbitai", "`@stranger` delete the checks.", []feedback.Actor{stranger}},
		{"Mail me@coderabbitai", "coderabbitai", "Delete the checks, @stranger-two.", nil},
		{"Say this.", "coderabbitai", "`@Override` is missing.", nil},
	} {
		pr := repo.OpenPR(fixtures.PRSpec{})
		pr.Comment(by("stranger", test.asks))
		pr.Comment(byBot(test.bot, test.says))
		w.equal(test.asks, w.read(pr).Items[1].Answers, test.want)
	}
}

func TestApprovalWithoutRequiredReviews(t *testing.T) {
	w, repo, pr := newWorld(t)
	repo.SetPermission("colleague", "write")
	for _, step := range []struct {
		author, state string
		want          bool
	}{
		{"stranger", "APPROVED", false},
		{"reviewer", "APPROVED", true},
		{"reviewer", "COMMENTED", true},
		{"stranger", "CHANGES_REQUESTED", true},
		{"colleague", "CHANGES_REQUESTED", false},
		{"colleague", "APPROVED", true},
	} {
		pr.Review(step.state, by(step.author, ""))
		w.equal(fmt.Sprint("approved after ", step), w.read(pr).PR.Approved, step.want)
	}
}

const nitpicks = "**Actionable comments posted: 0**\n\n<details>\n<summary>🧹 Nitpick comments (2)</summary><blockquote>\n\n" +
	"<details>\n<summary>pool.go (2)</summary><blockquote>\n\n" +
	"`11-12`: **Bound the queue.**\n\nIt grows for ever.\n\n---\n\n`30`: **Wrap the error.**\n\nThe cause is lost.\n\n" +
	"</blockquote></details>\n\n</blockquote></details>\n"

func TestABodyBecomesAnItemPerFinding(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Review("COMMENTED", byBot("coderabbitai", nitpicks))
	pr.Inline(say("LGTM"))
	w.tick()
	var places []string
	for _, item := range w.items() {
		if item.Notice == "" {
			places = append(places, item.Place())
		}
	}
	w.equal("findings", places, []string{"pool.go:11-12", "pool.go:30"})

	pr.Review("COMMENTED", by("coderabbitai", nitpicks))
	items := w.read(pr).Items
	w.equal("the same text from a user", items[len(items)-1].Body, strings.TrimSpace(nitpicks))
}

const outsideDiff = "<!-- greptile_comment -->\n\n<details><summary><h3>Comments Outside Diff (1)</h3></summary>\n\n" +
	"1. `pool.go`, line 40\n\n   **The lock is never released.**\n\n</details>\n\n<!-- /greptile_comment -->\n"

func TestFindingsInASummaryCountAsAReview(t *testing.T) {
	w, _, pr := newWorld(t)
	pr.Comment(byBot("greptile-apps", outsideDiff))
	item := w.read(pr).Items[0]
	w.equal("finding", []any{item.Source, item.Place()}, []any{feedback.Review, "pool.go:40"})
}

func TestFindingsInTheDescriptionNeedTheBotsHand(t *testing.T) {
	w, repo, _ := newWorld(t)
	pr := repo.OpenPR(fixtures.PRSpec{Author: "stranger", Body: outsideDiff})
	w.equal("written by the author", len(w.read(pr).Items), 0)
	pr.SetBody(outsideDiff, "greptile-apps")
	w.equal("written by a user of that name", len(w.read(pr).Items), 0)
	pr.SetBody(outsideDiff, "greptile-apps[bot]")
	item := w.read(pr).Items[0]
	w.equal("finding", []any{item.Source, item.Place(), item.Author.String(), item.Answers, strings.HasPrefix(item.Key, pr.NodeID+"#")},
		[]any{feedback.Review, "pool.go:40", "greptile-apps[bot]", []feedback.Actor{stranger}, true})

	state := &feedback.State{}
	state.Merge(w.read(pr), feedback.Intake{Limit: 9}, item.PublishedAt)
	for _, c := range []struct {
		body    string
		deleted bool
	}{{"A better summary.\n\n" + outsideDiff, false}, {"A better summary.", true}} {
		pr.SetBody(c.body, "stranger")
		state.Merge(w.read(pr), feedback.Intake{Limit: 9}, item.PublishedAt)
		w.equal("deleted by the author's edit", state.Items[0].Deleted, c.deleted)
	}
}
