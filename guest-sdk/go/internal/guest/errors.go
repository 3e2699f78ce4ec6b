package guest

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"carrel/wit"
	"carrel/wit/types"
)

// The kinds of refusal that Go has no name for.
var (
	ErrStale   = errors.New("stale")
	ErrLimit   = errors.New("limit")
	ErrInvalid = errors.New("invalid")
	ErrBusy    = errors.New("busy")
	ErrFailed  = errors.New("failed")
)

// Refusal is why the host did nothing.
type Refusal struct {
	Kind    error
	Message string
	// Detail is, by kind: what ended the epoch, the grant that would allow it, the limit's name, or
	// a code such as ENOENT.
	Detail string
}

func (r *Refusal) Error() string { return r.Message }

// Unwrap gives the kind, for errors.Is.
func (r *Refusal) Unwrap() error { return r.Kind }

// Check gives what an import answered as Go's value and error.
func Check[T any](result wit.Result[T, types.Error]) (T, error) {
	if result.Tag() == wit.ResultOk {
		return result.Ok(), nil
	}
	return result.Ok(), refusal(result.Err())
}

func refusal(err types.Error) *Refusal {
	switch err.Tag() {
	case types.ErrorStale:
		cause := err.Stale().EndedBy
		return &Refusal{ErrStale, "this context is stale: `" + cause + "` ended its epoch", cause}
	case types.ErrorDenied:
		return &Refusal{fs.ErrPermission, err.Denied().Message, err.Denied().Grant}
	case types.ErrorLimit:
		return &Refusal{ErrLimit, err.Limit().Message, err.Limit().Name}
	case types.ErrorInvalid:
		return &Refusal{ErrInvalid, err.Invalid(), ""}
	case types.ErrorCancelled:
		return &Refusal{context.Canceled, "cancelled", ""}
	case types.ErrorUnsupported:
		return &Refusal{errors.ErrUnsupported, err.Unsupported(), ""}
	case types.ErrorBusy:
		return &Refusal{ErrBusy, err.Busy(), ""}
	default:
		return &Refusal{ErrFailed, err.Failed().Message, err.Failed().Code}
	}
}

// Text makes a string fit for the host, which ends an instance that gives it anything but UTF-8.
func Text(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
