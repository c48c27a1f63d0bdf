package runner

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

const (
	// maxWholeBundle is the largest bundle that travels inside a response, and the largest that every release takes.
	maxWholeBundle = 1 << 20
	pieceSize      = 512 << 10
)

// Split takes out a bundle that is too large for the response, and returns it in pieces to be sent ahead.
func (r JobResponse) Split() (rest JobResponse, pieces [][]byte) {
	if r.Bundle == nil || len(r.Bundle.Data) <= maxWholeBundle && Fits(r) {
		return r, nil
	}
	bundle := *r.Bundle
	pieces = slices.Collect(slices.Chunk(bundle.Data, pieceSize))
	for _, piece := range pieces {
		r.Pieces = append(r.Pieces, digest(piece))
	}
	bundle.Data, r.Bundle = nil, &bundle
	return r, pieces
}

// Join undoes Split. It uses only the pieces that the response names, so a worker
// that has lost the job can add nothing. One that is missing leaves the bundle corrupt.
func (r *JobResponse) Join(received [][]byte) {
	if r.Bundle == nil {
		return
	}
	pieces := map[string][]byte{}
	for _, piece := range received {
		pieces[digest(piece)] = piece
	}
	for _, name := range r.Pieces {
		r.Bundle.Data = append(r.Bundle.Data, pieces[name]...)
	}
	r.Pieces = nil
}

func digest(piece []byte) string { return fmt.Sprintf("%x", sha256.Sum256(piece)) }
