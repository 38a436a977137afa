package values

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Plain returns what an unquoted scalar means. A number that would not print back as written stays text.
func Plain(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE":
		return true
	case "false", "False", "FALSE":
		return false
	}
	if first := text[0]; first != '-' && (first < '0' || first > '9') {
		return text
	}
	if strings.Contains(text, ".") {
		places := -1
		if strings.HasSuffix(text, ".0") {
			places = 1
		}
		if decimal, err := strconv.ParseFloat(text, 64); err == nil && strconv.FormatFloat(decimal, 'f', places, 64) == text {
			return json.Number(text)
		}
	} else if integer, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(integer, 10) == text {
		return integer
	}
	return text
}

// ScalarText returns the text of a string, number or boolean.
func ScalarText(value any) (text string, isScalar bool) {
	switch typed := value.(type) {
	case string:
		return typed, true
	case bool:
		return strconv.FormatBool(typed), true
	case int64:
		return strconv.FormatInt(typed, 10), true
	case json.Number:
		return string(typed), true
	}
	return "", false
}

// Text returns a scalar as it was written, and anything else as JSON.
func Text(value any) string {
	if text, isScalar := ScalarText(value); isScalar {
		return text
	}
	return JSON(value)
}

// JSON returns a value as one line of JSON.
func JSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Describe names a value's type for a message, without giving the value away.
func Describe(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "a list"
	case Map:
		return "a map"
	default:
		return "a number"
	}
}
