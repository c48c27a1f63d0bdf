package page_test

import (
	"time"

	"github.com/go-rod/rod/lib/proto"

	"github.com/reviewloop/reviewloop/test/world"
)

// A hand presses a point with real input events. They carry the time at which the press is
// meant to happen, so that a busy machine cannot turn a slip into a deliberate press.
type hand func(t tab, at proto.Point, when time.Time)

func stamp(when time.Time) proto.TimeSinceEpoch {
	time.Sleep(time.Until(when))
	return proto.TimeSinceEpoch(float64(when.UnixMicro()) / 1e6)
}

// A finger has a width, so the browser gives its tap to a button that is merely near.
func finger(t tab, at proto.Point, when time.Time) {
	tip := proto.InputTouchPoint{X: at.X, Y: at.Y, RadiusX: new(16.0), RadiusY: new(16.0)}
	t.w.Check(proto.InputDispatchTouchEvent{Type: "touchStart", TouchPoints: []*proto.InputTouchPoint{&tip}, Timestamp: stamp(when)}.Call(t))
	t.w.Check(proto.InputDispatchTouchEvent{Type: "touchEnd", TouchPoints: []*proto.InputTouchPoint{}, Timestamp: stamp(when)}.Call(t))
}

func pointer(kind proto.InputDispatchMouseEventPointerType) hand {
	return func(t tab, at proto.Point, when time.Time) {
		for _, half := range []proto.InputDispatchMouseEventType{"mousePressed", "mouseReleased"} {
			t.w.Check(proto.InputDispatchMouseEvent{Type: half, PointerType: kind, X: at.X, Y: at.Y, Button: "left", ClickCount: 1, Timestamp: stamp(when)}.Call(t))
		}
	}
}

// enter presses Enter on whatever has the focus. If held, it is the keyboard that repeats it.
func (t tab) enter(when time.Time, held bool) {
	t.w.Check(proto.InputDispatchKeyEvent{Type: "keyDown", Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, AutoRepeat: held, Timestamp: stamp(when)}.Call(t))
	t.w.Check(proto.InputDispatchKeyEvent{Type: "keyUp", Key: "Enter", WindowsVirtualKeyCode: 13, Timestamp: stamp(when)}.Call(t))
}

func (t tab) middle(selector string) proto.Point {
	t.w.T.Helper()
	return world.Decode[proto.Point](t.w, t.eval(`s => {
		const box = document.querySelector(s).getBoundingClientRect();
		return JSON.stringify({x: box.x + box.width / 2, y: box.y + box.height / 2});
	}`, selector))
}

// isAt reports whether a press at the point would land on the selector.
func (t tab) isAt(selector string, at proto.Point) bool {
	return t.eval(`(s, x, y) => !!document.elementFromPoint(x, y)?.closest(s)`, selector, at.X, at.Y) == "true"
}

// when does something, waits for the selector to match because of it, and returns when it first did.
func (t tab) when(selector string, do func()) time.Time {
	t.w.T.Helper()
	t.eval(`s => {
		window.matchedAt = 0;
		new MutationObserver((_, observer) => {
			if (!document.querySelector(s)) return;
			window.matchedAt = Date.now();
			observer.disconnect();
		}).observe(document.body, {subtree: true, childList: true, attributes: true});
	}`, selector)
	do()
	t.until(selector+" matches", func() bool { return t.eval(`() => matchedAt > 0`) == "true" })
	return time.UnixMilli(world.Decode[int64](t.w, t.eval(`() => String(matchedAt)`)))
}
