// What Carrel's SDK needs of the scheduler. `carrel build` adds this file to the package.

package runtime

import "unsafe"

var (
	// The scheduler may not write a pointer that the collector sees.
	carrelWaiting   guintptr
	carrelNextTimer int64
)

// carrelAwaitIdle returns once no other goroutine can run. It gives the nanoseconds until the next
// timer is due, or -1 if there is none.
//
//go:linkname carrelAwaitIdle
func carrelAwaitIdle() int64 {
	carrelWaiting.set(getg())
	gopark(nil, nil, waitReasonZero, traceBlockGeneric, 1)
	if carrelNextTimer == 0 {
		return -1
	}
	return max(carrelNextTimer-nanotime(), 0)
}

func beforeIdle(_, nextTimer int64) (*g, bool) {
	// A goroutine that reads a file waits in the poller, which nothing would call once the host has
	// its turn.
	if netpollAnyWaiters() {
		return nil, false
	}
	waiting := carrelWaiting.ptr()
	carrelWaiting, carrelNextTimer = 0, nextTimer
	return waiting, false
}

// carrelUninterrupted calls work without letting the collector or another goroutine run.
//
//go:linkname carrelUninterrupted
func carrelUninterrupted(work func()) {
	thread := acquirem()
	work()
	releasem(thread)
}

// carrelGrow gives memory that the collector never hears of, and works before it has been set up.
//
//go:linkname carrelGrow
func carrelGrow(size uintptr) unsafe.Pointer { return sbrk(size) }
