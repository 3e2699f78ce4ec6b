package carrel

import (
	"encoding/json"
	"strconv"
	"strings"

	"carrel/internal/guest"
	"carrel/wit/history"
	"carrel/wit/registry"
	"carrel/wit/values"
)

// Place names a part of a payload or of the history, which stays with the host until it is read. In
// an answer, a place stands for what is there.
type Place string

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// OnLazily is On for an event that holds the conversation. The place lasts until handle returns.
func OnLazily[A any](ctx *Context, event string, handle func(ctx *Context, event Place) (A, error)) error {
	handler := addHandler(decoding(func(ctx *Context, payload [1]Place) (A, error) {
		defer values.Release(ctx.Raw, string(payload[0]))
		return handle(ctx, payload[0])
	}))
	return done(registry.SubscribeLazily(ctx.Raw, guest.Text(event), handler, 0))
}

// Entries gives the places of the entries from the root of the history to its leaf.
func (c *Context) Entries() ([]Place, error) {
	listing, err := Check(history.ListEntries(c.Raw, history.SelectionBranch))
	var entries []Place
	for _, run := range listing.Runs {
		entries = Place(listing.Entries).appendItems(entries, run.Start, run.End)
	}
	return entries, err
}

// Get gives the place of an object's member.
func (p Place) Get(key string) Place { return p + "/" + Place(pointerEscapes.Replace(guest.Text(key))) }

// Items gives the places of a list's items.
func (p Place) Items() ([]Place, error) {
	count, err := Check(values.Count(guest.Root, string(p)))
	return p.appendItems(nil, 0, count), err
}

// Text gives the string there, or else "".
func (p Place) Text() (string, error) { return orEmpty(Check(values.ReadText(guest.Root, string(p)))) }

// Decode reads the whole value there into target, and leaves that alone if there is none.
func (p Place) Decode(target any) error {
	text, err := orEmpty(Check(values.Read(guest.Root, string(p))))
	if text == "" {
		return err
	}
	return json.Unmarshal([]byte(text), target)
}

// With stands in an answer for the object there, with another value for one member.
func (p Place) With(key string, value any) any { return changed{p, key, value} }

// The host wants the place first, which a map would not see to.
type changed struct {
	place Place
	key   string
	value any
}

func (c changed) MarshalJSON() ([]byte, error) {
	place, _ := json.Marshal(c.place)
	member, err := json.Marshal(map[string]any{c.key: c.value})
	if err != nil {
		return nil, err
	}
	return []byte("{" + string(place) + ":null," + string(member[1:])), nil
}

func (p Place) appendItems(items []Place, start, end uint32) []Place {
	for index := start; index < end; index++ {
		items = append(items, p+"/"+Place(strconv.Itoa(int(index))))
	}
	return items
}
