package v1alpha1

import (
	"bytes"
	"encoding/json"
)

// Values is free-form data written by users. Its members are nil, bool, string, int64, json.Number
// (a decimal, as it was written), []any and map[string]any; never float64.
type Values map[string]any

// UnmarshalJSON decodes an object without passing any number through float64.
func (v *Values) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var decoded map[string]any
	if err := decoder.Decode(&decoded); err != nil {
		return err
	}
	narrowIntegers(decoded)
	*v = decoded
	return nil
}

func narrowIntegers(value any) any {
	switch typed := value.(type) {
	case json.Number:
		if integer, err := typed.Int64(); err == nil {
			return integer
		}
	case []any:
		for i, item := range typed {
			typed[i] = narrowIntegers(item)
		}
	case map[string]any:
		for key, item := range typed {
			typed[key] = narrowIntegers(item)
		}
	}
	return value
}
