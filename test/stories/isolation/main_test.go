// Package isolation tells the stories of what a job can reach, and what it cannot.
package isolation

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }
