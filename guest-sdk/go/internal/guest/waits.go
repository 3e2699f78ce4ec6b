package guest

import (
	"context"
	"errors"
	"math"
	"time"

	"carrel/wit"
	"carrel/wit/calls"
	"carrel/wit/timers"
	"carrel/wit/types"
)

var (
	lastTicket uint32
	// One of the host's timers serves all of Go's.
	alarm struct {
		ticket uint32
		due    time.Time
	}
)

func newTicket() uint32 {
	lastTicket = lastTicket%math.MaxUint32 + 1
	return lastTicket
}

// Wait calls an import that waits, and ends it if ctx is cancelled.
func Wait[T any](ctx context.Context, start func(types.Origin) wit.Result[T, types.Error]) (T, error) {
	if err := ctx.Err(); err != nil {
		return *new(T), err
	}
	origin := types.Origin{Ticket: newTicket()}
	call, _ := ctx.Value(callKey{}).(*Call)
	if call != nil {
		origin.Call = call.ID
	}
	defer context.AfterFunc(ctx, func() { calls.Cancel(Root, origin.Ticket) })()
	value, err := Check(start(origin))
	if errors.Is(err, context.Canceled) {
		if ctx.Err() != nil {
			return value, ctx.Err()
		}
		if call != nil {
			call.abort()
		}
	}
	return value, err
}

// setAlarm has the host wake the instance for Go's next timer. It gives whether a goroutine can run.
func setAlarm(delay time.Duration) bool {
	if delay == 0 {
		return true
	}
	due := time.Now().Add(delay)
	if alarm.ticket != 0 {
		// One that rings too early only finds nothing to do.
		if delay > 0 && alarm.due.Before(due.Add(time.Millisecond)) {
			return false
		}
		calls.Cancel(Root, alarm.ticket)
		alarm.ticket = 0
	}
	if delay < 0 || isWithoutTimers {
		return false
	}
	ticket := newTicket()
	alarm.ticket, alarm.due = ticket, due
	go func() {
		milliseconds := uint32(min(delay.Milliseconds()+1, math.MaxUint32))
		_, err := Check(timers.Sleep(Root, types.Origin{Ticket: ticket}, milliseconds))
		if alarm.ticket == ticket {
			alarm.ticket = 0
			isWithoutTimers = err != nil
		}
	}()
	return true
}

// After a refusal, of which the user is told, timers run only when something else wakes the instance.
var isWithoutTimers bool
