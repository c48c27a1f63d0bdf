package page

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/reviewloop/reviewloop/internal/core"
)

// readVerdict insists on a version, so that a verdict is on the text that was shown.
func readVerdict(r *http.Request) (seen []core.Seen, note string, err error) {
	in, err := read(r)
	if err != nil {
		return nil, "", err
	}
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil || in.Version < 1 {
		return nil, "", refuse(http.StatusBadRequest, `name the item by its id, and give as "version" that of the text that you read`)
	}
	return []core.Seen{{ID: id, Version: in.Version}}, strings.TrimSpace(in.Note), nil
}

func (p *page) approve(r *http.Request) (any, error) {
	seen, note, err := readVerdict(r)
	if err == nil {
		_, err = p.core.Approve(r.Context(), seen, note)
	}
	return done{Message: "Approved. It goes with the next dispatch."}, err
}

func (p *page) ignore(r *http.Request) (any, error) {
	seen, _, err := readVerdict(r)
	if err != nil {
		return nil, err
	}
	_, err = p.core.Ignore(r.Context(), seen)
	undo := &request{Path: fmt.Sprintf("/api/items/%d/restore", seen[0].ID), Body: map[string]any{"version": seen[0].Version}}
	return done{Message: "Ignored. No agent will see it.", Undo: undo}, err
}

func (p *page) restoreItem(r *http.Request) (any, error) {
	seen, _, err := readVerdict(r)
	if err != nil {
		return nil, err
	}
	items, err := p.core.RestoreItems(r.Context(), seen)
	if err != nil {
		return nil, err
	}
	return done{Message: fmt.Sprintf("Restored. It is %s again.", items[0].Status)}, nil
}
