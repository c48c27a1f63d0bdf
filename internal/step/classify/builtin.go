package classify

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/reviewloop/reviewloop/intents"
	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/internal/safetext"
	"github.com/reviewloop/reviewloop/internal/step/classify/linear"
	"github.com/reviewloop/reviewloop/policy"
)

// labelBuiltIn labels all that wait. Each is read by itself, so none can steer another's label.
func (r *Round) labelBuiltIn(llm policy.LLM, items []intents.Item) (map[int64]feedback.Label, error) {
	weights, err := r.model.weightsIn(r.getenv)
	labels := make(map[int64]feedback.Label, len(items))
	for _, item := range items {
		if weights == nil {
			labels[item.ID] = feedback.Label{Failure: safetext.Line(err.Error(), maxReasonRunes)}
			continue
		}
		label := weights.Label(item)
		if !slices.Contains(llm.AllowedIntents, label.Intent) {
			label = intents.Label{Intent: intents.ReviewFeedbackReady, Confidence: 1, Reason: "allowed_intents leaves out " + string(label.Intent)}
		}
		labels[item.ID] = stored(label)
	}
	return labels, err
}

// weightsIn reads the home's weights again when their file has changed. If it is damaged, those that were read before come with the error.
func (m *Model) weightsIn(getenv func(string) string) (*linear.Weights, error) {
	path := ""
	if folders, err := home.Locate(getenv); err == nil {
		path = folders.Weights()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	file, _ := os.Stat(path)
	if m.weights != nil && sameFile(file, m.weightsFile) {
		return m.weights, nil
	}
	weights, _, err := linear.Load(path)
	switch {
	case err == nil:
		m.weights, m.weightsFile = weights, file
	case m.weights != nil:
		err = fmt.Errorf("none by its new weights, so the earlier ones stay in force; %w", err)
	}
	return m.weights, err
}

func sameFile(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}
