// Package loop tells the stories of the operator's loop: assist, auto, the policy and the classifier.
package loop

import (
	"testing"

	"github.com/reviewloop/reviewloop/fixtures/world"
)

func TestMain(m *testing.M) { world.Main(m) }
