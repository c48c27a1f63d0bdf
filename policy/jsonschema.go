package policy

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"
)

type object = map[string]any

// JSONSchema returns a draft-07 JSON Schema of the file, for editors. It asks
// for the usual spelling, such as auto for Auto, and cannot judge conditions.
func JSONSchema() []byte {
	root := schema.jsonSchema(merge(defaults()).Get)
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	root["title"] = "reviewloop policy"
	root["description"] = "What reviewloop watches, and what it may do on its own."
	root["properties"].(object)[schemaKey] = object{"type": "string", "description": "Where an editor finds this schema."}
	data, err := json.MarshalIndent(root, "", "  ")
	must(err)
	return append(data, '\n')
}

func (k *key) jsonSchema(defaultOf func(path string) any) object {
	var s object
	switch {
	case k.children != nil && k.isList():
		s = object{"type": []string{"array", "null"}, "items": k.sectionSchema(defaultOf), "maxItems": k.mostEntries()}
	case k.children != nil:
		s = k.sectionSchema(defaultOf)
	case k.isList():
		entry := k.scalarSchema(k.kind.Elem())
		s = object{"anyOf": []object{{"type": "array", "items": entry}, {"type": "string"}}}
	default:
		s = k.scalarSchema(k.kind)
	}
	s["description"] = k.meaning() + "."
	if k.children != nil || strings.Contains(k.path, "[]") {
		return s
	}
	usual := defaultOf(k.path)
	s["default"] = k.written(usual)
	if isNothing(reflect.ValueOf(usual)) {
		allowNull(s)
	}
	return s
}

func allowNull(s object) {
	if choices, ok := s["anyOf"].([]object); ok {
		s["anyOf"] = append(choices, object{"type": "null"})
	} else {
		s["type"] = []any{s["type"], "null"}
	}
}

func (k *key) sectionSchema(defaultOf func(path string) any) object {
	properties := object{}
	var required []string
	for _, child := range k.children {
		if child.misplaced() {
			continue
		}
		properties[child.name] = child.jsonSchema(defaultOf)
		if child.isRequired() {
			required = append(required, child.name)
		}
	}
	s := object{"type": "object", "properties": properties, "additionalProperties": false}
	if required != nil {
		s["required"] = required
	} else {
		allowNull(s)
	}
	return s
}

func (k *key) scalarSchema(kind reflect.Type) object {
	switch form := k.tag.Get("as"); {
	case k.choices() != nil:
		return object{"type": "string", "enum": k.choices()}
	case kind == reflect.TypeFor[time.Duration]():
		text := object{
			"type": "string", "pattern": `^(([0-9]*\.)?[0-9]+ *(ms|s|m|h|d|w|(millisecond|sec|second|min|minute|hr|hour|day|week)s?) *)+$`,
			"patternErrorMessage": "Write a length of time with its unit, such as 30s, 5m or 7d.",
		}
		if k.tag.Get("min") != "" {
			text["not"] = object{"type": "string", "pattern": "^[^1-9]*$"}
			return text
		}
		return object{"anyOf": []object{text, {"enum": []any{0, "0"}}}}
	case kind.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case kind.Kind() == reflect.Int:
		least, most := k.bounds()
		return object{"type": "integer", "minimum": least, "maximum": most}
	case kind.Kind() == reflect.Float64:
		least, most := k.bounds()
		return object{"type": "number", "minimum": least, "maximum": most}
	case form == "argv" || form == "shell" || k.name == "when": // As in [sleep, 5], or when: true.
		return object{"type": []string{"string", "number", "boolean"}}
	case form == "url":
		return object{"type": "string", "pattern": "^(https?://.+)?$"}
	case form == "repo":
		return object{"type": "string", "pattern": "./."}
	}
	return object{"type": "string"}
}
