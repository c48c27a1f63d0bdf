package runner_test

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"

	"github.com/reviewloop/reviewloop/internal/runner"
	"github.com/reviewloop/reviewloop/internal/worktree"
)

func TestAResponseIsJoinedFromItsOwnPiecesAlone(t *testing.T) {
	response := func(size int) runner.JobResponse {
		data := make([]byte, size)
		rand.Read(data)
		return runner.JobResponse{Bundle: &worktree.Bundle{Data: data}}
	}
	if _, pieces := response(1 << 20).Split(); pieces != nil {
		t.Error("a bundle that every release takes whole was split")
	}
	whole := response(worktree.MaxBundle)
	rest, pieces := whole.Split()
	_, late := response(2 << 20).Split()
	if !runner.Fits(rest) {
		t.Error("the rest does not fit")
	}
	slices.Reverse(pieces)
	if rest.Join(slices.Concat(late, pieces, pieces[:1], late)); !bytes.Equal(rest.Bundle.Data, whole.Bundle.Data) {
		t.Error("the bundle has changed")
	}
}
