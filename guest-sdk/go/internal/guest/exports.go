// Package guest has the component's exports, and the calls that they start.
package guest

import (
	"errors"
	"fmt"
	"os"
	_ "unsafe" // for go:linkname

	"carrel/wit"
	"carrel/wit/environment"
	contract "carrel/wit/guest"
	"carrel/wit/types"
	"carrel/wit/wasi"
)

// Callback takes and gives JSON, or a command's text. An empty answer is none.
type Callback func(call *Call, input string) (string, error)

// What the extension has registered, by the names that the host calls it by.
var (
	OnActivate Callback
	Handlers   = map[uint32]Callback{}
	Tools      = map[string]Callback{}
	Commands   = map[string]Callback{}
	Hooks      = map[string]Callback{}
)

// Root is the context that Activate was given.
var Root *types.Context

//go:linkname askForVariable syscall.carrelVariable
var askForVariable func(name string) (string, bool)

// Activate and the four that follow are what the generated exports call.
func Activate(ctx *types.Context) wit.Result[wit.Unit, contract.Failure] {
	Root = ctx
	askForVariable = func(name string) (string, bool) {
		return environment.GetVariable(ctx, Text(name)).Ok().Get()
	}
	return run(0, "", nothing, func(call *Call, _ string) (string, error) {
		// Without it, WASI takes relative paths to start at the working folder all the same.
		if folder, refused := Check(wasi.EnterFolder(ctx)); refused == nil {
			if err := os.Chdir(folder); err != nil {
				return "", err
			}
		}
		if OnActivate == nil {
			return "", errors.New("nothing called carrel.Activate; call it from an init function")
		}
		return OnActivate(call, "")
	})
}

// HandleEvent runs a handler. One that was cancelled may already have had an event on its way.
func HandleEvent(id, handler uint32, _, payload string) wit.Result[wit.Option[string], contract.Failure] {
	callback := Handlers[handler]
	if callback == nil {
		callback = func(*Call, string) (string, error) { return "", nil }
	}
	return run(id, payload, optional, callback)
}

// RunTool runs a tool.
func RunTool(id uint32, name, toolCallID, arguments string) wit.Result[string, contract.Failure] {
	return run(id, arguments, func(answer string) string { return answer }, func(call *Call, input string) (string, error) {
		call.ToolCallID = toolCallID
		return find(Tools, name)(call, input)
	})
}

// RunCommand runs a command.
func RunCommand(id uint32, name, arguments string) wit.Result[wit.Unit, contract.Failure] {
	return run(id, arguments, nothing, find(Commands, name))
}

// RunHook runs a hook.
func RunHook(id uint32, hook, payload string) wit.Result[wit.Option[string], contract.Failure] {
	return run(id, payload, optional, find(Hooks, hook))
}

func find(table map[string]Callback, name string) Callback {
	if callback := table[name]; callback != nil {
		return callback
	}
	return func(*Call, string) (string, error) { return "", fmt.Errorf("nothing is registered for %s", name) }
}

func nothing(string) wit.Unit { return wit.Unit{} }

func optional(answer string) wit.Option[string] {
	if answer == "" || answer == "null" {
		return wit.None[string]()
	}
	return wit.Some(answer)
}
