package carrel

import (
	"fmt"
	"strings"

	"carrel/internal/guest"
	"carrel/wit"
	"carrel/wit/programs"
	"carrel/wit/types"
)

// Run runs a program to its end, and gives its standard output. It is an error if the program fails.
// os/exec can start none, since WASI has no processes. carrel/wit/programs has input and streaming.
func (c *Context) Run(program string, arguments ...string) ([]byte, error) {
	invocation := programs.Invocation{Program: guest.Text(program)}
	for _, argument := range arguments {
		invocation.Arguments = append(invocation.Arguments, guest.Text(argument))
	}
	output, err := Wait(c, func(origin types.Origin) wit.Result[programs.Output, types.Error] {
		return programs.Run(c.Raw, origin, invocation, nil)
	})
	if code, hasExited := output.Status.Code.Get(); err == nil && (code != 0 || !hasExited) {
		ending := fmt.Sprint("exited with ", code)
		if !hasExited {
			ending = "was ended by " + output.Status.Signal.Some()
		}
		err = fmt.Errorf("%s %s: %s", program, ending, strings.TrimSpace(string(output.Err)))
	}
	return output.Out, err
}
