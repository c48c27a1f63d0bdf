package safetext

import (
	"bytes"
	"encoding/json"
)

// MapStrings changes every string and key of a value that was decoded from JSON.
func MapStrings(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case []any:
		for i := range value {
			value[i] = MapStrings(value[i], change)
		}
	case map[string]any:
		changed := make(map[string]any, len(value))
		for key, field := range value {
			changed[change(key)] = MapStrings(field, change)
		}
		return changed
	}
	return value
}

// RedactFields returns a value with Redact applied to every string of its JSON form.
func RedactFields[T any](value T, secrets ...string) (clean T, err error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return clean, err
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return clean, err
	}
	if encoded, err = json.Marshal(MapStrings(tree, func(text string) string { return Redact(text, secrets...) })); err != nil {
		return clean, err
	}
	return clean, json.Unmarshal(encoded, &clean)
}
