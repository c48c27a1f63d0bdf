package core

import (
	"cmp"

	"github.com/reviewloop/reviewloop/internal/home"
	"github.com/reviewloop/reviewloop/policy"
)

// WatchPolicy loads the given policy file, or else the home's if it has one, under the environment's overrides.
func WatchPolicy(h home.Home, file string, env home.Env) (*policy.Watcher, error) {
	watcher, err := policy.Watch(cmp.Or(file, h.Policy()), file != "", policy.WithEnvironment(env))
	if err != nil {
		return nil, BadPolicy{err}
	}
	return watcher, nil
}
