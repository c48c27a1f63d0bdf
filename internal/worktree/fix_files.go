package worktree

import (
	"cmp"
	"maps"
	"slices"
)

const (
	emptyBlobSHA1   = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"
	emptyBlobSHA256 = "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813"
	// A ticket document that grows by more than this is not of our writing.
	maxTicketBytes = 1 << 20
)

// ChangedFile is what a fix does to one file.
type ChangedFile struct {
	// From is the path that a renamed file had.
	Path, From string
	// Added and Deleted count lines, and Bytes what the added ones hold, over all the commits. A binary file has only Bytes.
	Added, Deleted, Bytes int
	// Removed is also set for a file that had content and is left empty.
	Binary, New, Removed bool
	// Undone marks a file that ends as it began. What it held in between is still pushed, and is counted in Bytes.
	Undone bool
}

// pathHistory follows one path through the commits.
type pathHistory struct {
	ChangedFile
	first, last entry
}

type pathHistories map[string]*pathHistory

func (h pathHistories) change(path string, before, after entry) *pathHistory {
	if h[path] == nil {
		h[path] = &pathHistory{ChangedFile: ChangedFile{Path: path}, first: before}
	}
	h[path].last = after
	return h[path]
}

func (h pathHistories) rename(from, to string, before, after entry) *pathHistory {
	source, target := h.change(from, before, entry{Mode: modeAbsent}), h.change(to, entry{Mode: modeAbsent}, after)
	target.From, source.From = cmp.Or(source.From, from), ""
	return target
}

// net returns what is left of all the changes.
func (h pathHistories) net() []ChangedFile {
	maps.DeleteFunc(h, func(path string, p *pathHistory) bool {
		return isFeedback(path) && !private(path) && !p.Binary && p.Bytes <= maxTicketBytes
	})
	paths := slices.Sorted(maps.Keys(h))
	for _, path := range paths {
		if p := h[path]; p != nil && p.From != "" {
			h.joinRename(p)
		}
	}
	var files []ChangedFile
	for _, path := range paths {
		if p := h[path]; p != nil {
			if file := p.outcome(); !file.Undone || file.Bytes > 0 {
				files = append(files, file)
			}
		}
	}
	return files
}

// joinRename makes one file of both names, if the old one is gone in the end and the new one is new.
func (h pathHistories) joinRename(p *pathHistory) {
	source := h[p.From]
	if source == nil || source.first.absent() || !source.last.absent() || !p.first.absent() || p.last.absent() {
		p.From = ""
		return
	}
	p.first, p.Binary = source.first, p.Binary || source.Binary
	p.Added, p.Deleted, p.Bytes = p.Added+source.Added, p.Deleted+source.Deleted, p.Bytes+source.Bytes
	delete(h, p.From)
}

func (p *pathHistory) outcome() ChangedFile {
	hasContent := func(e entry) bool { return !e.absent() && e.ID != emptyBlobSHA1 && e.ID != emptyBlobSHA256 }
	file := p.ChangedFile
	file.Undone = p.From == "" && (p.first == p.last || p.first.absent() && p.last.absent())
	file.New = p.first.absent() && !p.last.absent()
	file.Removed = !p.first.absent() && p.last.absent() || hasContent(p.first) && !hasContent(p.last)
	if file.Binary || file.Undone {
		file.Added, file.Deleted = 0, 0
	}
	return file
}
