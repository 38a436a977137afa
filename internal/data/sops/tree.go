package sops

import (
	"fmt"
	"strconv"
	"time"
)

type shape int

const (
	shapeScalar shape = iota
	shapeMap
	shapeList
	// A comment stands among the children of a map or a list. An inline one belongs on the line of the child after it.
	shapeComment
	shapeInlineComment
)

// node is a part of a file of any format, in the file's order, which the MAC depends on.
type node struct {
	shape shape
	// key is set on the children of a map.
	key string
	// value is nil, a string, an int, a float64, a bool or a time.Time.
	value    any
	children []node
	// line is 0 where the format does not tell.
	line int
}

func (n node) isComment() bool { return n.shape == shapeComment || n.shape == shapeInlineComment }

func (n node) text() string {
	text, _ := n.value.(string)
	return text
}

// child returns nil if a map lacks the key.
func (n node) child(key string) *node {
	for i, child := range n.children {
		if child.key == key && !child.isComment() {
			return &n.children[i]
		}
	}
	return nil
}

// spelling returns a scalar as the MAC covers it.
func spelling(value any) string {
	switch value := value.(type) {
	case bool:
		if value {
			return "True"
		}
		return "False"
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case time.Time:
		return value.Format(time.RFC3339Nano)
	default:
		return fmt.Sprint(value)
	}
}

// Error is a fault in a file. It never quotes plain text.
type Error struct {
	// Line is 0 where no one line is at fault.
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorf(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...)}
}
