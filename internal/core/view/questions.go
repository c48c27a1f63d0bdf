package view

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/questions"
)

// readQuestions returns the questions that wait at the operator, which are in no store, or else the problem.
func readQuestions(ctx context.Context, c *core.Core) ([]questions.Question, []problem) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // The operator may be suspended.
	defer cancel()
	waiting, err := questions.Client{Home: c.Home}.List(ctx)
	if err != nil && !errors.Is(err, questions.ErrNoOperator) {
		return []questions.Question{}, []problem{{message: "the operator did not say which questions wait, and may be suspended: " + err.Error()}}
	}
	return append([]questions.Question{}, waiting...), nil
}

// splitQuestions parts the questions of a run from the others.
func splitQuestions(all []questions.Question, run string) (own, others []questions.Question) {
	for _, question := range all {
		if strings.EqualFold(question.Run, run) {
			own = append(own, question)
		} else {
			others = append(others, question)
		}
	}
	return own, others
}
