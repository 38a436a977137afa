package values

import (
	"strconv"
	"strings"
)

// mostSegments bounds the parts of one key that has dots of its own, since trying each length takes quadratic time.
const mostSegments = 128

// Step takes the first step of a path into a map or list, and says how many segments that used:
// more than one for a key that has dots of its own, and none when there is no such member.
func Step(from any, path []string) (member any, used int) {
	switch typed := from.(type) {
	case Map:
		for used = 1; used <= min(len(path), mostSegments); used++ {
			member, exists := typed[strings.Join(path[:used], ".")]
			if exists && (used == len(path) || !isScalar(member)) {
				return member, used
			}
		}
	case []any:
		if index, err := strconv.Atoi(path[0]); err == nil && index >= 0 && index < len(typed) {
			return typed[index], 1
		}
	}
	return nil, 0
}

func isScalar(value any) bool {
	_, scalar := ScalarText(value)
	return scalar
}

// Lookup returns the value at a dotted path. A null counts as absent.
func Lookup(from Map, dotted string) (value any, exists bool) {
	if value = from[dotted]; value != nil || !strings.Contains(dotted, ".") {
		return value, value != nil
	}
	value = from
	for path := strings.Split(dotted, "."); len(path) > 0; {
		var used int
		if value, used = Step(value, path); used == 0 {
			return nil, false
		}
		path = path[used:]
	}
	return value, value != nil
}
