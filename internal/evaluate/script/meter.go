package script

import (
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/hubward/hubward/internal/limit"
)

// What things count as. These are near to what they take, and do not depend on the machine.
const (
	bytesPerStep = 8
	// callSteps is the least that Starlark counts for a call.
	callSteps = 10

	itemBytes  = 16
	tableBytes = 512
	entryBytes = 64
	// valueBytes and mapBytes are for data that is walked at any depth.
	valueBytes = 32
	mapBytes   = 128
)

var (
	errDepth   = overLimit("the calls nest deeper than the limit of %d: does a function call itself without end?", limit.ScriptDepth)
	errText    = overLimit("a string is over the limit of %d MiB", limit.ScriptTextBytes>>20)
	errItems   = overLimit("a list, dict or set is over the limit of %d items", limit.ScriptItems)
	errInteger = overLimit("an integer is over the limit of %d bits", limit.ScriptIntegerBits)
	errNesting = overLimit("a value contains itself, or nests deeper than the limit of %d levels", limit.DocumentDepth)
	errData    = overLimit("a value is over the limit of %d MiB, counting each part as often as it is used", limit.ScriptDataBytes>>20)
)

func (e *execution) steps() int64 { return int64(min(e.thread.Steps, math.MaxInt64)) }

func (e *execution) tooManySteps() error {
	return overLimit("the script is over the limit of %d steps: is there an endless loop?", e.Steps)
}

// check stops a run that is over a limit, and has Starlark call it again before the stack could pass its own.
func (e *execution) check() {
	room := limit.ScriptDepth - e.thread.CallStackDepth()
	switch {
	case e.steps() > e.Steps:
		e.stopped = e.tooManySteps()
	case room < 0:
		e.stopped = errDepth
	case e.ctx.Err() != nil:
		e.stopped = e.ctx.Err()
	default:
		e.thread.SetMaxExecutionSteps(uint64(min(e.steps()+int64(room+1)*callSteps, e.Steps+1)))
		return
	}
	e.thread.Cancel(e.stopped.Error())
}

// charge counts bytes that are about to be read or made, or just were.
func (e *execution) charge(bytes int64) error {
	if e.thread.Steps += uint64(bytes / bytesPerStep); e.steps() > e.Steps {
		return e.tooManySteps()
	}
	return nil
}

// size returns what a value takes without its members, or an error if it is over a limit.
func size(value starlark.Value) (int64, error) {
	switch typed := value.(type) {
	case starlark.String, starlark.Bytes:
		return textSize(int64(starlark.Len(value)))
	case starlark.Int:
		if _, fits := typed.Int64(); fits {
			return 0, nil
		} else if bits := typed.BigInt().BitLen(); bits <= limit.ScriptIntegerBits {
			return int64(bits), nil
		}
		return 0, errInteger
	case *starlark.Dict, *starlark.Set:
		bytes, err := listSize(int64(starlark.Len(value)))
		return tableBytes + bytes*(entryBytes/itemBytes), err
	}
	return listSize(int64(max(starlark.Len(value), 0)))
}

func textSize(bytes int64) (int64, error) {
	if bytes > limit.ScriptTextBytes {
		return 0, errText
	}
	return bytes, nil
}

func listSize(items int64) (int64, error) {
	if items > limit.ScriptItems {
		return 0, errItems
	}
	return items * itemBytes, nil
}

// chargeFor counts some values without their members.
func (e *execution) chargeFor(some ...starlark.Value) error {
	var total int64
	for _, value := range some {
		bytes, err := size(value)
		if err != nil {
			return err
		}
		total += bytes
	}
	return e.charge(total)
}

// weigh counts a value with all its members, each as often as a walk would come to it.
func (e *execution) weigh(value starlark.Value) (weight int64, err error) {
	err = addWeight(value, 0, &weight)
	if overdrawn := e.charge(weight); err == nil {
		err = overdrawn
	}
	return weight, err
}

func addWeight(value starlark.Value, depth int, weight *int64) error {
	var members starlark.Iterable
	switch typed := value.(type) {
	case starlark.String, starlark.Bytes:
		*weight += int64(starlark.Len(value))
	case *starlark.Dict:
		return addDictWeight(typed, depth, weight)
	case *starlark.List, starlark.Tuple, *starlark.Set:
		members, _ = value.(starlark.Iterable)
	case *brokenCluster:
		return typed.touch()
	}
	switch *weight += valueBytes; {
	case *weight > limit.ScriptDataBytes:
		return errData
	case members == nil:
		return nil
	case depth > limit.DocumentDepth:
		return errNesting
	}
	for member := range starlark.Elements(members) {
		if err := addWeight(member, depth+1, weight); err != nil {
			return err
		}
	}
	return nil
}

func addDictWeight(dict *starlark.Dict, depth int, weight *int64) error {
	if *weight += valueBytes + mapBytes; *weight > limit.ScriptDataBytes {
		return errData
	} else if depth > limit.DocumentDepth {
		return errNesting
	}
	for key, member := range dict.Entries() {
		if text, isText := key.(starlark.String); isText {
			*weight += int64(len(text))
		} else if err := addWeight(key, depth+1, weight); err != nil {
			return err
		}
		if err := addWeight(member, depth+1, weight); err != nil {
			return err
		}
	}
	return nil
}

type hookFunc func(e *execution, args starlark.Tuple) (starlark.Value, error)

// addHooks adds the functions that instrument calls.
func addHooks(names starlark.StringDict) {
	add := func(name string, do hookFunc) {
		names[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			return do(executionOf(thread), args)
		})
	}
	add(hookMade, func(e *execution, args starlark.Tuple) (starlark.Value, error) {
		e.noteMade(args[0])
		return args[0], e.chargeFor(args[0])
	})
	add(hookSliced, func(e *execution, args starlark.Tuple) (starlark.Value, error) {
		if _, copied := args[0].(*starlark.List); !copied {
			return args[0], nil
		}
		return args[0], e.chargeFor(args[0])
	})
	add(hookDict, func(e *execution, args starlark.Tuple) (starlark.Value, error) {
		e.noteWritten(args[0], args[1])
		return args[0], e.chargeFor(args[0])
	})
	add(hookMethod, func(_ *execution, args starlark.Tuple) (starlark.Value, error) { return meteredMethod(args[0]), nil })
	add(hookStored, func(e *execution, args starlark.Tuple) (starlark.Value, error) {
		e.noteStored(args[0], args[1])
		return starlark.None, e.chargeFor(args[1])
	})
	for _, op := range []syntax.Token{
		syntax.PLUS, syntax.MINUS, syntax.STAR, syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT,
		syntax.AMP, syntax.PIPE, syntax.CIRCUMFLEX, syntax.LTLT, syntax.GTGT, syntax.IN, syntax.NOT_IN,
	} {
		add(hookOperator+op.String(), func(e *execution, args starlark.Tuple) (starlark.Value, error) { return e.binary(op, args[0], args[1]) })
		add(hookAssign+op.String(), func(e *execution, args starlark.Tuple) (starlark.Value, error) {
			return args[1], e.beforeAssign(op, args[0], args[1])
		})
	}
	for _, op := range []syntax.Token{syntax.EQL, syntax.NEQ, syntax.LT, syntax.GT, syntax.LE, syntax.GE} {
		add(hookOperator+op.String(), func(e *execution, args starlark.Tuple) (starlark.Value, error) {
			return e.compare(op, args[0], args[1])
		})
	}
}

func (e *execution) binary(op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	if err := e.beforeBinary(op, x, y); err != nil {
		return nil, err
	}
	result, err := starlark.Binary(op, x, y)
	if err == nil {
		_, err = size(result)
		e.noteMade(result, x, y)
	}
	return result, err
}

// beforeAssign counts only what is added to a list or a dict, which grows in place.
func (e *execution) beforeAssign(op syntax.Token, x, y starlark.Value) error {
	if _, err := size(x); err != nil {
		return err
	}
	_, isList := x.(*starlark.List)
	_, isDict := x.(*starlark.Dict)
	if isList && op == syntax.PLUS || isDict && op == syntax.PIPE {
		e.noteCopied(x, y)
		return e.chargeFor(y)
	}
	return e.beforeBinary(op, x, y)
}

func (e *execution) compare(op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	ordered := op != syntax.EQL && op != syntax.NEQ
	if length := starlark.Len(x); length > 0 && x.Type() == y.Type() && (ordered || length == starlark.Len(y)) {
		if _, err := e.weigh(x); err != nil {
			return nil, err
		}
	}
	// Starlark's own bound, of ten levels, is less than a chart's values may have.
	holds, err := starlark.CompareDepth(op, x, y, limit.DocumentDepth+2)
	return starlark.Bool(holds), err
}
