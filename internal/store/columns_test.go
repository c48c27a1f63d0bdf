package store_test

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/reviewloop/reviewloop/internal/feedback"
)

// filler gives every field a value of its own, so that a forgotten or swapped column shows.
type filler struct {
	t *testing.T
	n int
	// bit picks the binary digit of a field's count that becomes its value, if it is a bool.
	bit, bools int
}

func (f *filler) fill(v reflect.Value) {
	switch f.n++; {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(noon.Add(time.Duration(f.n) * time.Millisecond)))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(v.Index(0))
	case v.Kind() == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprintf("'é\x00\"; %d", f.n))
	case v.Kind() == reflect.Bool:
		f.bools++
		v.SetBool(f.bools>>f.bit&1 == 1)
	case v.CanInt():
		v.SetInt(int64(f.n))
	case v.CanUint():
		v.SetUint(uint64(f.n))
	case v.CanFloat():
		v.SetFloat(float64(f.n) + 0.25)
	default:
		f.t.Fatalf("this test cannot fill a %s yet", v.Type())
	}
}

func TestEveryFieldSurvivesARoundTrip(t *testing.T) {
	s := open(t, newPath(t))
	key := keep(t, s, reading(1, noon))
	// The first round inserts, and the others update.
	for round := range 6 {
		f := filler{t: t, n: 1000 * round, bit: round}
		var run feedback.Run
		var item feedback.Item
		var dispatch feedback.Dispatch
		var decision feedback.Decision
		for _, subject := range []any{&run, &item, &dispatch, &decision} {
			f.fill(reflect.ValueOf(subject).Elem())
		}
		run.Key = key
		must(t, s.Update(t.Context(), key, func(state *feedback.State) error {
			if round == 0 {
				state.Items, state.Dispatches = []*feedback.Item{{}}, []*feedback.Dispatch{{}}
			} else {
				item.ID, dispatch.ID = state.Items[0].ID, state.Dispatches[0].ID
			}
			state.Run, *state.Items[0], *state.Dispatches[0], state.Decision = run, item, dispatch, decision
			return nil
		}))
		got := stateOf(t, s, key)
		item.ID = got.Items[0].ID
		item.Marker, item.EditedAt, decision.Record, dispatch.Result.Report.CommitMessage = "", time.Time{}, nil, "" // These are documented as not loaded.
		run.HeadStatus.Checks[0].Details, item.ResolvedBy = "", ""
		run.Pause.Backoff = 0 // Only the pause of all agents has one.
		equal(t, "state", got, &feedback.State{Run: run, Items: []*feedback.Item{&item}, Dispatches: []*feedback.Dispatch{&dispatch}, Decision: decision})
	}
}
