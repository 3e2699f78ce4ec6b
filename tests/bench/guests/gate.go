package main

import (
	"strings"

	"carrel"
)

func init() { carrel.Activate(func(ctx *carrel.Context) error { return ctx.Gate(gate) }) }

func gate(_ *carrel.Context, call carrel.ToolCall) (*carrel.Verdict, error) {
	if call.Name == "bash" && strings.Contains(call.Text("command"), "rm -rf") {
		return carrel.Block("rm -rf is not allowed"), nil
	}
	return nil, nil
}

func main() {}
