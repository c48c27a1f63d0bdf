package rules

// File is what a fix does to one file.
type File struct {
	// From is the path that a renamed file had.
	Path, From string
	// Added and Deleted count lines, and Bytes what the added lines hold. A binary file has only Bytes.
	Added, Deleted, Bytes int
	// Removed is also set for a file that had content and is left empty.
	Binary, New, Removed bool
}
