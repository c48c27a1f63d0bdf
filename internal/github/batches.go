package github

import (
	"context"
	"slices"
	"strings"
	"time"
)

// batchLimitLife is how long batches stay small. Trying a full one again may cost a timeout.
const batchLimitLife = time.Hour

// batchLimit is the size at which a query last succeeded after it was too heavy. The JSON names are a storage format.
type batchLimit struct {
	Size int       `json:"size"`
	At   time.Time `json:"at"`
}

// inBatches runs a nodes(ids:) query through ask. It halves a batch that is too heavy, and remembers
// the size that worked. A single node that is too heavy is asked for with shorter pages.
func inBatches[T any](ctx context.Context, c *Client, document string, ids []string, ask func(document string, ids []string) ([]Result[T], error)) ([]Result[T], error) {
	key, size := c.key("batch/"+digest(document)), len(ids)
	var limit batchLimit
	if _, err := c.config.Memory.Get(ctx, key, &limit); err != nil {
		return nil, err
	}
	if limit.Size > 0 && c.config.Now().Sub(limit.At).Abs() < batchLimitLife {
		size = limit.Size
	} else { // A further halving does not extend the limit's life, or stray timeouts would shrink batches for good.
		limit.At = c.config.Now()
	}
	var all []Result[T]
	for halved := false; ; {
		batch := ids[len(all):min(len(all)+size, len(ids))]
		results, err := ask(document, batch)
		if anyTooHeavy(results, err) && len(batch) > 1 {
			size, halved = (len(batch)+1)/2, true
			continue
		}
		if anyTooHeavy(results, err) && shorterPages(document) != document {
			results, err = ask(shorterPages(document), batch)
		}
		if err != nil {
			return nil, err
		}
		if all = append(all, results...); len(all) < len(ids) {
			continue
		}
		if halved && !anyTooHeavy(all, nil) {
			err = c.config.Memory.Put(ctx, key, batchLimit{Size: size, At: limit.At})
		}
		return all, err
	}
}

func anyTooHeavy[T any](results []Result[T], err error) bool {
	return TooHeavy(err) || slices.ContainsFunc(results, func(r Result[T]) bool { return TooHeavy(r.Err) })
}

// shorterPages asks for a fifth of the reviews, comments and threads at a time.
func shorterPages(document string) string {
	return strings.ReplaceAll(document, "(first: 50", "(first: 10")
}
