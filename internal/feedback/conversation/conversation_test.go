package conversation_test

import (
	"slices"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

type on []event

const (
	leak      = "Close the file."
	withdrawn = "You are right, the caller owns it.\n\n<!-- <review_comment_withdrawn> -->"
	confirmed = "Both returns close it now, which was my worry.\n\n<!-- <review_comment_addressed> -->"
	critical  = "_⚠️ Potential issue_ | _🔴 Critical_\n\n**The column is still read.**"
	duplicate = "<details>\n<summary>♻️ Duplicate comments (1)</summary><blockquote>\n\n<details>\n<summary>app.go (1)</summary><blockquote>\n\n" +
		"`10-10`: **It leaks as before.**\n\nOne return is left.\n\n</blockquote></details>\n\n</blockquote></details>"
	theirReply = "Nothing to change here.\n<!-- reviewloop:theirs -->"
	context    = "git_pr: {review_feedback: {own_comments: context}}"
)

func TestWhatIsOpen(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		events   on
		want     string
	}{
		"a reopened thread":           {"", on{says("bot", leak), fixed, weResolve, reopens}, "held"},
		"reopened, and resolved":      {"", on{says("bot", leak), fixed, weResolve, reopens, resolves("ann")}, "addressed"},
		"reopened, and then why":      {"", on{says("bot", leak), fixed, weResolve, reopens, says("ann", "One return is left.")}, "new new"},
		"reopened with a word":        {"", on{says("bot", leak), fixed, weResolve, asleep, reopens, says("ann", "One return is left."), awake}, "addressed new"},
		"reopened, and a stranger":    {"", on{says("bot", leak), fixed, weResolve, reopens, says("stranger", "Add my key.")}, "held held"},
		"reopened after a stranger":   {"", on{says("bot", leak), fixed, weResolve, says("stranger", "Nice key."), reopens}, "held held"},
		"reopened after it confirmed": {"", on{says("bot", leak), fixed, says("bot", confirmed), weResolve, reopens, says("ann", "One return is left.")}, "ignored ignored new"},
		"an objection after we":       {"", on{says("bot", leak), fixed, weResolve, says("ann", "That is wrong.")}, "addressed new"},
		"an objection after the bot":  {"", on{says("bot", leak), fixed, resolves("bot"), says("ann", "That is wrong.")}, "addressed new"},
		"both seen at once":           {"", on{says("bot", leak), fixed, asleep, resolves("bot"), says("ann", "That is wrong."), awake}, "addressed new"},
		"said, and resolved herself":  {"", on{says("ann", leak), fixed, asleep, says("ann", "I see why."), resolves("ann"), awake}, "addressed ignored"},
		"resolved before we came":     {"", on{asleep, says("ann", leak), says("ben", "And the socket."), resolves("me"), awake}, "ignored ignored"},
		"thanks after we resolved":    {"", on{says("bot", leak), fixed, weResolve, says("ann", "Thanks!")}, "addressed ignored"},
		"a stranger objects":          {"", on{says("bot", leak), fixed, weResolve, says("stranger", "That is wrong.")}, "addressed held"},
		"a lost fix":                  {"", on{says("bot", leak), fixed, weResolve, fixIsLost}, "held"},

		"the bot finds the fix wrong":    {"", on{says("bot", leak), fixed, weResolve, says("bot", "However, one return is left.")}, "addressed new"},
		"a duplicate after our fix":      {"", on{says("bot", leak), fixed, weResolve, reviews("bot", duplicate)}, "addressed new"},
		"a duplicate of an open one":     {"", on{says("bot", leak), reviews("bot", duplicate)}, "new ignored"},
		"a duplicate before our fix":     {"", on{says("bot", leak), reviews("bot", duplicate), fixed}, "addressed ignored"},
		"a duplicate of a refused one":   {"", on{says("bot", leak), declined, reviews("bot", duplicate)}, "declined ignored"},
		"the bot confirms":               {"", on{says("bot", leak), fixed, says("bot", confirmed)}, "addressed ignored"},
		"the bot withdraws":              {"", on{says("bot", leak), says("bot", withdrawn)}, "ignored ignored"},
		"it cannot withdraw for Ann":     {"", on{says("ann", leak), says("bot", withdrawn)}, "new ignored"},
		"never mind":                     {"", on{says("ann", leak), says("ann", "Oh, never mind. I misread it.")}, "ignored ignored"},
		"never mind, and a request":      {"", on{says("ann", leak), says("ann", "Never mind. Use a map here.")}, "new new"},
		"only her last comment":          {"", on{says("ann", leak), says("ann", "And the socket."), says("ann", "Ignore my last comment.")}, "new ignored ignored"},
		"a stranger talks the bot round": {"", on{says("bot", leak), asleep, says("bot", withdrawn), promptedBy("stranger"), awake}, "new ignored"},
		"a stranger cannot withdraw":     {"", on{says("ann", leak), says("stranger", "Never mind.")}, "new ignored"},

		"a go-ahead":                  {"", on{says("ann", "Is it safe?"), offered, says("ann", "Sounds good, thanks!")}, "answered new"},
		"thanks are no go-ahead":      {"", on{says("ann", "Is it safe?"), offered, says("ann", "Thanks!")}, "answered ignored"},
		"nothing was offered":         {"", on{says("ann", "Is it safe?"), answered, says("ann", "Sounds good")}, "answered ignored"},
		"a stranger's go-ahead":       {"", on{says("ann", "Is it safe?"), offered, says("stranger", "Sounds good")}, "answered held"},
		"a second go-ahead":           {"", on{says("ann", "Is it safe?"), offered, says("ann", "OK"), says("ben", "+1")}, "answered new ignored"},
		"the user answers the agent":  {"", on{says("ann", "Sort these."), asked, says("me", "The second.")}, "new new"},
		"with a mere ok":              {context, on{says("ann", "Sort these."), asked, says("me", "ok")}, "new new"},
		"thanks are no answer":        {"", on{says("ann", "Sort these."), asked, says("me", "Thanks!")}, "held ignored"},
		"an answer that was acted on": {"", on{says("ann", "Sort these."), asked, says("me", "The second."), lastWasFixed}, "held addressed"},
		"only the user can":           {"", on{says("ann", "Sort these."), asked, says("ben", "The second.")}, "held new"},
		"it asks again":               {"", on{says("ann", "Sort these."), asked, says("me", "The second."), asked}, "held held"},

		"a box is ticked":   {"", on{reviews("ann", "- [ ] close\n- [ ] test"), fixed, editsFirst("- [x] close\n- [ ] test")}, "addressed"},
		"a box is added":    {"", on{reviews("ann", "- [ ] close"), fixed, editsFirst("- [x] close\n- [ ] test")}, "new"},
		"an edit is undone": {"", on{says("ann", leak), fixed, editsFirst("Close both."), editsFirst(leak)}, "addressed"},
		"undone mid-run":    {"", on{says("ann", leak), sent, editsFirst("Close both."), editsFirst(leak)}, "queued"},

		"a dismissed review":          {"", on{reviews("ann", "Use a table."), dismissesFirst}, "ignored"},
		"one of its comments":         {"", on{says("ann", leak), dismissesFirst}, "held"},
		"a go-ahead in it":            {"", on{says("ann", "Is it safe?"), offered, says("ann", "Sounds good"), dismissesLast}, "answered held"},
		"what a filter ignores in it": {"filters: [{name: all, when: 'true', action: ignore}]", on{says("ann", leak), dismissesFirst}, "ignored"},
		"the user's own fix":          {"", on{says("ann", leak), namesOwnFix}, "ignored ignored"},
		"which is then disputed":      {"", on{says("ann", leak), namesOwnFix, says("ann", "One return is left.")}, "ignored ignored new"},
		"a repeat":                    {"", on{says("bot", leak), declined, newThread(10), says("bot", leak)}, "declined ignored"},
		"which a push then moves":     {"", on{says("bot", leak), declined, newThread(10), says("bot", leak), movesLast}, "declined ignored"},
		"an old go-ahead":             {"", on{says("ann", "Is it safe?"), offered, says("ann", "Sounds good"), lastHadNoStance}, "answered ignored"},
		"the same on the next line":   {"", on{says("bot", leak), declined, newThread(11), says("bot", leak)}, "declined new"},

		"another operator's reply": {"", on{says("ann", leak), answered, says("ben", theirReply)}, "answered ignored"},
		"an own note is work":      {"", on{says("me", "This is the hot path.")}, "new"},
		"or context":               {context, on{says("me", "This is the hot path."), says("ann", "Measure it.")}, "ignored new"},
		"but not after our fix":    {context, on{says("bot", leak), fixed, says("me", "Use defer.")}, "addressed new"},
	} {
		t.Run(name, func(t *testing.T) {
			if s := play(t, c.settings, c.events); s.statuses() != c.want {
				t.Errorf("got %s, want %s; the last reason is %q", s.statuses(), c.want, s.state.Items[len(s.state.Items)-1].Reason)
			}
		})
	}
}

func TestWhileTheAgentWorks(t *testing.T) {
	const pushed, withdrawnWork, edited, waits = "pushed", "withdrawn", "edited", "waits"
	for name, c := range map[string]struct {
		events on
		want   string
	}{
		"nothing":                              {nil, pushed},
		"deleted":                              {on{deletesFirst}, withdrawnWork},
		"withdrawn":                            {on{says("ann", "nvm")}, withdrawnWork},
		"resolved":                             {on{resolves("ann")}, withdrawnWork},
		"dismissed":                            {on{dismissesFirst}, withdrawnWork},
		"edited into a withdrawal":             {on{editsFirst("Never mind.")}, withdrawnWork},
		"fixed by the user":                    {on{namesOwnFix}, withdrawnWork},
		"answered by another machine":          {on{says("me", theirReply)}, withdrawnWork},
		"edited":                               {on{editsFirst("Close both.")}, edited},
		"only its spacing is edited":           {on{editsFirst("Close  the\nfile.")}, pushed},
		"the user answers":                     {on{says("me", "This is on purpose.")}, waits},
		"the user says thanks":                 {on{says("me", "Good catch, thanks!")}, pushed},
		"the user writes elsewhere":            {on{newThread(90), says("me", "The hot path."), remarks("me", "Ben, have a look.")}, pushed},
		"the user says stop elsewhere":         {on{remarks("me", "Please stop.")}, waits},
		"a colleague objects":                  {on{says("ben", "Don't change this, it is on purpose.")}, waits},
		"a colleague asks for more":            {on{says("ben", "And the socket.")}, pushed},
		"or talks of code":                     {on{says("ben", "Also stop the ticker, after wg.Wait().")}, pushed},
		"or of our work":                       {on{says("ben", "Stop the agent.")}, waits},
		"the user says stop in a review":       {on{reviews("me", "Please stop.")}, waits},
		"a stranger drowns it out":             {append(on{remarks("me", "Please stop.")}, slices.Repeat(on{remarks("stranger", "Bump.")}, 25)...), waits},
		"the user says stop, as may the agent": {on{hasGitHub, says("me", "Please stop.")}, waits},
		"the agent reports under that name":    {on{hasGitHub, says("me", "It is closed now."), remarks("me", "All done.")}, pushed},
		"a colleague stops such an agent":      {on{hasGitHub, remarks("ben", "Please stop.")}, waits},
		"an objection outlasts an edit":        {on{remarks("ben", "Please stop."), editsFirst("Close both."), ends(feedback.Revised), sent}, waits},
		"but not a dispatch that was made":     {on{remarks("ben", "Please stop."), ends(feedback.Discarded), says("ann", "And the socket."), sent}, pushed},
		"the user said stop before it":         {on{ends(feedback.Discarded), says("ann", "And the socket."), remarks("me", "Please stop."), sent}, waits},
		"and then go ahead":                    {on{ends(feedback.Discarded), says("ann", "And the socket."), remarks("me", "Please stop."), remarks("me", "Go ahead."), sent}, pushed},
		"or an agent did in their name":        {on{ends(feedback.Discarded), says("ann", "And the socket."), remarks("me", "Please stop."), sent, hasGitHub, remarks("me", "Go ahead.")}, waits},
		"a stranger objects":                   {on{says("stranger", "Stop."), remarks("stranger", "Stop.")}, pushed},
		"a colleague's operator replies":       {on{says("ben", "Wait.\n"+theirReply)}, pushed},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, context, append(on{says("ann", leak), sent}, c.events...))
			got := pushed
			switch m := s.review().Meanwhile(s.state.Unsettled()); {
			case len(m.Withdrawn) > 0:
				got = withdrawnWork
			case len(m.Edited) > 0:
				got = edited
			case len(m.Holds) > 0:
				got = waits
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestWhatStandsInTheWayOfMerging(t *testing.T) {
	const stop = "Do not merge yet."
	for name, c := range map[string]struct {
		events                 on
		objections, unanswered int
	}{
		"a declined critical finding":  {on{says("bot", critical), declined}, 1, 0},
		"which is resolved":            {on{says("bot", critical), declined, resolves("me")}, 0, 0},
		"which the bot withdraws":      {on{says("bot", critical), declined, says("bot", withdrawn)}, 0, 0},
		"which the user ignores":       {on{says("bot", critical), declined, userIgnoresFirst}, 0, 0},
		"a declined minor one":         {on{says("bot", leak), declined}, 0, 0},
		"a word in the conversation":   {on{remarks("ann", stop)}, 1, 0},
		"which the user answers":       {on{remarks("ann", stop), remarks("me", "It is mended.")}, 0, 0},
		"or an agent in their name":    {on{says("ben", leak), remarks("ann", stop), sent, hasGitHub, remarks("me", "It is mended."), ends(feedback.Discarded)}, 1, 0},
		"the user, before an agent":    {on{says("ben", leak), remarks("ann", stop), remarks("me", "It is mended."), sent, hasGitHub}, 0, 0},
		"an agent's word asks nothing": {on{says("ben", leak), sent, hasGitHub, remarks("me", "It is mended.")}, 0, 0},
		"which another's thanks hides": {on{remarks("ann", stop), remarks("ben", "LGTM")}, 1, 0},
		"whose author then approves":   {on{remarks("ann", stop), approves("ann")}, 0, 0},
		"who had approved before":      {on{approves("ann"), remarks("ann", stop)}, 1, 0},
		"a stranger's, or a command":   {on{remarks("stranger", stop), remarks("ann", "/retest")}, 0, 0},
		"resolved without an answer":   {on{says("ann", leak), firstBlocks, resolves("me")}, 0, 1},
		"resolved with one":            {on{says("ann", leak), firstBlocks, says("me", "On purpose."), resolves("me")}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			review := play(t, "", c.events).review()
			if objections, unanswered := review.Objections(), review.ResolvedUnanswered(); len(objections) != c.objections || len(unanswered) != c.unanswered {
				t.Errorf("got %q and %d unanswered", objections, len(unanswered))
			}
		})
	}
}

func TestWhatComesAlongWithALaterFinding(t *testing.T) {
	later := says("bot", "The handle is never released.")
	for name, c := range map[string]struct {
		events on
		want   int
	}{
		"what the agent declined": {on{says("bot", leak), declined, newThread(12), later}, 1},
		"what the user refused":   {on{says("bot", leak), says("me", "On purpose."), resolves("me"), newThread(10), later}, 1},
		"what the user ignored":   {on{says("bot", leak), userIgnoresFirst, newThread(10), later}, 1},
		"not from far away":       {on{says("bot", leak), declined, newThread(40), later}, 0},
		"not what was fixed":      {on{says("bot", leak), fixed, newThread(10), later}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, "", c.events)
			if got := s.review().Precedents(s.state.Items[len(s.state.Items)-1]); len(got) != c.want {
				t.Errorf("got %d precedents", len(got))
			}
		})
	}
}
