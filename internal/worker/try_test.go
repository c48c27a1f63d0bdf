package worker

import (
	"errors"
	"strings"
	"testing"

	"github.com/reviewloop/reviewloop/internal/feedback"
	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

func TestWhatCannotBeSentBack(t *testing.T) {
	for _, c := range []struct {
		takesPieces   bool
		bundle, reply int
		reason        string
	}{
		{bundle: 1 << 20},
		{bundle: 1<<20 + 1, reason: "upgrade the operator"},
		{takesPieces: true, bundle: worktree.MaxBundle},
		{takesPieces: true, bundle: 1 << 20, reply: 1 << 20},
		{takesPieces: true, reply: 2 << 20, reason: "report is larger"},
	} {
		err := whyUnsendable(runner.JobRequest{TakesPieces: c.takesPieces}, runner.JobResponse{
			Bundle: &worktree.Bundle{Data: make([]byte, c.bundle)},
			Result: feedback.Result{Report: &feedback.Report{Items: []feedback.Claim{{Reply: strings.Repeat("x", c.reply)}}}},
		})
		if unfit, is := errors.AsType[*worktree.Unfit](err); is != (c.reason != "") || is && !strings.Contains(unfit.Reason, c.reason) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
