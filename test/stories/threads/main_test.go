// Package threads tells the stories of what people and bots do after a fix.
package threads

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }
