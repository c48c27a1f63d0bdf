package rules

import "time"

// Facts is all that a rule knows about one run. The JSON names are a storage format.
type Facts struct {
	Run      Run      `expr:"run" json:"run"`
	PR       PR       `expr:"pr" json:"pr"`
	Feedback Feedback `expr:"feedback" json:"feedback"`
	Policy   Policy   `expr:"policy" json:"policy"`
}

// Run is the state of the work on one pull request.
type Run struct {
	// ID is the name of the run, such as acme/web#12.
	ID string `expr:"id" json:"id,omitzero"`
	// Repo is the repository, as owner/name.
	Repo string `expr:"repo" json:"repo,omitzero"`
	// Ticket is the ticket, or empty.
	Ticket string `expr:"ticket" json:"ticket,omitzero"`
	// TaskType is review for a review task, and otherwise empty.
	TaskType string `expr:"task_type" json:"task_type,omitzero"`
	// Complete is true while no dispatch is unsettled.
	Complete bool `expr:"complete" json:"complete,omitzero"`
	// Rounds counts the dispatches in a row with no person's feedback in them.
	Rounds int `expr:"rounds" json:"rounds,omitzero"`
	// Blocked says why automatic work cannot go on. It is empty if it can.
	Blocked string `expr:"blocked" json:"blocked,omitzero"`
	// AwaitingPublish is true while the agent's work waits for your approval.
	AwaitingPublish bool `expr:"awaiting_publish" json:"awaiting_publish,omitzero"`
}

// PR is the pull request of a run.
type PR struct {
	// Number is the pull request's number.
	Number int `expr:"number" json:"number,omitzero"`
	// Title is its title.
	Title string `expr:"title" json:"title,omitzero"`
	// Author is its author's login.
	Author string `expr:"author" json:"author,omitzero"`
	// Draft is true for a draft.
	Draft bool `expr:"draft" json:"draft,omitzero"`
	// Labels holds the names of its labels.
	Labels []string `expr:"labels" json:"labels,omitzero"`
	// Branch is the branch with the changes.
	Branch string `expr:"branch" json:"branch,omitzero"`
	// Base is the branch that it would be merged into.
	Base string `expr:"base" json:"base,omitzero"`
	// Fork is true when the branch is in a fork.
	Fork bool `expr:"fork" json:"fork,omitzero"`
	// DefaultBranch is true when the branch with the changes is its repository's default branch.
	DefaultBranch bool `expr:"default_branch" json:"default_branch,omitzero"`
	// Approved is true when its reviews approve it.
	Approved bool `expr:"approved" json:"approved,omitzero"`
	// Checks is none, pending, passing or failing.
	Checks string `expr:"checks" json:"checks,omitzero"`
	// FailingChecks holds the names of the failing checks.
	FailingChecks []string `expr:"failing_checks" json:"failing_checks,omitzero"`
	// Mergeable is mergeable, conflicting or unknown.
	Mergeable string `expr:"mergeable" json:"mergeable,omitzero"`
	// Green is true when the checks pass, or when none has appeared within two minutes.
	Green bool `expr:"green" json:"green,omitzero"`
	// BotReviewing is true while a review bot's check is running on the head.
	BotReviewing bool `expr:"bot_reviewing" json:"bot_reviewing,omitzero"`
	// BotReviewingFor is how long that check has been running.
	BotReviewingFor time.Duration `expr:"bot_reviewing_for" json:"bot_reviewing_for,omitzero"`
}

// Feedback sums up the open items of a run.
type Feedback struct {
	// New counts the new items, apart from failed checks and conflicts.
	New int `expr:"new" json:"new,omitzero"`
	// Held counts the items that wait for a person.
	Held int `expr:"held" json:"held,omitzero"`
	// Queued counts the items that are with the agent.
	Queued int `expr:"queued" json:"queued,omitzero"`
	// Checks counts the new items that are failed checks.
	Checks int `expr:"checks" json:"checks,omitzero"`
	// Conflicts counts the new items that are conflicts.
	Conflicts int `expr:"conflicts" json:"conflicts,omitzero"`
	// AutoRepairs counts the failed checks and conflicts whose mode is auto.
	AutoRepairs int `expr:"auto_repairs" json:"auto_repairs,omitzero"`
	// Objections counts what speaks against merging although no item waits: serious findings that were declined, a word in the conversation that has had no answer, and a head whose fixes are yet to be checked.
	Objections int `expr:"objections" json:"objections,omitzero"`
	// More is true while max_items_per_sync keeps unseen items waiting.
	More bool `expr:"more" json:"more,omitzero"`
	// Unlabelled counts the new items that still wait for the model, where its labels route them.
	Unlabelled int `expr:"unlabelled" json:"unlabelled,omitzero"`
	// QuietFor is the time since the newest new item was written.
	QuietFor time.Duration `expr:"quiet_for" json:"quiet_for,omitzero"`
	// WaitedFor is the time since the oldest new item was written.
	WaitedFor time.Duration `expr:"waited_for" json:"waited_for,omitzero"`
	// Items holds the new items, apart from failed checks and conflicts.
	Items []Item `expr:"items" json:"items,omitzero"`
}

// Item is one piece of feedback.
type Item struct {
	// Source is inline, review, conversation, typed, check or conflict.
	Source string `expr:"source" json:"source,omitzero"`
	// Author is the author's login, without [bot].
	Author string `expr:"author" json:"author,omitzero"`
	// Bot is true when a bot wrote it.
	Bot bool `expr:"bot" json:"bot,omitzero"`
	// ByMe is true when you wrote it.
	ByMe bool `expr:"by_me" json:"by_me,omitzero"`
	// Path is its file, or empty for the whole pull request.
	Path string `expr:"path" json:"path,omitzero"`
	// Line is its line, or 0 for a whole file or pull request.
	Line int `expr:"line" json:"line,omitzero"`
	// Body is its text, without a bot's boilerplate.
	Body string `expr:"body" json:"body,omitzero"`
	// Severity is critical, major, minor, nit or empty.
	Severity string `expr:"severity" json:"severity,omitzero"`
	// Outdated is true when the lines that it is about have changed since.
	Outdated bool `expr:"outdated" json:"outdated,omitzero"`
	// Intent is the model's label, or empty without one.
	Intent string `expr:"intent" json:"intent,omitzero"`
	// Confidence is the model's confidence in its label, from 0 to 1.
	Confidence float64 `expr:"confidence" json:"confidence,omitzero"`
}

// Policy holds the settings that apply to the run.
type Policy struct {
	// Mode is assist or auto, as in force for the run, after auto_when.
	Mode string `expr:"mode" json:"mode,omitzero"`
	// QuietPeriod is the quiet_period in force for the repository.
	QuietPeriod time.Duration `expr:"quiet_period" json:"quiet_period,omitzero"`
	// BotWait is the bot_wait in force for the repository.
	BotWait time.Duration `expr:"bot_wait" json:"bot_wait,omitzero"`
}

// GuardFacts is all that a guard knows about one fix. The JSON names are a storage format.
type GuardFacts struct {
	Run      Run   `expr:"run" json:"run"`
	PR       PR    `expr:"pr" json:"pr"`
	Feedback Batch `expr:"feedback" json:"feedback"`
	Diff     Diff  `expr:"diff" json:"diff"`
}

// Batch is the feedback that a fix was made for.
type Batch struct {
	// Items holds the items that the agent was given, including failed checks and conflicts.
	Items []Item `expr:"items" json:"items,omitzero"`
}

// Diff sums up the agent's own changes.
type Diff struct {
	// Files counts the changed files.
	Files int `expr:"files" json:"files,omitzero"`
	// Paths holds their paths, with both names of a renamed file.
	Paths []string `expr:"paths" json:"paths,omitzero"`
	// Added counts the added lines.
	Added int `expr:"added" json:"added,omitzero"`
	// Deleted counts the deleted lines.
	Deleted int `expr:"deleted" json:"deleted,omitzero"`
	// Bytes counts the bytes of the added lines and of binary files.
	Bytes int `expr:"bytes" json:"bytes,omitzero"`
	// Size is the files, lines and bytes in words, for a reason.
	Size string `expr:"size" json:"size,omitzero"`
	// Binary is true when a binary file is changed.
	Binary bool `expr:"binary" json:"binary,omitzero"`
	// BinaryPaths holds the paths of the binary files.
	BinaryPaths []string `expr:"binary_paths" json:"binary_paths,omitzero"`
	// NewPaths holds the paths of the files that are created, apart from renames.
	NewPaths []string `expr:"new_paths" json:"new_paths,omitzero"`
	// RemovedPaths holds the paths of the files that are deleted or emptied, apart from renames.
	RemovedPaths []string `expr:"removed_paths" json:"removed_paths,omitzero"`
	// UnrelatedPaths holds the paths of the files that no item of the batch is on. Each name of a renamed file is judged by itself.
	UnrelatedPaths []string `expr:"unrelated_paths" json:"unrelated_paths,omitzero"`
	// Renames holds the renamed files, each with .from and .to.
	Renames []Rename `expr:"renames" json:"renames,omitzero"`
}

// Rename is the old and the new path of a file.
type Rename struct {
	From string `expr:"from" json:"from"`
	To   string `expr:"to" json:"to"`
}
