package page_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-rod/rod/lib/proto"
)

// TestRetakeTheManualsPictures saves page.png and run.png of the demo in the folder REVIEWLOOP_SCREENSHOTS.
func TestRetakeTheManualsPictures(t *testing.T) {
	dir := os.Getenv("REVIEWLOOP_SCREENSHOTS")
	if dir == "" {
		t.Skip("set REVIEWLOOP_SCREENSHOTS to the folder that gets the pictures")
	}
	demo := serveDemo(t)
	w, tab := demo.World, open(demo.World, demo.link)
	tab.resize(1200, 600)
	w.Check(proto.EmulationSetScrollbarsHidden{Hidden: true}.Call(tab))
	save := func(name string) {
		picture, err := tab.Screenshot(true, nil)
		w.Check(err)
		w.Check(os.WriteFile(filepath.Join(dir, name), picture, 0o644))
	}
	for _, card := range []string{"Question", "Diff to publish", "Held by a guard", "Ready to merge"} {
		tab.see("#needs", card)
	}
	tab.see("#chart", "of 6")
	save("page.png")
	tab.visit(demo.root + "/runs/acme/shop/5")
	tab.see("#proposal", "Held by a guard")
	save("run.png")
}
