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
	ID       string `expr:"id" json:"id"`
	Repo     string `expr:"repo" json:"repo"`
	Ticket   string `expr:"ticket" json:"ticket"`
	TaskType string `expr:"task_type" json:"task_type"`
	// Complete is true while no dispatch is unsettled.
	Complete bool `expr:"complete" json:"complete"`
	// Rounds counts the dispatches in a row with no person's feedback in them.
	Rounds int `expr:"rounds" json:"rounds"`
	// Blocked says why automatic work cannot go on. It is empty if it can.
	Blocked         string `expr:"blocked" json:"blocked"`
	AwaitingPublish bool   `expr:"awaiting_publish" json:"awaiting_publish"`
}

// PR is the pull request of a run.
type PR struct {
	Number   int      `expr:"number" json:"number"`
	Title    string   `expr:"title" json:"title"`
	Author   string   `expr:"author" json:"author"`
	Draft    bool     `expr:"draft" json:"draft"`
	Labels   []string `expr:"labels" json:"labels"`
	Branch   string   `expr:"branch" json:"branch"`
	Base     string   `expr:"base" json:"base"`
	Fork     bool     `expr:"fork" json:"fork"`
	Approved bool     `expr:"approved" json:"approved"`
	// Checks is none, pending, passing or failing, and Mergeable is mergeable, conflicting or unknown.
	Checks        string   `expr:"checks" json:"checks"`
	FailingChecks []string `expr:"failing_checks" json:"failing_checks"`
	Mergeable     string   `expr:"mergeable" json:"mergeable"`
	// Green is true when the checks pass, or when none has appeared within two minutes.
	Green bool `expr:"green" json:"green"`
	// BotReviewing is true while a review bot's check is running on the head.
	BotReviewing    bool          `expr:"bot_reviewing" json:"bot_reviewing"`
	BotReviewingFor time.Duration `expr:"bot_reviewing_for" json:"bot_reviewing_for"`
}

// Feedback sums up the open items of a run.
type Feedback struct {
	// New counts review feedback only. Checks and Conflicts count the other new items.
	New       int `expr:"new" json:"new"`
	Held      int `expr:"held" json:"held"`
	Queued    int `expr:"queued" json:"queued"`
	Checks    int `expr:"checks" json:"checks"`
	Conflicts int `expr:"conflicts" json:"conflicts"`
	// AutoRepairs counts those of Checks and Conflicts whose mode is auto.
	AutoRepairs int `expr:"auto_repairs" json:"auto_repairs"`
	// More is true while max_items_per_sync keeps unseen items waiting.
	More bool `expr:"more" json:"more"`
	// Unlabelled counts the new items that still wait for the model, where its labels route them.
	Unlabelled int `expr:"unlabelled" json:"unlabelled"`
	// QuietFor is the time since the newest new item was written, and WaitedFor since the oldest.
	QuietFor  time.Duration `expr:"quiet_for" json:"quiet_for"`
	WaitedFor time.Duration `expr:"waited_for" json:"waited_for"`
	// Items holds the new items.
	Items []Item `expr:"items" json:"items"`
}

// Item is one piece of feedback.
type Item struct {
	Source   string `expr:"source" json:"source"`
	Author   string `expr:"author" json:"author"`
	Bot      bool   `expr:"bot" json:"bot"`
	ByMe     bool   `expr:"by_me" json:"by_me"`
	Path     string `expr:"path" json:"path"`
	Line     int    `expr:"line" json:"line"`
	Body     string `expr:"body" json:"body"`
	Severity string `expr:"severity" json:"severity"`
	Outdated bool   `expr:"outdated" json:"outdated"`
	// Intent and Confidence are the model's label. Intent is empty without one.
	Intent     string  `expr:"intent" json:"intent"`
	Confidence float64 `expr:"confidence" json:"confidence"`
}

// Policy holds the settings that apply to the run.
type Policy struct {
	Mode        string        `expr:"mode" json:"mode"`
	QuietPeriod time.Duration `expr:"quiet_period" json:"quiet_period"`
	BotWait     time.Duration `expr:"bot_wait" json:"bot_wait"`
}
