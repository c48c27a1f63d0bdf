package view

import (
	"context"
	"errors"
	"time"

	"github.com/reviewloop/reviewloop/internal/core"
	"github.com/reviewloop/reviewloop/internal/questions"
)

// addQuestions adds the questions that wait at the operator, which are in no store.
func addQuestions(ctx context.Context, c *core.Core, status *Status) {
	status.Questions = []questions.Question{}
	if !status.OperatorRunning {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // The operator may be suspended.
	defer cancel()
	waiting, err := questions.Client{Home: c.Home}.List(ctx)
	if err != nil && !errors.Is(err, questions.ErrNoOperator) {
		status.Problems = append(status.Problems, "the operator did not say which questions wait, and may be suspended: "+err.Error())
	}
	status.Questions = append(status.Questions, waiting...)
}
