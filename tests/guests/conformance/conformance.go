// The extension that tests/conformance describes.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"carrel"
)

type (
	context  = carrel.Context
	fields   = map[string]any
	relayed  = struct{ Text, Via string }
	noFields = struct{}
)

var (
	visits  int
	prompts = make(chan string, 100)
	alarms  = make(chan int, 100)
)

func main() {}

func init() { carrel.Activate(activate) }

func activate(ctx *context) error {
	// In one session, the tools and flags of the five would clash.
	if os.Getenv("CONFORMANCE_RELAY") != "" {
		return carrel.Listen(ctx, "to-go", func(ctx *context, message carrel.Message[relayed]) error {
			return ctx.Emit("to-c", fields{"text": message.Data.Text, "via": message.Data.Via + " go"})
		})
	}
	if os.Getenv("CONFORMANCE_LAZY") != "" {
		return errors.Join(ctx.Command("scan", "", scan), carrel.OnLazily(ctx, "context", redact))
	}
	err := errors.Join(
		carrel.Flag(ctx, "greeting", "What to say", "Hello"),
		carrel.Flag(ctx, "loud", "Whether to shout", false),
		carrel.Observe(ctx, "session_start", func(ctx *context, start struct{ Reason string }) error {
			return ctx.Notify("start %s", start.Reason)
		}),
		carrel.On(ctx, "session_before_metadata_change", propose),
		carrel.Observe(ctx, "session_info_changed", echo),
		carrel.Observe(ctx, "before_agent_start", func(_ *context, start struct{ Prompt string }) error {
			prompts <- start.Prompt
			return nil
		}),
		ctx.Gate(gate),
		carrel.Tool(ctx, "count", "Counts aloud", count),
		carrel.Tool(ctx, "stall", "Waits to be aborted", stall),
		carrel.Tool(ctx, "linger", "Ignores an abort", linger),
	)
	for name, run := range commands {
		err = errors.Join(err, ctx.Command(name, "", run))
	}
	return err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func scan(ctx *context, _ string) error {
	entries := must(ctx.Entries())
	var notes []string
	for _, entry := range entries {
		if must(entry.Get("customType").Text()) == "note" {
			notes = append(notes, must(entry.Get("data").Text()))
		}
	}
	return ctx.Notify("%d entries: %s", len(entries), strings.Join(notes, " "))
}

func redact(_ *context, event carrel.Place) (fields, error) {
	var kept []any
	for _, message := range must(event.Get("messages").Items()) {
		if must(message.Get("role").Text()) == "custom" {
			continue
		}
		var content []any
		for _, part := range must(message.Get("content").Items()) {
			if text := must(part.Get("text").Text()); strings.Contains(text, "SECRET") {
				content = append(content, part.With("text", strings.ReplaceAll(text, "SECRET", "hidden")))
			} else {
				content = append(content, part)
			}
		}
		kept = append(kept, message.With("content", content))
	}
	return fields{"messages": kept}, nil
}

func propose(_ *context, before struct{ Update struct{ Name string } }) (fields, error) {
	answers := map[string]fields{"secret": {"cancel": true}, "wip": {"update": fields{"name": "draft"}}}
	return answers[before.Update.Name], nil
}

func echo(ctx *context, changed struct{ Name string }) error {
	if strings.HasPrefix(changed.Name, "echo") {
		return ctx.SetSessionName(changed.Name + "!")
	}
	return nil
}

func gate(ctx *context, call carrel.ToolCall) (*carrel.Verdict, error) {
	switch command := call.Text("command"); {
	case command == "throw":
		panic("the gate broke")
	case command == "crash":
		os.Exit(1)
	case strings.HasPrefix(command, "peek "):
		path := strings.TrimPrefix(command, "peek ")
		if _, err := os.ReadFile(path); err != nil && !os.IsPermission(err) && !os.IsNotExist(err) {
			_, _ = os.ReadDir(path)
		}
	case strings.Contains(command, "rm -rf"):
		return carrel.Block("not %s", command), nil
	case strings.HasPrefix(command, "sudo") && !must(ctx.Confirm("As root?", command)):
		return carrel.Block("declined"), nil
	}
	return nil, nil
}

type countArguments struct {
	To int `json:"to"`
}

func count(ctx *context, arguments countArguments) (string, error) {
	for number := range arguments.To {
		must(0, ctx.Progress(fmt.Sprint("at ", number+1)))
	}
	return fmt.Sprintf("counted to %d, idle=%t", arguments.To, must(ctx.IsIdle())), nil
}

func stall(ctx *context, _ noFields) (string, error) {
	must(0, ctx.Progress("waiting"))
	<-ctx.Done()
	return "stopped", ctx.Notify("tidied up")
}

func linger(ctx *context, _ noFields) (string, error) {
	must(0, ctx.Progress("waiting"))
	time.Sleep(10 * time.Minute)
	return "", nil
}

var commands = map[string]func(ctx *context, text string) error{
	"flags": func(ctx *context, _ string) error {
		greeting := must(carrel.FlagValue[string](ctx, "greeting"))
		return ctx.Notify("greeting=%s loud=%t", greeting, must(carrel.FlagValue[bool](ctx, "loud")))
	},
	"idle": func(ctx *context, _ string) error { return ctx.Notify("idle=%t", must(ctx.IsIdle())) },
	"visit": func(ctx *context, _ string) error {
		visits++
		return ctx.Notify("visit %d", visits)
	},
	"rename": (*context).SetSessionName,
	"name": func(ctx *context, _ string) error {
		return ctx.Notify("%s", cmp.Or(must(ctx.SessionName()), "unnamed"))
	},
	"order": func(ctx *context, _ string) error {
		drink := must(ctx.Select("Which drink?", "tea", "coffee"))
		if drink == "" {
			return ctx.Notify("nothing")
		}
		return ctx.Notify("%s for %s", drink, cmp.Or(must(ctx.Input("For whom?")), "nobody"))
	},
	"save": func(_ *context, text string) error { return os.WriteFile("saved.txt", []byte(text), 0o666) },
	"read": func(ctx *context, path string) error {
		content, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrPermission):
			return ctx.Notify("denied")
		case errors.Is(err, fs.ErrNotExist):
			return ctx.Notify("no such file")
		}
		return ctx.Notify("%s", strings.TrimSpace(string(must(content, err))))
	},
	"leave": func(ctx *context, how string) error {
		must(ctx.NewSession())
		var refusal *carrel.Refusal
		if errors.As(ctx.AppendEntry("late", nil), &refusal) && how == "aloud" {
			return fmt.Errorf("%w after %s", refusal.Kind, refusal.Detail)
		}
		return nil
	},
	"late": func(ctx *context, _ string) error {
		var entries []struct{ CustomType string }
		must(0, ctx.Branch(&entries))
		return ctx.Notify("%d late", strings.Count(fmt.Sprint(entries), "late"))
	},
	"crash": func(*context, string) error {
		os.Exit(1)
		return nil
	},
	"prompt": func(ctx *context, text string) error {
		return errors.Join(ctx.SendUserMessage(text), ctx.WaitForIdle(), ctx.Notify("idle again"))
	},
	"sleep": func(ctx *context, text string) error {
		for len(prompts) > 0 {
			<-prompts
		}
		must(0, ctx.SendUserMessage(text))
		return ctx.Notify("woken by %s", <-prompts)
	},
	"wind": func(*context, string) error {
		time.AfterFunc(20*time.Millisecond, func() { alarms <- 20 })
		return nil
	},
	"alarm": func(ctx *context, _ string) error { return ctx.Notify("rang after %d ms", <-alarms) },
}
