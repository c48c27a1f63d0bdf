// Package intents names what can happen to a run, and asks a language model
// which of those things a review comment calls for. The model only chooses
// from an allowlist; it has no tools and decides nothing.
package intents

import (
	"fmt"
	"slices"
	"strings"
)

// Intent is what should happen to a run. The set is closed.
type Intent string

// The intents.
const (
	// Noop asks for nothing.
	Noop Intent = "noop"
	// ReviewFeedbackReady means that feedback can go to the agent.
	ReviewFeedbackReady Intent = "review_feedback_ready"
	// EscalateGuidance means that a person must judge feedback.
	EscalateGuidance Intent = "escalate_guidance"
	// EscalateBlocked means that something is broken or used up.
	EscalateBlocked Intent = "escalate_blocked"
	// CIFailed means that a check of the pull request failed.
	CIFailed Intent = "ci_failed"
	// MergeConflict means that the pull request conflicts with its base.
	MergeConflict Intent = "merge_conflict"
	// ReadyToMerge means that nothing is left to do but merge.
	ReadyToMerge Intent = "ready_to_merge"
)

// All lists every intent.
func All() []Intent {
	return []Intent{Noop, ReviewFeedbackReady, EscalateGuidance, EscalateBlocked, CIFailed, MergeConflict, ReadyToMerge}
}

// Labels lists the intents that can describe a single comment. The others
// describe a whole run, so a classifier never answers with them.
func Labels() []Intent {
	return []Intent{ReviewFeedbackReady, Noop, EscalateGuidance}
}

// Parse reads an intent's name in any letter case.
func Parse(name string) (Intent, error) {
	intent := Intent(strings.ToLower(strings.TrimSpace(name)))
	if !slices.Contains(All(), intent) {
		return "", fmt.Errorf("unknown intent %q: use one of %s", name, strings.Join(names(All()), ", "))
	}
	return intent, nil
}

func names(intents []Intent) []string {
	out := make([]string, len(intents))
	for i, intent := range intents {
		out[i] = string(intent)
	}
	return out
}
