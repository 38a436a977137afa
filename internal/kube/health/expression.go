package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/kube/manifest"
	"github.com/hubward/hubward/internal/limit"
)

var (
	errMissing = errors.New("needs a field that is missing")

	// typeNames are CEL's own identifiers, less "type", which is a field of Secrets among others.
	typeNames = []string{"bool", "bytes", "double", "dyn", "int", "list", "map", "null_type", "optional_type", "string", "uint"}
	// usualFields are the top-level fields that nearly every kind has.
	usualFields = []string{"metadata", "spec", "status"}
)

// expression is one field of a rule, ready to run.
type expression struct {
	field       string
	program     cel.Program
	readsStatus bool
	// trustsStatus says that it reads the status without asking which generation that is about.
	trustsStatus bool
}

func compileExpression(field, text string, result *cel.Type) (*expression, error) {
	if len(text) > limit.HealthExpressionBytes {
		return nil, fmt.Errorf("is %d bytes long, and the limit is %d", len(text), limit.HealthExpressionBytes)
	}
	base, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := base.Parse(text)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	names := variablesOf(parsed)
	if err := checkVariables(parsed, names); err != nil {
		return nil, err
	}
	var variables []cel.EnvOption
	for _, name := range names {
		variables = append(variables, cel.Variable(name, cel.DynType))
	}
	declared, err := base.Extend(variables...)
	if err != nil {
		return nil, err
	}
	checked, issues := declared.Check(parsed)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	if got := checked.OutputType(); !got.IsExactType(result) && !got.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must give a %s, and gives a value of type %s", result, got)
	}
	// All programs share the base, so that none keeps its own declarations alive.
	program, err := base.Program(checked, cel.EvalOptions(cel.OptOptimize), cel.CostLimit(limit.HealthCost), cel.CostTracking(CallCosts{}))
	if err != nil {
		return nil, err
	}
	readsStatus := slices.Contains(names, "status")
	return &expression{
		field: field, program: program,
		readsStatus: readsStatus, trustsStatus: readsStatus && !strings.Contains(text, "observedGeneration"),
	}, nil
}

// variablesOf returns the names that an expression uses. Each may be a top-level field of some kind.
func variablesOf(parsed *cel.Ast) []string {
	var names []string
	for _, identifier := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if name := identifier.AsIdent(); !slices.Contains(typeNames, name) && !strings.HasPrefix(name, "@") {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkVariables refuses a name that is a slip far more likely than a field, since its rule would never be true.
func checkVariables(parsed *cel.Ast, names []string) error {
	// Cilium's policies do have specs.
	meant := append([]string{"specs"}, usualFields...)
	for _, loop := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.ComprehensionKind)) {
		meant = append(meant, loop.AsComprehension().IterVar(), loop.AsComprehension().AccuVar())
	}
	for _, name := range names {
		switch near := slices.IndexFunc(usualFields, func(field string) bool { return values.WithinOneEdit(name, field) }); {
		case slices.Contains(meant, name):
		case near >= 0:
			return fmt.Errorf("unknown variable %q; did you mean %q?", name, usualFields[near])
		case name == "self" || name == "obj":
			return fmt.Errorf("unknown variable %q; the object's top-level fields are the variables, as in status.phase", name)
		}
	}
	return nil
}

func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	switch at := first.Location; {
	case at.Line() > 1:
		return fmt.Errorf("%s, at column %d of the expression's line %d", first.Message, at.Column()+1, at.Line())
	case at.Line() == 1:
		return fmt.Errorf("%s, at column %d", first.Message, at.Column()+1)
	}
	return errors.New(first.Message)
}

// test runs an expression that gives a boolean. An absent or null field is errMissing.
func (e *expression) test(object *unstructured.Unstructured, now *clock) (bool, error) {
	value, err := e.run(object, now)
	if err != nil {
		return false, err
	}
	switch value := value.(type) {
	case types.Bool:
		return bool(value), nil
	case types.Null:
		return false, fmt.Errorf("its rule's %s expression %w", e.field, errMissing)
	}
	return false, fmt.Errorf("its rule's %s expression must give a bool, and gives a value of type %s", e.field, value.Type().TypeName())
}

// text runs a message. One that fails gives "", since that is no reason to change a verdict.
func (e *expression) text(object *unstructured.Unstructured, now *clock) string {
	value, err := e.run(object, now)
	if err != nil || value == types.NullValue {
		return ""
	}
	text, _ := value.ConvertToType(types.StringType).(types.String)
	return string(text)
}

func (e *expression) run(object *unstructured.Unstructured, now *clock) (ref.Val, error) {
	value, _, err := e.program.Eval(variables{object.Object, now})
	if err == nil {
		return value, nil
	}
	if _, stopped := errors.AsType[interpreter.EvalCancelledError](err); stopped {
		return nil, fmt.Errorf("its rule's %s expression takes more than the limit of %d steps", e.field, limit.HealthCost)
	}
	// CEL's errors have no types, and may quote the values that it was working on.
	cause := ": " + err.Error()
	missing := slices.ContainsFunc([]string{"no such key", "no such attribute", "index out of bounds", "got 'types.Null'"},
		func(start string) bool { return strings.HasPrefix(err.Error(), start) })
	if manifest.IsSecret(object) {
		cause = ""
	}
	if missing {
		return nil, fmt.Errorf("its rule's %s expression %w%s", e.field, errMissing, cause)
	}
	return nil, fmt.Errorf("its rule's %s expression fails%s", e.field, cause)
}

// variables are an object's top-level fields, and the clock.
type variables struct {
	fields map[string]any
	now    *clock
}

// ResolveName gives an absent spec or status as empty, so that has(status.x) is false where it would be an error.
func (v variables) ResolveName(name string) (any, bool) {
	if name == clockVariable {
		return v.now, true
	}
	value := v.fields[name]
	if value == nil && slices.Contains(usualFields, name) {
		return map[string]any{}, true
	}
	return value, value != nil
}

// Parent is nil, as there are no other variables.
func (variables) Parent() interpreter.Activation { return nil }
