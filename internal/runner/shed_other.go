//go:build !linux

package runner

func shedPages() {}
