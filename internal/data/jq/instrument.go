package jq

import (
	"errors"
	"fmt"
	"reflect"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/hubward/hubward/internal/limit"
)

// The functions that an expression may call, by what they cost. Those that reach beyond the object or recurse without
// end are in no list.
var (
	// cheap functions build nothing, so their instructions are all their cost.
	cheap = strings.Fields(`abs arrays booleans ceil empty error first floor has in isempty iterables last length limit not
		nulls numbers objects range round scalars select skip strings type utf8bytelength values`)
	linear = strings.Fields(`IN add all any ascii_downcase ascii_upcase del endswith explode flatten from_entries fromjson group_by
		implode keys ltrim ltrimstr map map_values max max_by min min_by path paths pick reverse rtrim rtrimstr sort sort_by split
		startswith test to_entries toboolean tojson tostring trim trimstr unique unique_by walk with_entries`)
	pairwise  = strings.Fields(`contains index indices inside join rindex`)
	quadratic = strings.Fields(`capture gsub match scan splits sub tonumber`)
)

// instrument has an expression charge the meter for each value that it builds or reads whole. It refuses what it cannot bound.
func instrument(query *gojq.Query) error { return visit(reflect.ValueOf(query)) }

// visit goes from the leaves up, so that it does not come upon what it has added.
func visit(node reflect.Value) error {
	switch node.Kind() {
	case reflect.Slice:
		for _, item := range node.Seq2() {
			if err := visit(item); err != nil {
				return err
			}
		}
	case reflect.Pointer:
		if node.IsNil() {
			return nil
		} else if node.Type() == reflect.TypeFor[*gojq.FuncDef]() {
			return errors.New("def is not supported")
		}
		for _, field := range node.Elem().Fields() {
			if err := visit(field); err != nil {
				return err
			}
		}
		return instrumentNode(node.Interface())
	default:
	}
	return nil
}

func instrumentNode(node any) error {
	switch node := node.(type) {
	case *gojq.Query:
		return instrumentOperator(node)
	case *gojq.Term:
		return instrumentTerm(node)
	case *gojq.Index:
		node.Start, node.End = asKey(node.Start), asKey(node.End)
	case *gojq.PatternObject:
		node.KeyQuery = asKey(node.KeyQuery)
	case *gojq.String:
		for _, part := range node.Queries {
			if part.Term.Query != nil {
				part.Term.Query = weighed(part.Term.Query)
			}
		}
	}
	return nil
}

func instrumentOperator(query *gojq.Query) error {
	switch op, left, right := query.Op, query.Left, query.Right; op {
	case 0, gojq.OpPipe, gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr:
	case gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe, gojq.OpAdd, gojq.OpDiv, gojq.OpMod:
		*query = *weighed(&gojq.Query{Left: weighed(left), Op: op, Right: weighed(right)})
	case gojq.OpSub, gojq.OpMul:
		const operand = "$right operand"
		result := pipe(left, &gojq.Query{Left: identity(), Op: op, Right: call(chargeProduct, call(operand))})
		*query = gojq.Query{Left: right, Op: gojq.OpPipe, Patterns: []*gojq.Pattern{{Name: operand}}, Right: weighed(result)}
	case gojq.OpAssign, gojq.OpModify:
		*query = *pipe(call(chargeSize), weighed(&gojq.Query{Left: weighed(left), Op: op, Right: weighed(right)}))
	default:
		return fmt.Errorf("%s is not supported", op)
	}
	return nil
}

func instrumentTerm(term *gojq.Term) (err error) {
	bare, suffixes := *term, term.SuffixList
	bare.SuffixList = nil
	var charged *gojq.Query
	switch plain := (&gojq.Query{Term: &bare}); term.Type {
	case gojq.TermTypeFunc:
		charged, err = instrumentCall(plain)
	case gojq.TermTypeRecurse:
		charged = pipe(plain, call(chargeItems))
	case gojq.TermTypeArray, gojq.TermTypeObject:
		charged = weighed(plain)
	case gojq.TermTypeFormat:
		charged = pipe(call(chargeSize), weighed(plain))
	default:
	}
	if *term = bare; charged != nil {
		*term = gojq.Term{Type: gojq.TermTypeQuery, Query: charged}
	}
	for _, suffix := range suffixes {
		if suffix.Iter {
			*term = gojq.Term{Type: gojq.TermTypeQuery, Query: pipe(&gojq.Query{Term: new(*term)}, call(chargeItems))}
		}
		term.SuffixList = append(term.SuffixList, suffix)
	}
	return err
}

// instrumentCall returns what takes the place of a call, or nil if it stays.
func instrumentCall(query *gojq.Query) (*gojq.Query, error) {
	name, args := query.Term.Func.Name, query.Term.Func.Args
	splitsByRegexp := name == "split" && len(args) == 2
	if len(args) > 0 && (name == "test" || splitsByRegexp || slices.Contains(quadratic, name)) {
		if err := checkRegexp(args[0]); err != nil {
			return nil, fmt.Errorf("the regular expression of %s %w", name, err)
		}
	}
	input, argument := chargeSize, weighed
	switch {
	case slices.Contains(cheap, name), strings.HasPrefix(name, "$") && name != "$ENV":
		return nil, nil
	case name == "recurse" && len(args) == 0:
		return pipe(query, call(chargeItems)), nil
	case name == "nth" && len(args) > 0:
		args[0] = asKey(args[0])
		return nil, nil
	case name == "getpath" && len(args) > 0:
		args[0] = pipe(args[0], call("map", call(chargeKey)))
		return nil, nil
	case splitsByRegexp, slices.Contains(quadratic, name):
		input = chargeSquare
	case slices.Contains(pairwise, name):
		argument = func(arg *gojq.Query) *gojq.Query { return call(chargeProduct, arg) }
	case !slices.Contains(linear, name):
		return nil, fmt.Errorf("%s is not supported", name)
	}
	for i := range args {
		args[i] = argument(args[i])
	}
	return pipe(call(input), weighed(query)), nil
}

// checkRegexp wants a literal, since gojq compiles and keeps whatever it is given.
func checkRegexp(arg *gojq.Query) error {
	if arg.Term == nil || arg.Term.Type != gojq.TermTypeString || arg.Term.Str.Queries != nil || arg.Term.SuffixList != nil {
		return errors.New("must be a plain string")
	}
	parsed, err := syntax.Parse(arg.Term.Str.Str, syntax.Perl)
	if err != nil {
		return fmt.Errorf("is invalid: %w", err)
	}
	if parsed.MaxCap() > limit.JQRegexpGroups {
		return fmt.Errorf("is over the limit of %d groups", limit.JQRegexpGroups)
	}
	if compiled, err := syntax.Compile(parsed.Simplify()); err != nil || len(compiled.Inst) > limit.JQRegexpSteps {
		return fmt.Errorf("is over the limit of %d instructions", limit.JQRegexpSteps)
	}
	return nil
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

func identity() *gojq.Query { return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}} }

func pipe(left, right *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: left, Op: gojq.OpPipe, Right: right}
}

func weighed(query *gojq.Query) *gojq.Query { return pipe(query, call(chargeSize)) }

// asKey passes nil on, for the end of a slice that is left out.
func asKey(query *gojq.Query) *gojq.Query {
	if query == nil {
		return nil
	}
	return pipe(query, call(chargeKey))
}
