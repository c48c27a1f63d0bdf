package worktree

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// lfsObject is the content of a file for which a commit has only a pointer.
type lfsObject struct {
	id, commit string
	file       *pathHistory
}

func (p *patchReader) notePointer(line []byte) {
	if id, ok := bytes.CutPrefix(bytes.TrimSpace(line), []byte("oid sha256:")); ok && commitID.Match(id) {
		p.pointers = append(p.pointers, lfsObject{string(id), p.commit, p.file})
	}
}

// readLFS reads the objects that a push would upload. One that is not on this machine cannot leave it.
func (r *repository) readLFS(ctx context.Context, p *patchReader) error {
	storage, err := r.git.line(ctx, "config", "--default=lfs", "--get", "lfs.storage")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(r.common, storage)
	}
	for _, object := range p.pointers {
		path := filepath.Join(storage, "objects", object.id[:2], object.id[2:4], object.id)
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		size, err := p.scanWhole(file, Leak{Commit: object.commit, Path: object.file.Path})
		object.file.Binary, object.file.Bytes = true, object.file.Bytes+size
		if err := errors.Join(err, file.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
