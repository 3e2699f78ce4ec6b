// Package carrel is the SDK for extensions in Go. Call [Activate] from an init function.
//
// Each call from the host runs in a goroutine of its own. Goroutines, channels and timers work as
// usual, across calls too, and all end with the instance. So do os and net/http, under the
// extension's grants. What this package does not wrap is in carrel/wit: see [Check] and [Wait].
package carrel

import (
	"context"
	"encoding/json"

	"carrel/internal/guest"
	"carrel/wit"
	"carrel/wit/calls"
	"carrel/wit/types"
	_ "carrel/wit/wit_exports" // The component's exports.
)

// Context is the right to act on one session. It may be kept for as long as the instance lives.
//
// Each handler, tool and command is given one that is cancelled when its call is aborted or times
// out. Once the call has returned, the context works in the background, where nothing aborts it.
type Context struct {
	context.Context
	// Raw is the first argument of every function in carrel/wit.
	Raw  *types.Context
	call *guest.Call
}

// Refusal is why the host did nothing. Its Kind, for errors.Is, is one of the errors below, or
// fs.ErrPermission for a missing grant, errors.ErrUnsupported, or context.Canceled.
type Refusal = guest.Refusal

var (
	// ErrStale says that the context's epoch has ended.
	ErrStale = guest.ErrStale
	// ErrLimit says that a quota or rate limit was reached.
	ErrLimit = guest.ErrLimit
	// ErrInvalid says that an argument is malformed, or that this is not allowed at this moment.
	ErrInvalid = guest.ErrInvalid
	// ErrBusy says that another new, fork or switch is waiting.
	ErrBusy = guest.ErrBusy
	// ErrFailed says that it was allowed and tried, and did not work.
	ErrFailed = guest.ErrFailed
)

// Activate names the function that registers what the extension offers. It runs once in each
// instance, and each session has an instance of its own.
func Activate(activate func(ctx *Context) error) {
	guest.OnActivate = func(call *guest.Call, _ string) (string, error) { return "", activate(newContext(call)) }
}

// Check gives the answer of a function in carrel/wit as a value and an error.
func Check[T any](result wit.Result[T, types.Error]) (T, error) { return guest.Check(result) }

// Wait is Check for a function that takes an origin. It ends early if ctx is cancelled.
func Wait[T any](ctx context.Context, start func(types.Origin) wit.Result[T, types.Error]) (T, error) {
	return guest.Wait(ctx, start)
}

// With gives the same context, whose waits end with inner, such as one from context.WithTimeout.
func (c *Context) With(inner context.Context) *Context { return &Context{inner, c.Raw, c.call} }

// ToolCallID is the model's id for the tool call that this context was given to.
func (c *Context) ToolCallID() string { return c.call.ToolCallID }

// Progress reports what a running tool has so far.
func (c *Context) Progress(text string) error {
	return withJSON(Text(text), func(partial string) answer { return calls.ReportProgress(c.Raw, c.call.ID, partial) })
}

// answer is that of an import which gives nothing.
type answer = wit.Result[wit.Unit, types.Error]

func newContext(call *guest.Call) *Context { return &Context{call.Context, guest.Root, call} }

func done(result answer) error {
	_, err := Check(result)
	return err
}

func encode(value any) (string, error) {
	text, err := json.Marshal(value)
	return guest.Text(string(text)), err
}

func withJSON(value any, send func(string) answer) error {
	text, err := encode(value)
	if err != nil {
		return err
	}
	return done(send(text))
}

// orEmpty gives "" for text that is absent.
func orEmpty(text wit.Option[string], err error) (string, error) { return text.Some(), err }

func unlessEmpty(text string) wit.Option[string] {
	if text == "" {
		return wit.None[string]()
	}
	return wit.Some(guest.Text(text))
}
