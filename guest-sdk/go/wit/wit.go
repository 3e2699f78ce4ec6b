// Package wit has the types that the bindings share. The bindings are in the folders below it, one
// for each interface of the WIT, and `carrel build` generates them.
package wit

// Unit is the value of a result that has none.
type Unit struct{}

// Tuple2 is a pair.
type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

// The tags of an [Option].
const (
	OptionNone = iota
	OptionSome
)

// Option is a value that may be absent.
type Option[T any] struct {
	tag   uint8
	value T
}

// Some makes an option that holds value.
func Some[T any](value T) Option[T] { return Option[T]{OptionSome, value} }

// None makes an empty option.
func None[T any]() Option[T] { return Option[T]{} }

// Tag is [OptionNone] or [OptionSome].
func (o Option[T]) Tag() uint8 { return o.tag }

// Some gives the value, which is zero if there is none.
func (o Option[T]) Some() T { return o.value }

// Get gives the value, and whether there is one.
func (o Option[T]) Get() (T, bool) { return o.value, o.tag == OptionSome }

// The tags of a [Result].
const (
	ResultOk = iota
	ResultErr
)

// Result is a value or an error.
type Result[T, E any] struct {
	tag   uint8
	value T
	err   E
}

// Ok makes a result that holds value.
func Ok[T, E any](value T) Result[T, E] { return Result[T, E]{value: value} }

// Err makes a result that holds err.
func Err[T, E any](err E) Result[T, E] { return Result[T, E]{tag: ResultErr, err: err} }

// Tag is [ResultOk] or [ResultErr].
func (r Result[T, E]) Tag() uint8 { return r.tag }

// Ok gives the value, which is zero if there is an error.
func (r Result[T, E]) Ok() T { return r.value }

// Err gives the error, which is zero if there is a value.
func (r Result[T, E]) Err() E { return r.err }
