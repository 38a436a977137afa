package document

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Errorf returns a problem at the node. At a nil one it has no position, until Blame gives it one.
func (n *Node) Errorf(format string, args ...any) v1alpha1.Problem {
	if n == nil {
		return Errorf("", 0, format, args...)
	}
	return Errorf(n.File, n.Line, format, args...)
}

// Warningf is Errorf for a warning.
func (n *Node) Warningf(format string, args ...any) v1alpha1.Problem {
	problem := n.Errorf(format, args...)
	problem.Severity = v1alpha1.SeverityWarning
	return problem
}

// Blame makes an error a problem at the node, unless it has a position already. A FieldError is placed at its field.
func (n *Node) Blame(err error) v1alpha1.Problem {
	if problem, placed := errors.AsType[v1alpha1.Problem](err); placed && problem.File != "" {
		return problem
	}
	problem := n.Errorf("%v", err)
	if field, isField := errors.AsType[*FieldError](err); isField {
		problem.Line = n.LineOf(field.Path...)
	}
	return problem
}

// Errorf returns a problem of severity error.
func Errorf(file string, line int, format string, args ...any) v1alpha1.Problem {
	return v1alpha1.Problem{Severity: v1alpha1.SeverityError, File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}

// Warningf returns a problem of severity warning.
func Warningf(file string, line int, format string, args ...any) v1alpha1.Problem {
	problem := Errorf(file, line, format, args...)
	problem.Severity = v1alpha1.SeverityWarning
	return problem
}

// FieldError is a mistake in one field of a value. Node.Blame finds its line.
type FieldError struct {
	// Path is keys and list indexes.
	Path    []string
	Message string
	// unknown says that the message already names the last key.
	unknown bool
}

// FieldErrorf returns a mistake at a dotted path.
func FieldErrorf(dotted, format string, args ...any) error {
	return &FieldError{Path: strings.Split(dotted, "."), Message: fmt.Sprintf(format, args...)}
}

// Error gives the path, then the mistake.
func (e *FieldError) Error() string {
	path := e.Path
	if e.unknown {
		path = path[:len(path)-1]
	}
	var text strings.Builder
	for _, key := range path {
		if _, err := strconv.Atoi(key); err == nil {
			text.WriteString("[" + key + "]")
		} else {
			text.WriteString("." + key)
		}
	}
	if text.Len() == 0 {
		return e.Message
	}
	return strings.TrimPrefix(text.String(), ".") + ": " + e.Message
}

func (e *FieldError) within(key string) *FieldError {
	e.Path = append([]string{key}, e.Path...)
	return e
}
