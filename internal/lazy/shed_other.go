//go:build !linux

package lazy

// ShedPages does nothing here.
func ShedPages() {}
