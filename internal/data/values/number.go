package values

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Float returns a number as Helm would read it from a file, and whether Go's templates then print it as it was written.
// A million they print as 1e+06.
func Float(value any) (float float64, printsBack, isNumber bool) {
	switch typed := value.(type) {
	case int64:
		return float64(typed), -1e6 < typed && typed < 1e6, true
	case json.Number:
		float, err := typed.Float64()
		return float, fmt.Sprint(float) == typed.String(), err == nil
	}
	return 0, false, false
}

// IsWholeDecimal reports whether a value is a number such as 1.0.
func IsWholeDecimal(value any) bool {
	decimal, _ := value.(json.Number)
	return strings.HasSuffix(decimal.String(), ".0")
}

// Contains reports whether some scalar, at any depth of a value, passes a test.
func Contains(value any, passes func(scalar any) bool) bool {
	switch typed := value.(type) {
	case []any:
		for _, item := range typed {
			if Contains(item, passes) {
				return true
			}
		}
		return false
	case Map:
		for _, member := range typed {
			if Contains(member, passes) {
				return true
			}
		}
		return false
	}
	return passes(value)
}

// Convert returns a copy of a map in which each scalar, at any depth, has been converted.
func Convert(members Map, convert func(scalar any) any) Map {
	copied := make(Map, len(members))
	for key, member := range members {
		copied[key] = ConvertValue(member, convert)
	}
	return copied
}

// ConvertValue is Convert for a value of any type.
func ConvertValue(value any, convert func(scalar any) any) any {
	switch typed := value.(type) {
	case Map:
		return Convert(typed, convert)
	case []any:
		copied := make([]any, len(typed))
		for i, item := range typed {
			copied[i] = ConvertValue(item, convert)
		}
		return copied
	}
	return convert(value)
}

// Parameter returns what the text of a value means to Helm's --set.
func Parameter(text string) any {
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && (text == "0" || text[0] != '0') {
		return number
	}
	return text
}
