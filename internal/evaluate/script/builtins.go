package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/hubward/hubward/internal/data/document"
	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/evaluate/template"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	formatYAML = "yaml"
	formatJSON = "json"
	// textFactor is how many times slower it is to parse or write YAML than to copy it.
	textFactor = 40
	// copyFactor is the same for converting data, against walking it.
	copyFactor = 8
)

var (
	builtInOnce sync.Once
	builtIn     starlark.StringDict
)

// predeclared returns the names that every file has.
func predeclared() starlark.StringDict {
	builtInOnce.Do(func() {
		builtIn = starlark.StringDict{
			formatYAML: module(formatYAML, starlark.StringDict{"decode_all": function("yaml.decode_all", decodeAll)}),
			formatJSON: module(formatJSON, starlark.StringDict{}),
			"merge":    function("merge", merge),
			"sum":      function("sum", sum),
		}
		for name, value := range starlark.Universe {
			if builtin, is := value.(*starlark.Builtin); is && !slices.Contains(cheapFunctions, name) {
				builtIn[name] = metered(builtin)
			}
		}
		addHooks(builtIn)
	})
	return builtIn
}

// function returns one of ours, whose errors start with its name.
func function(name string, do hookFunc) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if len(named) > 0 {
			return nil, fmt.Errorf("%s: unexpected keyword argument %s", name, named[0][0])
		}
		result, err := do(executionOf(thread), args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return result, nil
	})
}

func onlyText(args starlark.Tuple) (string, error) {
	if len(args) != 1 {
		return "", fmt.Errorf("it takes one string, and got %d arguments", len(args))
	} else if text, isText := args[0].(starlark.String); isText {
		return string(text), nil
	}
	return "", fmt.Errorf("it takes a string, not %s", args[0].Type())
}

func module(format string, members starlark.StringDict) starlark.Value {
	members["decode"] = function(format+".decode", func(e *execution, args starlark.Tuple) (starlark.Value, error) { return e.decode(format, args) })
	members["encode"] = function(format+".encode", func(e *execution, args starlark.Tuple) (starlark.Value, error) { return e.encode(format, args) })
	return &starlarkstruct.Module{Name: format, Members: members}
}

func (e *execution) decode(format string, args starlark.Tuple) (starlark.Value, error) {
	documents, err := e.decodeAll(format, args)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 1:
		return documents[0], nil
	case len(documents) > 1:
		return nil, errors.New("the text has several documents; yaml.decode_all returns a list of them")
	case format == formatJSON:
		return nil, errors.New("the text is blank")
	}
	return starlark.None, nil
}

func decodeAll(e *execution, args starlark.Tuple) (starlark.Value, error) {
	documents, err := e.decodeAll(formatYAML, args)
	return starlark.NewList(documents), err
}

// decodeAll parses a file once for all runs, and so counts that as part of reading it.
func (e *execution) decodeAll(format string, args starlark.Tuple) ([]starlark.Value, error) {
	text, err := onlyText(args)
	if err != nil {
		return nil, err
	}
	var nodes []*document.Node
	path := e.files[text]
	if path != "" {
		nodes, err = e.session.parse(parsedKey{path, format}, text)
	} else if err = e.charge(int64(len(text)) * textFactor); err == nil {
		nodes, err = parseAs(format, text)
	}
	// The place in the text goes in the message, which keeps that in the script.
	if problem, isProblem := errors.AsType[v1alpha1.Problem](err); isProblem && path != "" {
		problem.File = path
		return nil, errors.New(problem.Error())
	} else if isProblem {
		return nil, fmt.Errorf("line %d of the text: %s", max(problem.Line, 1), problem.Message)
	}
	documents := make([]starlark.Value, len(nodes))
	for i := 0; i < len(nodes) && err == nil; i++ {
		documents[i], err = e.fromNode(nodes[i], path)
	}
	return documents, cmp.Or(err, e.charge(int64(len(text))))
}

func parseAs(format, text string) ([]*document.Node, error) {
	name, content := "text."+format, []byte(text)
	if sops.Encrypted(content) {
		return nil, document.Errorf(name, 0, "it %v", sops.ErrEncrypted)
	}
	return document.Parse(name, content)
}

func (e *execution) encode(format string, args starlark.Tuple) (starlark.Value, error) {
	if len(args) != 1 {
		return nil, fmt.Errorf("it takes one value, and got %d arguments", len(args))
	}
	factor := int64(copyFactor)
	if format == formatYAML {
		factor = textFactor
	}
	value, err := e.export(args[0], factor)
	if err != nil {
		return nil, err
	}
	var text string
	if format == formatJSON {
		text = values.JSON(value)
	} else if text, err = template.ToYAML(value); err == nil {
		text += "\n"
	}
	return starlark.String(text), cmp.Or(err, e.chargeFor(starlark.String(text)))
}

// export is toValue for a value that may be of any size. The factor says how much more work than a walk is to follow.
func (e *execution) export(value starlark.Value, factor int64) (any, error) {
	weight, err := e.weigh(value)
	if err = cmp.Or(err, e.charge(weight*factor)); err != nil {
		return nil, err
	}
	return toValue(value)
}

// merge takes None for nothing to merge, since that is what a blank file decodes to.
func merge(e *execution, args starlark.Tuple) (starlark.Value, error) {
	var merged values.Map
	var dicts []*starlark.Dict
	for i, arg := range args {
		value, err := e.export(arg, copyFactor)
		if err != nil {
			return nil, err
		}
		if dict, isDict := arg.(*starlark.Dict); isDict {
			over, _ := value.(values.Map)
			if err := e.charge(int64(len(merged)) * entryBytes); err != nil {
				return nil, err
			}
			if dicts = append(dicts, dict); len(dicts) > 1 {
				over = values.Merge(merged, over)
			}
			merged = over
		} else if value != nil {
			return nil, fmt.Errorf("argument %d must be a dict, not %s", i+1, arg.Type())
		}
	}
	result := fromValue(merged)
	e.noteMerged(result, dicts)
	return result, nil
}

func sum(e *execution, args starlark.Tuple) (starlark.Value, error) {
	var items starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	if err := starlark.UnpackPositionalArgs("it", args, nil, 1, &items, &total); err != nil {
		return nil, err
	}
	if err := e.chargeFor(items); err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		var err error
		if total, err = e.binary(syntax.PLUS, total, item); err != nil {
			return nil, err
		}
	}
	return total, nil
}
