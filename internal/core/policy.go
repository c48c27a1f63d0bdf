package core

import (
	"cmp"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/policy"
)

// WatchPolicy loads the given policy file, or else the home's if it has one.
func WatchPolicy(h home.Home, file string, _ home.Env) (*policy.Watcher, error) {
	watcher, err := policy.Watch(cmp.Or(file, h.Policy()), file != "")
	if err != nil {
		return nil, BadPolicy{err}
	}
	return watcher, nil
}
