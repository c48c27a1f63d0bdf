package replay

import (
	"container/heap"
	"slices"
)

// queue is a priority queue: entries[0] is the least.
type queue[T any] struct {
	entries []T
	less    func(a, b T) bool
}

func (q *queue[T]) push(entry T) { heap.Push(q, entry) }
func (q *queue[T]) pop() T       { return heap.Pop(q).(T) }

func (q *queue[T]) remove(gone func(T) bool) {
	q.entries = slices.DeleteFunc(q.entries, gone)
	heap.Init(q)
}

func (q *queue[T]) Len() int           { return len(q.entries) }
func (q *queue[T]) Less(i, j int) bool { return q.less(q.entries[i], q.entries[j]) }
func (q *queue[T]) Swap(i, j int)      { q.entries[i], q.entries[j] = q.entries[j], q.entries[i] }
func (q *queue[T]) Push(entry any)     { q.entries = append(q.entries, entry.(T)) }

func (q *queue[T]) Pop() any {
	last := len(q.entries) - 1
	entry := q.entries[last]
	clear(q.entries[last:])
	q.entries = q.entries[:last]
	return entry
}
