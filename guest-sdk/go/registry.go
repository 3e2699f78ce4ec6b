package carrel

import (
	"encoding/json"
	"fmt"
	"reflect"

	"carrel/internal/guest"
	"carrel/wit"
	"carrel/wit/bus"
	"carrel/wit/registry"
)

var lastHandler uint32

// On has handle called for an event. Its payload is decoded into an E, which needs only the fields
// that you use, and the answer is encoded as JSON. A nil answer is none.
func On[E, A any](ctx *Context, event string, handle func(ctx *Context, event E) (A, error)) error {
	return done(registry.Subscribe(ctx.Raw, guest.Text(event), addHandler(decoding(handle)), registry.InterestContent))
}

// Observe is On for a handler that never answers.
func Observe[E any](ctx *Context, event string, handle func(ctx *Context, event E) error) error {
	return On(ctx, event, silent(handle))
}

// ToolCall is the payload of tool_call.
type ToolCall struct {
	ID    string         `json:"toolCallId"`
	Name  string         `json:"toolName"`
	Input map[string]any `json:"input"`
}

// Text gives an argument that is a string, or else "".
func (c ToolCall) Text(name string) string {
	text, _ := c.Input[name].(string)
	return text
}

// Verdict is a gate's answer. With nil, the gate has no objection.
type Verdict struct {
	Block  bool   `json:"block"`
	Reason string `json:"reason"`
}

// Block stops a tool call, for a reason that the model is given.
func Block(format string, arguments ...any) *Verdict {
	return &Verdict{true, fmt.Sprintf(format, arguments...)}
}

// Gate has decide called before each tool call. An error blocks the call too.
func (c *Context) Gate(decide func(ctx *Context, call ToolCall) (*Verdict, error)) error {
	return On(c, "tool_call", decide)
}

// Output is a tool's result, for one that has more to give than text.
type Output struct {
	Content []Part `json:"content"`
	Details any    `json:"details,omitempty"`
	IsError bool   `json:"isError,omitempty"`
}

// Part is a piece of an [Output]: of type "text", or "image" with its data in base64.
type Part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Data     string `json:"data,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
}

// Text makes an output of only this text.
func Text(text string) Output { return Output{Content: []Part{{Type: "text", Text: text}}} }

// Tool registers a tool, whose parameters are the fields of the struct A. A field is required unless
// it is a pointer or has omitempty, and its tag `description` tells the model what it is for. The
// result may be a string, an [Output], or anything that JSON can hold.
func Tool[A, R any](ctx *Context, name, description string, run func(ctx *Context, arguments A) (R, error)) error {
	parameters, err := schemaOf(reflect.TypeFor[A](), 0)
	if err != nil {
		return fmt.Errorf("the tool %s: %w", name, err)
	}
	guest.Tools[name] = decoding(func(ctx *Context, given json.RawMessage) (Output, error) {
		var arguments A
		if err := parameters.decode(given, &arguments); err != nil {
			invalid := Text("Invalid arguments: " + err.Error())
			invalid.IsError = true
			return invalid, nil
		}
		result, err := run(ctx, arguments)
		if err != nil {
			return Output{}, err
		}
		return asOutput(result)
	})
	name, description = guest.Text(name), guest.Text(description)
	return withJSON(parameters, func(schema string) answer {
		tool := registry.Tool{Name: name, Label: name, Description: description, Parameters: schema, Options: "{}"}
		return registry.RegisterTool(ctx.Raw, tool)
	})
}

// Command registers a command, which is given the text after its name.
func (c *Context) Command(name, description string, run func(ctx *Context, arguments string) error) error {
	guest.Commands[name] = func(call *guest.Call, arguments string) (string, error) {
		return "", run(newContext(call), arguments)
	}
	command := registry.Command{Name: guest.Text(name), Description: guest.Text(description), Options: "{}"}
	return done(registry.RegisterCommand(c.Raw, command))
}

// Hook says what runs a hook of the WIT's run-hook, such as "shortcut". Announce it through carrel/wit.
func Hook[P, A any](name string, run func(ctx *Context, payload P) (A, error)) {
	guest.Hooks[name] = decoding(run)
}

// Flag declares a command-line flag. [FlagValue] reads it.
func Flag[T bool | string](ctx *Context, name, description string, initial T) error {
	flag := registry.Flag{Name: guest.Text(name), Description: guest.Text(description)}
	switch initial := any(initial).(type) {
	case bool:
		flag.Kind, flag.DefaultValue = registry.FlagKindBoolean, wit.Some(registry.MakeFlagValueBoolean(initial))
	case string:
		flag.Kind, flag.DefaultValue = registry.FlagKindText, wit.Some(registry.MakeFlagValueText(guest.Text(initial)))
	}
	return done(registry.RegisterFlag(ctx.Raw, flag))
}

// FlagValue gives the value of a flag that was declared with the same type. The agent may not know it
// until the session has started.
func FlagValue[T bool | string](ctx *Context, name string) (value T, err error) {
	found, err := Check(registry.GetFlag(ctx.Raw, guest.Text(name)))
	flag, isSet := found.Get()
	if !isSet {
		return value, err
	}
	if flag.Tag() == registry.FlagValueBoolean {
		value, isSet = any(flag.Boolean()).(T)
	} else {
		value, isSet = any(flag.Text()).(T)
	}
	if !isSet {
		err = fmt.Errorf("the flag %s is not a %T", name, value)
	}
	return value, err
}

// Message is what a listener of the bus is given.
type Message[D any] struct {
	Channel string `json:"channel"`
	Data    D      `json:"data"`
	// Sender is an extension's name, or "" for the agent.
	Sender string `json:"sender"`
	IsOwn  bool   `json:"own"`
}

// Listen has handle called for each message on a channel of the session's bus.
func Listen[D any](ctx *Context, channel string, handle func(ctx *Context, message Message[D]) error) error {
	return done(bus.Listen(ctx.Raw, guest.Text(channel), addHandler(decoding(silent(handle)))))
}

// Emit queues a message on the session's bus.
func (c *Context) Emit(channel string, data any) error {
	return withJSON(data, func(text string) answer { return bus.Emit(c.Raw, guest.Text(channel), text) })
}

func addHandler(callback guest.Callback) uint32 {
	lastHandler++
	guest.Handlers[lastHandler] = callback
	return lastHandler
}

func decoding[P, A any](handle func(*Context, P) (A, error)) guest.Callback {
	return func(call *guest.Call, input string) (string, error) {
		var payload P
		if err := json.Unmarshal([]byte(input), &payload); err != nil {
			return "", fmt.Errorf("reading the payload: %w", err)
		}
		result, err := handle(newContext(call), payload)
		if err != nil {
			return "", err
		}
		return encode(result)
	}
}

func silent[P any](handle func(*Context, P) error) func(*Context, P) (any, error) {
	return func(ctx *Context, payload P) (any, error) { return nil, handle(ctx, payload) }
}

func asOutput(result any) (Output, error) {
	switch result := result.(type) {
	case Output:
		return result, nil
	case string:
		return Text(result), nil
	default:
		text, err := encode(result)
		return Text(text), err
	}
}
