// Package tasks runs goroutines on the component model's tasks.
//
// The host starts a task for each call, and wakes it when an import that it has joined returns.
// Goroutines know no such borders: whichever task is awake runs them all, until none can go on. An
// import belongs to the task that happened to be awake when it began.
package tasks

import (
	"runtime"
	"time"
	_ "unsafe" // for go:linkname

	"carrel/internal/memory"
)

// The component model's numbers for an import that is over, and for what a task does next.
const (
	returned = 2
	exit     = 0
	wait     = 2
)

// Task outlives its call for as long as it has imports under way.
type Task struct {
	// OnIdle is called when no goroutine can run, with the time until the next timer, which is
	// negative if there is none. It gives whether it has made one able to.
	OnIdle  func(nextTimer time.Duration) bool
	set     uint32
	imports int
}

type waiter struct {
	task *Task
	done chan struct{}
}

var (
	awake   *Task
	waiters = map[uint32]waiter{}
)

// Awake gives the task that is running the goroutines.
func Awake() *Task { return awake }

// Run starts a task, whose work must set OnIdle before it first blocks.
func Run(work func()) uint32 {
	arguments := memory.Held()
	go func() {
		work()
		runtime.KeepAlive(arguments)
	}()
	return new(Task).run()
}

// Callback is how the host says that an import has moved on.
func Callback(_, subtask, status uint32) uint32 {
	waiting := waiters[subtask]
	if status == returned {
		join(subtask, 0)
		dropSubtask(subtask)
		delete(waiters, subtask)
		waiting.task.imports--
		close(waiting.done)
	}
	return waiting.task.run()
}

// SubtaskWait blocks its goroutine until the import that gave status has written its result.
func SubtaskWait(result uintptr, status uint32) {
	if status&0xF == returned {
		return
	}
	memory.While(result, func() {
		waiting := waiter{done: make(chan struct{})}
		waiting.task = awake
		if awake.set == 0 {
			awake.set = newSet()
		}
		awake.imports++
		join(status>>4, awake.set)
		waiters[status>>4] = waiting
		<-waiting.done
	})
}

func (t *Task) run() uint32 {
	awake = t
	for nextTimer := awaitIdle(); t.OnIdle(time.Duration(nextTimer)); {
		nextTimer = awaitIdle()
	}
	memory.Release()
	if t.imports > 0 {
		return wait | t.set<<4
	}
	if t.set != 0 {
		dropSet(t.set)
	}
	return exit
}

//go:linkname awaitIdle runtime.carrelAwaitIdle
func awaitIdle() int64

//go:wasmimport $root [waitable-set-new]
func newSet() uint32

//go:wasmimport $root [waitable-set-drop]
func dropSet(set uint32)

//go:wasmimport $root [waitable-join]
func join(waitable, set uint32)

//go:wasmimport $root [subtask-drop]
func dropSubtask(subtask uint32)
