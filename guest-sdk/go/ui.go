package carrel

import (
	"fmt"

	"carrel/internal/guest"
	"carrel/wit"
	"carrel/wit/types"
	"carrel/wit/ui"
)

var noTimeout = wit.None[uint32]()

// Notify shows the user a line.
func (c *Context) Notify(format string, arguments ...any) error {
	return done(ui.Notify(c.Raw, guest.Text(fmt.Sprintf(format, arguments...)), ui.SeverityInfo))
}

// SetStatus shows text in the status line, or with "" removes it.
func (c *Context) SetStatus(key, text string) error {
	return done(ui.SetStatus(c.Raw, guest.Text(key), unlessEmpty(text)))
}

// Confirm asks for a yes or no. A dialog that is dismissed, or that nobody can answer, gives false.
func (c *Context) Confirm(title, message string) (bool, error) {
	return Wait(c, func(origin types.Origin) wit.Result[bool, types.Error] {
		return ui.Confirm(c.Raw, origin, guest.Text(title), guest.Text(message), noTimeout)
	})
}

// Select asks for one of the options, and gives "" if none was chosen.
func (c *Context) Select(title string, options ...string) (string, error) {
	var shown []string
	for _, option := range options {
		shown = append(shown, guest.Text(option))
	}
	return orEmpty(Wait(c, func(origin types.Origin) wit.Result[wit.Option[string], types.Error] {
		return ui.Select(c.Raw, origin, guest.Text(title), shown, noTimeout)
	}))
}

// Input asks for a line of text, and gives "" if there was none.
func (c *Context) Input(title string) (string, error) {
	return orEmpty(Wait(c, func(origin types.Origin) wit.Result[wit.Option[string], types.Error] {
		return ui.Input(c.Raw, origin, guest.Text(title), wit.None[string](), noTimeout)
	}))
}
