// Package memory keeps alive what the host and the bindings know only by its address.
//
// The collector cannot see such an address. So a block that the host asks for is held until no
// binding can be about to turn it into a Go value: none is running, and no import has finished
// without its goroutine having woken.
package memory

import "unsafe"

// What an import's first byte of result is set to while it waits. The host writes 0 or 1 there.
const unfinished = 0xFF

var (
	held    [][]uint64
	running int
	waiting = map[*byte]bool{}
	isReady bool
)

func init() { isReady = true }

// Without noescape, the closure itself would be allocated, before it can be protected.
//
//go:linkname uninterrupted runtime.carrelUninterrupted
//go:noescape
func uninterrupted(work func())

//go:linkname grow runtime.carrelGrow
func grow(size uintptr) unsafe.Pointer

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(isPaused bool)

// The host forbids imports during this call. So no other goroutine may run, and the allocator is
// given the last time that the clock showed.
//
//go:wasmexport cabi_realloc
func reallocate(old unsafe.Pointer, oldSize, _, size uintptr) unsafe.Pointer {
	if !isReady {
		// WASI's adapter takes its own memory while Go is still starting.
		return grow(size)
	}
	var block []uint64
	pauseClock(true)
	uninterrupted(func() {
		block = make([]uint64, size/8+1)
		held = append(held, block)
	})
	start := unsafe.Pointer(&block[0])
	copy(unsafe.Slice((*byte)(start), size), unsafe.Slice((*byte)(old), oldSize))
	pauseClock(false)
	return start
}

// Held gives the blocks that are held now, for a caller that needs them longer.
func Held() any { return held }

// Release lets go of the host's blocks, unless one may not have been read yet.
func Release() {
	if running > 0 {
		return
	}
	for result := range waiting {
		if *result != unfinished {
			return
		}
	}
	held = nil
}

// While calls block, which returns when the host has written an import's result at address.
func While(address uintptr, block func()) {
	result := *(**byte)(unsafe.Pointer(&address))
	*result = unfinished
	running--
	waiting[result] = true
	block()
	running++
	delete(waiting, result)
}

// Pinner holds what one call of a binding has lent to the host. Go never moves what is on its heap.
type Pinner struct {
	lent      []any
	isRunning bool
}

// Pin holds pointer until Unpin.
func (p *Pinner) Pin(pointer any) { p.lent = append(p.lent, pointer) }

// Unpin ends the call.
func (p *Pinner) Unpin() {
	p.lent = nil
	if p.isRunning {
		p.isRunning = false
		running--
		Release()
	}
}

// Allocate gives room for an import's arguments or result.
func Allocate(pinner *Pinner, size, _ uintptr) unsafe.Pointer {
	if size == 0 {
		return nil
	}
	if !pinner.isRunning {
		pinner.isRunning = true
		running++
	}
	start := unsafe.Pointer(&make([]uint64, size/8+1)[0])
	pinner.Pin(start)
	return start
}

// Unpin is called when an export has read its arguments, which its task holds anyway.
func Unpin() {}

// Handle is the number of a resource.
type Handle struct{ number int32 }

// MakeHandle wraps a number from the host.
func MakeHandle(number int32) *Handle { return &Handle{number} }

// Use gives the number.
func (h *Handle) Use() int32 { return h.number }

// Set replaces the number.
func (h *Handle) Set(number int32) { h.number = number }

// Take gives the number, and forgets it.
func (h *Handle) Take() int32 {
	number := h.number
	h.number = 0
	return number
}

// TakeOrNil is Take, for a handle that may have been taken.
func (h *Handle) TakeOrNil() int32 { return h.Take() }
