package script

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/hubward/hubward/internal/limit"
)

// cheapAttributes take the same time whatever the size of their receiver.
var cheapAttributes = map[string]bool{
	"append": true, "get": true, "add": true, "discard": true, "popitem": true, "startswith": true, "endswith": true,
	"row": true, "parameters": true, "clusters": true,
}

// cheapFunctions are the same among Starlark's functions.
var cheapFunctions = []string{"len", "type", "bool", "range", "hasattr", "chr", "ord", "abs"}

// beforeBinary counts an operation, and refuses one whose result would be too large before that is made.
func (e *execution) beforeBinary(op syntax.Token, x, y starlark.Value) error {
	format, isText := x.(starlark.String)
	switch {
	case op == syntax.IN, op == syntax.NOT_IN:
		return e.beforeSearch(y, x)
	case op == syntax.STAR:
		return cmp.Or(e.beforeRepeat(x, y), e.beforeRepeat(y, x), e.chargeFor(x, y))
	case op == syntax.PERCENT && isText:
		uses := 1
		if _, byName := y.(*starlark.Dict); byName {
			uses = strings.Count(string(format), "%")
		}
		return e.beforeFormat(format, uses, y)
	}
	return e.chargeFor(x, y)
}

func (e *execution) beforeRepeat(repeated, times starlark.Value) error {
	count, isInteger := times.(starlark.Int)
	length := int64(starlark.Len(repeated))
	if !isInteger || length <= 0 || count.Sign() <= 0 {
		return nil
	}
	total := int64(math.MaxInt32)
	if small, fits := count.Int64(); fits {
		total = min(small, total)
	}
	measure := listSize
	switch repeated.(type) {
	case starlark.String, starlark.Bytes:
		measure = textSize
	}
	bytes, err := measure(total * min(length, math.MaxInt32))
	return cmp.Or(err, e.charge(bytes))
}

func (e *execution) beforeSearch(among, sought starlark.Value) error {
	switch among.(type) {
	case starlark.String, starlark.Bytes:
		return e.chargeFor(among)
	case *starlark.List, starlark.Tuple:
		weight, err := e.weigh(sought)
		// Most comparisons end early.
		return cmp.Or(err, e.charge(int64(starlark.Len(among))*(bytesPerStep+weight/valueBytes)))
	}
	_, err := e.weigh(sought)
	return err
}

// beforeFormat counts a format in which each argument may be used so many times.
func (e *execution) beforeFormat(format starlark.String, uses int, args ...starlark.Value) error {
	var heaviest int64
	for _, arg := range args {
		weight, err := e.weigh(arg)
		if err != nil {
			return err
		}
		heaviest = max(heaviest, weight)
	}
	if int64(uses)*heaviest > limit.ScriptDataBytes {
		return errData
	}
	return e.charge(int64(len(format)) + int64(uses)*heaviest)
}

// meteredMethod returns a method that counts its work. Any other value is returned as it is.
func meteredMethod(value starlark.Value) starlark.Value {
	if method, isBuiltin := value.(*starlark.Builtin); isBuiltin && method.Receiver() != nil {
		return metered(method)
	}
	return value
}

// metered wraps one of Starlark's functions or methods.
func metered(builtin *starlark.Builtin) *starlark.Builtin {
	return starlark.NewBuiltin(builtin.Name(), func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		e, all := executionOf(thread), slices.Clip(args)
		for _, pair := range named {
			all = append(all, pair[1])
		}
		var err error
		if receiver := builtin.Receiver(); receiver == nil {
			err = e.beforeFunction(builtin.Name(), all)
		} else if text, isText := receiver.(starlark.String); isText {
			err = e.beforeTextMethod(text, builtin.Name(), all)
		} else {
			err = e.beforeMethod(receiver, builtin.Name(), all)
		}
		if err != nil {
			return nil, err
		}
		result, err := builtin.CallInternal(thread, args, named)
		if err != nil {
			return nil, err
		}
		return e.afterCall(builtin, args, named, result)
	})
}

func (e *execution) afterCall(builtin *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple, result starlark.Value) (starlark.Value, error) {
	switch builtin.Name() {
	case "getattr":
		return meteredMethod(result), nil
	case "dict":
		e.noteUpdated(result, args, named)
	case "update":
		e.noteUpdated(builtin.Receiver(), args, named)
	case "setdefault":
		e.noteMade(builtin.Receiver())
		return result, nil
	case "pop", "min", "max", "elems", "elem_ords":
		return result, nil // It was there before, or is only a view.
	case "zip", "enumerate", "items":
		return result, e.charge(int64(starlark.Len(result)) * itemBytes * int64(max(len(args), 2)+2))
	}
	return result, e.chargeFor(result)
}

func (e *execution) beforeFunction(name string, args starlark.Tuple) error {
	switch name {
	case "str", "repr", "print", "fail":
		_, err := e.weigh(args)
		return err
	case "int":
		// Reading digits takes quadratic time.
		if len(args) > 0 && starlark.Len(args[0]) > limit.ScriptIntegerBits {
			return errInteger
		}
	case "sorted":
		if len(args) > 0 {
			items := int64(min(max(starlark.Len(args[0]), 0), limit.ScriptItems))
			return cmp.Or(e.chargeFor(args...), e.charge(items*valueBytes*int64(bits.Len64(uint64(items)))))
		}
	case "set":
		if len(args) > 0 {
			return cmp.Or(e.chargeFor(args...), e.charge(int64(min(max(starlark.Len(args[0]), 0), limit.ScriptItems))*entryBytes))
		}
	}
	return e.chargeFor(args...)
}

func (e *execution) beforeMethod(receiver starlark.Value, name string, args starlark.Tuple) error {
	_, isList := receiver.(*starlark.List)
	switch {
	case (name == "index" || name == "remove") && len(args) > 0:
		return e.beforeSearch(receiver, args[0])
	case name == "pop" && isList && len(args) > 0, name == "insert":
		// Moving items along is much quicker than making them.
		return e.charge(int64(starlark.Len(receiver)))
	case name == "pop", name == "setdefault", cheapAttributes[name]:
		return nil
	case name == "extend", name == "update":
		_, err := size(receiver)
		return cmp.Or(err, e.chargeFor(args...))
	}
	return cmp.Or(e.chargeFor(receiver), e.chargeFor(args...))
}

func (e *execution) beforeTextMethod(text starlark.String, name string, args starlark.Tuple) error {
	if err := cmp.Or(e.chargeFor(text), e.chargeFor(args...)); err != nil || len(args) == 0 {
		return err
	}
	var err error
	first, _ := args[0].(starlark.String)
	switch name {
	case "format":
		err = e.beforeFormat(text, strings.Count(string(text), "{"), args...)
	case "join":
		_, err = textSize(joinedSize(text, args[0]))
	case "split", "rsplit":
		if len(args) == 1 && first != "" {
			_, err = listSize(int64(strings.Count(string(text), string(first))))
		}
	case "replace":
		if len(args) > 1 {
			_, err = textSize(replacedSize(text, first, args[1:]))
		}
	}
	return err
}

func joinedSize(separator starlark.String, parts starlark.Value) (bytes int64) {
	if iterable, is := parts.(starlark.Iterable); is {
		for part := range starlark.Elements(iterable) {
			bytes += int64(len(separator) + max(starlark.Len(part), 0))
		}
	}
	return bytes - int64(len(separator))
}

// replacedSize takes the new text, and perhaps a count.
func replacedSize(text, old starlark.String, rest starlark.Tuple) int64 {
	count := strings.Count(string(text), string(old))
	if most, err := starlark.AsInt32(rest[len(rest)-1]); err == nil && most >= 0 {
		count = min(count, most)
	}
	return int64(len(text)) + int64(count)*int64(starlark.Len(rest[0])-len(old))
}
