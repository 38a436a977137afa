package health

import (
	"maps"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// conditionFunction is what condition(TYPE) expands to, so that it can see the status and the generation.
	conditionFunction = "@condition"
	// recentFunction is what recent(CONDITION) expands to, so that it can see clockVariable.
	recentFunction, clockVariable = "@recent", "@clock"
)

// environment is standard CEL, optional values, condition() and recent(). It leaves out CEL's string extensions,
// since one call of replace or join can fill the memory before its cost is counted.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		cel.RegexProgramSizeLimit(limit.HealthRegexpSteps),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.Macros(cel.GlobalMacro("condition", 1, func(build cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
			return build.NewCall(conditionFunction, build.NewIdent("status"), build.NewIdent("metadata"), args[0]), nil
		})),
		cel.Function(conditionFunction, cel.Overload("condition",
			[]*cel.Type{cel.DynType, cel.DynType, cel.StringType}, cel.MapType(cel.StringType, cel.DynType), cel.FunctionBinding(presentCondition))),
		cel.Macros(cel.GlobalMacro("recent", 1, func(build cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
			return build.NewCall(recentFunction, build.NewIdent(clockVariable), args[0]), nil
		})),
		cel.Variable(clockVariable, cel.DynType),
		cel.Function(recentFunction, cel.Overload("recent", []*cel.Type{cel.DynType, cel.DynType}, cel.BoolType, cel.BinaryBinding(isRecent))),
	)
})

// presentCondition returns a condition with all its usual fields. They are empty if it is absent or outdated.
func presentCondition(args ...ref.Val) ref.Val {
	status, _ := args[0].Value().(map[string]any)
	metadata, _ := args[1].Value().(map[string]any)
	conditionType, _ := args[2].Value().(string)
	generation, _ := numberAt(metadata, "generation")
	whole := map[string]any{"status": "", "reason": "", "message": "", "severity": "", "observedGeneration": int64(0)}
	if found := conditionIn(status, conditionType); !isOutdated(found, generation) {
		maps.Copy(whole, found)
		whole["status"] = truthOf(whole["status"])
	}
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, whole)
}

// clock is the time of one judgement. It notes when the first answer that rests on it runs out.
type clock struct {
	types.Timestamp
	until time.Time
}

// isRecent lets a rule wait out a failure that every object of its kind goes through as it starts.
func isRecent(now, condition ref.Val) ref.Val {
	fields, _ := condition.Value().(map[string]any)
	changed, err := time.Parse(time.RFC3339, textAt(fields, "lastTransitionTime"))
	at, isClock := now.(*clock)
	if err != nil || !isClock {
		return types.False
	}
	// A controller's clock may be ahead of this one.
	from, to := changed.UTC().Add(-limit.RecentConditionTime), changed.UTC().Add(limit.RecentConditionTime)
	at.until = sooner(sooner(at.until, from, at.Time), to, at.Time)
	return types.Bool(!at.Before(from) && at.Before(to))
}

// CallCosts charges a call by the size of its arguments. CEL's own model counts one step where it does not know their
// types beforehand, which would let an expression double a value for free.
type CallCosts struct{}

// CallCost implements CEL's estimator.
func (CallCosts) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	var cost uint64
	switch function {
	case conditionFunction:
		status, _ := args[0].Value().(map[string]any)
		return new(uint64(1 + len(listAt(status, "conditions"))))
	case overloads.Matches, overloads.Contains:
		return new(weigh(args[0], limit.HealthCost) * weigh(args[1], limit.HealthCost))
	case operators.Add:
		// Macros add each item to the list that they have so far, which is paid for.
		if _, isList := args[0].(traits.Lister); isList {
			args = args[1:]
		}
	case operators.In:
		if _, isMap := args[1].(traits.Mapper); isMap {
			args = args[:1]
		}
	case overloads.Size:
		if _, isCounted := args[0].(traits.Iterable); isCounted {
			return nil
		}
	}
	for _, arg := range args {
		cost += weigh(arg, limit.HealthCost)
	}
	return &cost
}

// weigh returns the steps that reading a whole value takes, and gives up soon after most.
func weigh(value ref.Val, most uint64) uint64 {
	const bytesPerStep = 10
	weight := uint64(1)
	switch value := value.(type) {
	case types.String:
		weight += uint64(len(value) / bytesPerStep)
	case types.Bytes:
		weight += uint64(len(value) / bytesPerStep)
	case *types.Optional:
		if value.HasValue() {
			weight += weigh(value.GetValue(), most)
		}
	case traits.Iterable:
		fields, isMap := value.(traits.Mapper)
		for items := value.Iterator(); weight < most && items.HasNext() == types.True; {
			item := items.Next()
			if weight += weigh(item, most-weight); isMap && weight < most {
				weight += weigh(fields.Get(item), most-weight)
			}
		}
	}
	return weight
}
