package guest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"carrel/internal/tasks"
	"carrel/wit"
	"carrel/wit/calls"
	contract "carrel/wit/guest"
	"carrel/wit/types"
)

// How long an aborted call has for an answer of its own: half of the default `grace-time`.
const ownAnswerTime = time.Second

type callKey struct{}

// Call is one call from the host. Only its own task may answer it, so while its handler waits, that
// task parks in the host, to be woken by the task that sees the handler end.
type Call struct {
	// Context is cancelled when the call is aborted.
	Context context.Context
	// ID is the host's number for it, or 0 once it has been answered.
	ID         uint32
	ToolCallID string

	cancel     context.CancelFunc
	answer     string
	failure    *contract.Failure
	isSettled  bool
	isAnswered bool
	ownTurn    chan struct{}
	parked     uint32
	deadline   *time.Timer
}

func run[T any](id uint32, input string, convert func(string) T, callback Callback) wit.Result[T, contract.Failure] {
	call := &Call{ID: id, ownTurn: make(chan struct{})}
	call.Context, call.cancel = context.WithCancel(context.WithValue(context.Background(), callKey{}, call))
	tasks.Awake().OnIdle = call.onIdle
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				call.settle("", fmt.Errorf("panic: %v", cause), wit.Some(trace()))
			}
		}()
		answer, err := callback(call, input)
		call.settle(answer, err, wit.None[string]())
	}()
	<-call.ownTurn
	if call.failure != nil {
		return wit.Err[T](*call.failure)
	}
	return wit.Ok[T, contract.Failure](convert(call.answer))
}

func (c *Call) settle(answer string, err error, trace wit.Option[string]) {
	if c.isSettled {
		return
	}
	c.isSettled, c.answer = true, answer
	if err != nil {
		c.failure = &contract.Failure{Message: Text(err.Error()), Trace: trace}
	}
	if c.deadline != nil {
		c.deadline.Stop()
	}
	if c.parked != 0 {
		calls.Cancel(Root, c.parked)
	}
}

// A handler that goes on waiting does so in the background, or the host would end the instance.
func (c *Call) abort() {
	if c.Context.Err() != nil || c.isSettled {
		return
	}
	c.cancel()
	c.deadline = time.AfterFunc(ownAnswerTime, func() { c.settle("", errors.New("aborted"), wit.None[string]()) })
}

func (c *Call) onIdle(nextTimer time.Duration) bool {
	switch {
	case c.isSettled && !c.isAnswered:
		c.ID, c.isAnswered = 0, true
		close(c.ownTurn)
	case !c.isSettled && c.parked == 0:
		c.parked = newTicket()
		go c.park()
	default:
		return setAlarm(nextTimer)
	}
	return true
}

func (c *Call) park() {
	defer func() { c.parked = 0 }()
	if c.isSettled {
		return
	}
	origin := types.Origin{Call: c.ID, Ticket: c.parked}
	if c.Context.Err() != nil {
		origin.Call = 0
	}
	wake, err := Check(calls.Park(Root, origin))
	// A command that has outlived its epoch cannot be woken, and asks again.
	if err != nil && !errors.Is(err, ErrStale) {
		c.settle("", err, wit.None[string]())
	} else if err == nil && wake == calls.WakeAborted {
		c.abort()
	}
}

// trace gives the author's frames of the panic that is under way.
func trace() string {
	counters := make([]uintptr, 32)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	var lines []string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.File, "runtime/") && !strings.HasPrefix(frame.File, "carrel@") {
			lines = append(lines, fmt.Sprintf("    at %s (%s:%d)", frame.Function, frame.File, frame.Line))
		}
	}
	return Text(strings.Join(lines, "\n"))
}
