package carrel

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// A type that holds itself would have no end.
const deepestType = 16

// schema is JSON Schema.
type schema struct {
	Type        string             `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Required    []string           `json:"required,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
}

func schemaOf(kind reflect.Type, depth int) (result *schema, err error) {
	result = &schema{}
	switch zero := reflect.Zero(kind); {
	case depth > deepestType:
		err = fmt.Errorf("%s is nested too deeply", kind)
	case reflect.PointerTo(kind).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), kind == reflect.TypeFor[[]byte](), kind.Kind() == reflect.String:
		result.Type = "string"
	case kind.Kind() == reflect.Interface, kind == reflect.TypeFor[json.RawMessage]():
	case kind.Kind() == reflect.Bool:
		result.Type = "boolean"
	case zero.CanInt(), zero.CanUint():
		result.Type = "integer"
	case zero.CanFloat():
		result.Type = "number"
	case kind.Kind() == reflect.Pointer:
		return schemaOf(kind.Elem(), depth+1)
	case kind.Kind() == reflect.Slice, kind.Kind() == reflect.Array:
		result.Type = "array"
		result.Items, err = schemaOf(kind.Elem(), depth+1)
	case kind.Kind() == reflect.Map:
		result.Type = "object"
		result.Values, err = schemaOf(kind.Elem(), depth+1)
	case kind.Kind() == reflect.Struct:
		result.Type = "object"
		err = result.addFields(kind, depth)
	default:
		err = fmt.Errorf("JSON cannot hold a %s", kind)
	}
	return result, err
}

func (s *schema) addFields(kind reflect.Type, depth int) error {
	s.Properties = map[string]*schema{}
	for _, field := range reflect.VisibleFields(kind) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || field.Anonymous || name == "-" {
			continue
		}
		property, err := schemaOf(field.Type, depth+1)
		if err != nil {
			return err
		}
		name = cmp.Or(name, field.Name)
		property.Description = field.Tag.Get("description")
		s.Properties[name] = property
		if field.Type.Kind() != reflect.Pointer && !strings.Contains(options, "omit") {
			s.Required = append(s.Required, name)
		}
	}
	return nil
}

// decode also refuses an object that lacks a required field, which Go would leave at zero.
func (s *schema) decode(text json.RawMessage, target any) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(text, &given); err != nil {
		return err
	}
	for _, name := range s.Required {
		if given[name] == nil {
			return fmt.Errorf("`%s` is missing", name)
		}
	}
	return json.Unmarshal(text, target)
}
