package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// Seen is an item as a person saw it. A Version of 0 stands for the one that was last listed as held, or else the stored one.
type Seen struct {
	ID      int64
	Version int
}

const listedKey = "listed"

// NoteListed remembers which text of each held item a person was shown, so that an edit cannot slip in before they approve it by its number.
func (c *Core) NoteListed(ctx context.Context, items []feedback.Listed) error {
	listed := map[int64]int{}
	if _, err := c.Store.Get(ctx, listedKey, &listed); err != nil {
		return err
	}
	before := maps.Clone(listed)
	for _, item := range items {
		if delete(listed, item.ID); item.Status == feedback.Held {
			listed[item.ID] = item.Version
		}
	}
	const newest = 1000
	for _, id := range slices.Sorted(maps.Keys(listed))[:max(len(listed)-newest, 0)] {
		delete(listed, id)
	}
	if maps.Equal(before, listed) {
		return nil
	}
	return c.Store.Put(ctx, listedKey, listed)
}

// Approve lets the items through to the next dispatch, with the note as the user's instruction.
func (c *Core) Approve(ctx context.Context, seen []Seen, note string) ([]feedback.Listed, error) {
	if err := checkTyped("the note", note); note != "" && err != nil {
		return nil, err
	}
	listed, seen := map[int64]int{}, slices.Clone(seen)
	if _, err := c.Store.Get(ctx, listedKey, &listed); err != nil {
		return nil, err
	}
	for i, one := range seen {
		seen[i].Version = cmp.Or(one.Version, listed[one.ID])
	}
	return c.judge(ctx, seen, func(state *feedback.State, item *feedback.Item) error { return state.Approve(item, note, c.Now()) })
}

// Ignore keeps the items from every dispatch.
func (c *Core) Ignore(ctx context.Context, seen []Seen) ([]feedback.Listed, error) {
	return c.judge(ctx, seen, func(state *feedback.State, item *feedback.Item) error { return state.Dismiss(item, c.Now()) })
}

// RestoreItems undoes Ignore: each item is again what it was.
func (c *Core) RestoreItems(ctx context.Context, seen []Seen) ([]feedback.Listed, error) {
	return c.judge(ctx, seen, func(state *feedback.State, item *feedback.Item) error { return state.RestoreItem(item, c.Now()) })
}

// judge gives a verdict on all of the items, or on none.
func (c *Core) judge(ctx context.Context, seen []Seen, verdict func(*feedback.State, *feedback.Item) error) (judged []feedback.Listed, err error) {
	var keys []int64
	for _, one := range seen {
		key, err := c.runOfItem(ctx, one.ID)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	err = c.Store.UpdateAll(ctx, keys, func(state *feedback.State) error {
		for _, one := range seen {
			item := state.Item(one.ID)
			if item == nil {
				continue
			}
			if one.Version != 0 && one.Version != item.Version {
				return feedback.Advice{
					Err:     fmt.Errorf("item %d was edited after you read it", item.ID),
					Command: "read it again with: reviewloop review list --full " + state.Run.ID(), Control: "read it again",
				}
			}
			if err := verdict(state, item); err != nil {
				return err
			}
			judged = append(judged, item.Listed(state.Run.ID()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return judged, c.Reconsider(ctx)
}
