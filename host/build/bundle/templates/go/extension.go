package main

import (
	"cmp"
	"errors"
	"strings"

	"carrel"
)

func init() {
	carrel.Activate(func(ctx *carrel.Context) error {
		return errors.Join(
			ctx.Gate(gate),
			carrel.Tool(ctx, "word_count", "Count the words in a text", wordCount),
			ctx.Command("hello", "Say hello", hello),
		)
	})
}

func gate(_ *carrel.Context, call carrel.ToolCall) (*carrel.Verdict, error) {
	if call.Name == "bash" && strings.Contains(call.Text("command"), "rm -rf") {
		return carrel.Block("rm -rf is not allowed"), nil
	}
	return nil, nil
}

type countArguments struct {
	Text string `json:"text"`
}

func wordCount(_ *carrel.Context, arguments countArguments) (int, error) {
	return len(strings.Fields(arguments.Text)), nil
}

func hello(ctx *carrel.Context, name string) error {
	return ctx.Notify("Hello, %s!", cmp.Or(name, "world"))
}

// Go wants one, and never runs it.
func main() {}
