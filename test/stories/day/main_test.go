// Package day tells the stories of daily use: short commands, the morning's report, and what reviewers and the agent see.
package day

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }
