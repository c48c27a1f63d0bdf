package rules

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
)

// File is what a fix does to one file.
type File struct {
	// From is the path that a renamed file had.
	Path, From string
	// Added and Deleted count lines, and Bytes what the added lines hold. A binary file has only Bytes.
	Added, Deleted, Bytes int
	// Removed is also set for a file that had content and is left empty.
	Binary, New, Removed bool
}

// DiffOf sums up a fix that was made for a batch of items.
func DiffOf(files []File, batch []Item) Diff {
	d := Diff{Files: len(files)}
	for _, file := range files {
		d.Added, d.Deleted, d.Bytes = d.Added+file.Added, d.Deleted+file.Deleted, d.Bytes+file.Bytes
		names := []string{file.Path}
		if file.From != "" {
			names, d.Renames = append(names, file.From), append(d.Renames, Rename{From: file.From, To: file.Path})
		}
		d.Paths = append(d.Paths, names...)
		for _, name := range names { // An item on a file is no leave to move it among the workflows.
			if !slices.ContainsFunc(batch, func(item Item) bool { return item.Path == name }) {
				d.UnrelatedPaths = append(d.UnrelatedPaths, name)
			}
		}
		if file.Binary {
			d.Binary, d.BinaryPaths = true, append(d.BinaryPaths, file.Path)
		}
		if file.New {
			d.NewPaths = append(d.NewPaths, file.Path)
		}
		if file.Removed {
			d.RemovedPaths = append(d.RemovedPaths, file.Path)
		}
	}
	d.Size = fmt.Sprintf("%s, %s and %s", count(d.Files, "file"), count(d.Added+d.Deleted, "line"), humanize.Bytes(uint64(d.Bytes)))
	return d
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
