package findings

import "regexp"

// bot describes what one review bot posts. Its phrasings match labels: see words.
type bot struct {
	// footers matches the lines of boilerplate that may end a paragraph, and filler whole blocks of it.
	footers, filler phrasing
	// folds matches the summaries of the <details> that are boilerplate.
	folds phrasing
	// quota and status match blocks that tell of the bot and not of the code.
	quota, status phrasing
	// clean matches a paragraph that finds nothing wrong. It is kept if it has a reservation.
	clean phrasing
	// retraction matches a last line with which the bot takes an inline finding back.
	retraction phrasing

	// sections, overviews, verdicts and groups match headings, summaries and hidden markers. A section lists findings,
	// an overview describes the change, a verdict counts only where nothing else does, and a group holds any of these.
	sections, overviews, verdicts, groups phrasing
	// threads matches the title of a list of links to inline comments.
	threads phrasing
	// panels matches the names of hidden start and end markers that enclose status in a conversation comment.
	panels phrasing

	// summary matches the raw text of a conversation comment that is really a review, and report that of a finished task.
	summary, report *regexp.Regexp
}

// bots holds the known bots by login.
var bots = map[string]*bot{
	"coderabbitai": codeRabbit, "copilot-pull-request-reviewer": copilot, "copilot": copilot, "cursor": bugbot,
	"gemini-code-assist": gemini, "chatgpt-codex-connector": codex, greptileLogin: greptile,
	"cubic-dev-ai": cubic, "devin-ai-integration": devin, "macroscopeapp": macroscope,
}

// What all of them have in common.
var (
	agentPrompt = phrases(`prompts? (?:for(?: \w+){0,5} agents?|to fix)(?: \w+){0,5}`, `(?:\w+ ){0,10}ai prompt for your agent`)
	reaction    = phrases(`(?:useful|was this (?:\w+ )?(?:helpful|useful))(?: \w+){0,4} react(?:ing)? with(?: \w+){0,5}`)
	survey      = phrases(`(?:\w+ ){0,10}(?:give|share|take|tell|help)(?: \w+){0,12} survey(?: \w+){0,15}`)
	// boilerplateRegion matches the names of hidden start and end markers.
	boilerplateRegion = phrases(`(?:\w+ )*(?:prompt|badge|footnote|footer|walkthrough|tips|checkbox|review summary)`)
)

var codeRabbit = &bot{
	footers: phrases(
		`(?:addressed|resolved) in commits? [0-9a-f]{7,40}(?: to [0-9a-f]{7,40})?`,
		`confirmed as addressed by(?: \w+){1,4}`, `review thread resolved`,
		`sources?(?: coding guidelines| path instructions| learnings| linters sast tools| mcp tools| pipeline failures)+`,
		`actionable comments posted \d+`, `you are interacting with an ai system`,
	),
	filler: phrases(
		`(?:caution|warning|note)`, `(?:fix|autofix)(?: \w+){0,3} coderabbit comments on this pr`,
		`(?:caution )?some comments are outside the diff and can t be posted inline due to \w+ limitations`,
		`(?:caution )?inline review comments failed to post this is likely due to(?: \w+){1,50}`,
		`(?:note )?due to the large number of review comments(?: \w+){1,8} prioritized as inline comments`,
		`(?:note )?quiet mode is enabled(?: \w+){0,25}`, `no actionable comments were generated(?: in the recent review)?`,
	),
	folds: phrases(
		`fix all issues with ai agents`, `analysis chain|supported by static analysis|learnings (?:added|used)(?: \d+)?|autofix(?: beta)?`,
		`(?:recent )?review (?:details|info)|(?:additional|lgtm) comments(?: not posted)? \d+`,
		`files (?:selected|ignored|skipped|with no)(?: \w+){1,12} \d+|run configuration|commits`, `walkthrough|tips|share|finishing touches`,
	),
	quota: phrases(`(?:warning )?(?:rate limit exceeded|review limit reached)`, `warning (?:rate limit exceeded|review limit reached) .*`, `(?:review )?rate limit(?:ed| exceeded)`),
	status: phrases(
		`(?:important|note) (?:review skipped|reviews paused|draft pr not reviewed|currently processing new changes)(?: .*)?`,
		`caution review failed(?: .*)?`, `actions? (?:performed|not completed)`,
		`tip for best results initiate chat on the files or code changes`,
	),
	sections: phrases(`(?:\w+ ){1,4}comments \d+`, `comments failed to post \d+`),
	panels:   phrases(`.+`),
}

var copilot = &bot{
	footers: phrases(
		`copilot reviewed \d+ out of \d+ changed files in this pull request and generated (?:\d+|no)(?: new)? comments?`,
		`copilot uses ai check for mistakes`, `review (?:effort|tier)(?: level)? \w+`,
		`findings(?: none|(?: \d+| critical| high| medium| moderate| low)+)`, `(?:\d+|no) open (?:findings?|issues?)`,
	),
	filler: phrases(
		`(?:previously missed \d+ )?in code that has(?:n t| not) changed since (?:the )?last review`,
		`files reviewed \d+ \d+ changed files|comments generated \d+(?: new)?|review (?:effort|tier)(?: level)? \w+`,
		`get a fresh assessment by requesting another copilot review`, `once you ve addressed the issues copilot identified(?: \w+){0,10}`,
	),
	folds: phrases(`show a summary per file|file summaries|files not reviewed \d+|what changed in this pr`,
		`(?:\d+ )?(?:\w+ )?resolved since last review(?: \d+)?`),
	quota: phrases(`copilot was unable to review this pull request because(?: \w+){1,12} quota limit`),
	status: phrases(`copilot wasn t able to review(?: \w+){1,30}`, `(?:note )?copilot was unable to run(?: \w+){1,30}`,
		`copilot encountered an error and was unable to review this pull request(?: \w+){0,15}`),
	sections: phrases(
		`(?:suppressed comments?|comments? suppressed due to low confidence|low confidence comments|previously missed)(?: \d+)?`,
		`\d+ previously missed \w+`,
	),
	overviews: phrases(`pull request overview|copilot review overview|reviewed changes|(?:key )?changes`, `approval recommended|approved|looks good`),
	verdicts:  phrases(`changes recommended|needs a closer look|not ready to approve|human review recommended`),
	groups:    phrases(`review details`),
	threads:   phrases(`open \d+|(?:\d+ )?open (?:findings?|issues?)(?: \d+)?`),
}

var bugbot = &bot{
	footers: phrases(
		`(?:reviewed|written) by cursor bugbot for commit [0-9a-f]+(?: this will update automatically on new commits)?(?: configure here)?`,
		`fix in cursor(?: fix in web)?`,
		`(?:cursor )?bugbot (?:has )?reviewed your changes(?: using \w+ effort)? and found (?:\d+|no)(?: potential| new)? (?:issues?|bugs?)`,
		`there are \d+ total unresolved issues including \d+ from previous reviews?`,
		`bugbot autofix is (?:off|on)(?: \w+){0,25}`,
		`comment (?:cursor review or )?bugbot run to trigger another review on this pr`,
	),
	quota:  phrases(`bugbot (?:couldn t run )?(?:usage limit reached|free trial)(?: \w+){0,30}`, `you have (?:used|reached|run out of)(?: \w+){0,6} bugbot(?: \w+){0,30}`),
	status: phrases(`bugbot is (?:not enabled|disabled|paused)(?: \w+){0,30}`, `enable bugbot in the cursor dashboard(?: \w+){0,12}`),
}

var gemini = &bot{
	filler: phrases(`1 review the(?: \w+){0,8} (?:terms|privacy notices)(?: \w+)*`),
	folds:  phrases(`using gemini code assist|changelog|activity|highlights`),
	quota:  phrases(`(?:warning )?you have reached your daily quota limit(?: please wait(?: \w+){0,20})?`),
	status: phrases(
		`(?:important|caution|warning|note) the consumer version of gemini code assist(?: \w+){0,8} sunset(?: \w+){0,80}`,
		`(?:warning|note) gemini (?:encountered an error|is unable to)(?: \w+){0,40}`,
	),
	overviews: phrases(`summary of changes|highlights|changelog`),
	verdicts:  phrases(`code review`),
}

var codex = &bot{
	footers: phrases(`here are some automated review suggestions for this pull request`, `reviewed commit [0-9a-f]{7,40}`),
	filler:  phrases(`codex (?:security )?review`),
	folds:   phrases(`about codex(?: \w+){0,3} in github`),
	quota: phrases(
		`you have reached your codex usage limits(?: \w+){0,50}`, `codex usage limits have been reached(?: \w+){0,50}`,
	),
	status:    phrases(`to use codex here(?: \w+){1,15}`, `codex review something went wrong(?: \w+){0,15}`),
	clean:     phrases(`codex review didn t find any major issues(?: \w+){0,8}`, `(?:security review completed )?no security issues were found(?: \w+){0,8}`),
	overviews: phrases(`codex (?:pull request )?review summary`),
	summary:   regexp.MustCompile(`(?m)^#+ .{0,3}Codex Review\s*$`),
	report:    regexp.MustCompile(`(?s)^(?:#+ |\*\*)Summary\b.*\[View task →\]\(\S+\)$`),
}

const greptileLogin = "greptile-apps"

var greptile = &bot{
	footers: phrases(
		`(?:reviews \d+ )?last reviewed commit(?: [^ ]+){0,30}`, `\d+ files? reviewed (?:\d+|no) comments?(?: edit code review agent settings greptile)?`,
		`edit code review agent settings greptile`, `greptile also left \d+ inline comments? on this pr`,
		`\d \d (?:reply to|you can|greptile learns)(?: \w+){0,25}`,
		`note if this suggestion doesn t match your team s coding style(?: \w+){0,20}`,
	),
	filler: phrases(`these findings(?: \w+){0,12} posted inline(?: \w+){0,20}`, `no findings(?: \w+){0,5} remain`,
		`trex`, `tested \d+ flows? found no issues`),
	folds: phrases(`fix with agent prompt|context used(?: \d+)?`),
	quota: phrases(
		`(?:\w+ ){1,4}(?:has|have) reached (?:the|its|your)(?: \w+){0,4} limit for trial accounts(?: \w+){0,20}`,
		`your (?:free )?trial has ended(?: \w+){0,30}`,
	),
	status: phrases(`too many files changed for review(?: \w+){0,15}`, `skipped this pr(?: \w+){0,20}`,
		`trex is testing this pull request`, `no flows tested(?: and faced \d+ obstacles?)?`),
	sections: phrases(`(?:comments outside diff|additional comments)(?: \d+)?`),
	overviews: phrases(
		`greptile (?:summary|overview)|summary|confidence score \d+ \d+|important files changed|file analysis|(?:key )?changes`,
		`(?:(?:sequence|class|state|entity relationship) )?diagram|flowchart`,
	),
	threads: phrases(`findings`),
	summary: regexp.MustCompile(`(?im)(?:>|^#+ |^\*\*)(?:greptile (?:summary|overview)|confidence score|comments outside diff)|<!-- greptile_`),
}

var cubic = &bot{
	footers: phrases(`(?:\d+|no) issues? found(?: across \d+ files?)?(?: changes from recent commits)?`, `\w*review completed in(?: \d+[hms])+`,
		`reply (?:with|to cubic)(?: \w+){0,20}`, `re trigger cubic`),
	filler: phrases(`all reported issues were addressed(?: \w+){0,8}`, `confidence score \d+ \d+`),
	folds:  phrases(`architecture diagram`),
}

var devin = &bot{
	footers:   phrases(`devin review found \d+(?: new)? potential issues?`, `view(?: \w+){1,6} additional \w+ in devin review`),
	overviews: phrases(`devin review no issues found`),
}

var macroscope = &bot{
	retraction: phrases(`(?:resolved in|no longer relevant as of) [0-9a-f]{7,40}`),
	overviews:  phrases(`approvability`),
}
