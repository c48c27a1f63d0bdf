// Package reading tells the stories of reading GitHub: what is watched, what becomes an item, and how blindness is reported.
package reading

import (
	"testing"

	"github.com/reviewloop/reviewloop/test/world"
)

func TestMain(m *testing.M) { world.Main(m) }
