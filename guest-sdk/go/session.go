package carrel

import (
	"encoding/json"

	"carrel/internal/guest"
	"carrel/wit"
	"carrel/wit/control"
	"carrel/wit/history"
	"carrel/wit/messages"
	"carrel/wit/session"
	"carrel/wit/types"
)

// Info gives the session's id, working folder and mode.
func (c *Context) Info() (session.Info, error) { return Check(session.GetInfo(c.Raw)) }

// IsIdle says whether no turn or compaction is running or about to.
func (c *Context) IsIdle() (bool, error) { return Check(session.IsIdle(c.Raw)) }

// WaitForIdle waits until IsIdle. A tool would wait for itself, and is refused.
func (c *Context) WaitForIdle() error {
	_, err := Wait(c, func(origin types.Origin) answer { return session.WaitForIdle(c.Raw, origin) })
	return err
}

// SessionName gives "" if the session has none.
func (c *Context) SessionName() (string, error) { return orEmpty(Check(session.GetSessionName(c.Raw))) }

// SetSessionName renames the session.
func (c *Context) SetSessionName(name string) error {
	return done(session.SetSessionName(c.Raw, guest.Text(name)))
}

// Branch decodes the entries from the root of the history to its leaf into a slice. For a long
// history use [Context.Entries].
func (c *Context) Branch(entries any) error {
	text, err := Check(history.GetEntries(c.Raw, history.SelectionBranch))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), entries)
}

// AppendEntry stores data in the history, where the model does not see it.
func (c *Context) AppendEntry(customType string, data any) error {
	return withJSON(data, func(text string) answer {
		return history.AppendEntry(c.Raw, guest.Text(customType), wit.Some(text))
	})
}

// SendUserMessage starts a turn, and does not wait for it.
func (c *Context) SendUserMessage(text string) error {
	return withJSON(text, func(content string) answer { return messages.SendUserMessage(c.Raw, c.call.ID, content, "{}") })
}

// Reload reloads the session's extensions. A command waits for that, and its context is then stale.
func (c *Context) Reload() error {
	_, err := Wait(c, func(origin types.Origin) wit.Result[control.Outcome, types.Error] {
		return control.Reload(c.Raw, origin)
	})
	return err
}

// NewSession starts a new session. A command waits for that, and gets a context for the new one.
// That is nil if it was vetoed, or is queued because something else asked.
func (c *Context) NewSession() (*Context, error) {
	outcome, err := Wait(c, func(origin types.Origin) wit.Result[control.Outcome, types.Error] {
		return control.NewSession(c.Raw, origin, wit.None[string]())
	})
	if err != nil || outcome.Tag() != control.OutcomeDone || outcome.Done().Tag() == wit.OptionNone {
		return nil, err
	}
	return &Context{c.Context, outcome.Done().Some(), c.call}, nil
}
