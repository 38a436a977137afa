package kubeschema

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/hubward/hubward/internal/kube/health"
	"github.com/hubward/hubward/internal/limit"
)

// rule is one of x-kubernetes-validations.
type rule struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`

	compile sync.Once
	program cel.Program
}

// environment is standard CEL. A rule that comes to a function of Kubernetes' own libraries gives no answer.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true))
})

// evaluate gives an error value, or nil, where it cannot tell. The rule's types are not checked, as the server does that.
func (r *rule) evaluate(self ref.Val) (answer ref.Val, cost int) {
	r.compile.Do(func() {
		env, err := environment()
		if err != nil {
			return
		}
		if parsed, issues := env.Parse(r.Rule); issues.Err() == nil {
			r.program, _ = env.Program(parsed, cel.CostLimit(limit.SchemaRuleCost), cel.CostTracking(health.CallCosts{}))
		}
	})
	if r.program == nil {
		return nil, 1
	}
	answer, details, _ := r.program.Eval(map[string]any{"self": self})
	if details == nil || details.ActualCost() == nil {
		return answer, limit.SchemaRuleCost
	}
	return answer, int(min(*details.ActualCost(), limit.SchemaRuleCost))
}

func (w *customWalk) checkRules(schema *node, value any) {
	if len(schema.Rules) == 0 {
		return
	}
	self := w.celValue(schema, value, len(w.path) == 0)
	for i := range schema.Rules {
		one := &schema.Rules[i]
		// Such a rule is about a change, which only the cluster can judge.
		if strings.Contains(one.Rule, "oldSelf") || !w.spend(1) {
			continue
		}
		answer, cost := one.evaluate(self)
		w.spend(cost)
		if holds, isKnown := answer.(types.Bool); !isKnown {
			w.Gap = GapRules
		} else if !holds {
			w.refuse(value, "%.300s", strings.Join(strings.Fields(cmp.Or(one.Message, "breaks the rule "+one.Rule)), " "))
		}
	}
}

// celValue gives a value the types and the names that it has in an API server's rules.
func (w *customWalk) celValue(schema *node, value any, isRoot bool) ref.Val {
	if schema == nil || !w.spend(1) {
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
	switch value := value.(type) {
	case map[string]any:
		return w.celMembers(schema, value, isRoot)
	case []any:
		items := make([]ref.Val, len(value))
		for i, item := range value {
			items[i] = w.celValue(schema.Items, item, false)
		}
		list := types.NewRefValList(types.DefaultTypeAdapter, items)
		if schema.ListType == "set" || schema.ListType == "map" {
			return unordered{list}
		}
		return list
	case int64:
		if schema.Type == "number" {
			return types.Double(value)
		}
	case string:
		if schema.Type == "string" {
			return celText(schema.Format, value)
		}
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

var (
	reservedWords = []string{
		"true", "false", "null", "in", "as", "break", "const", "continue", "else", "for", "function", "if", "import", "let",
		"loop", "package", "namespace", "return", "var", "void", "while",
	}
	escaper = sync.OnceValue(func() *strings.Replacer {
		return strings.NewReplacer("__", "__underscores__", ".", "__dot__", "-", "__dash__", "/", "__slash__")
	})
)

func (w *customWalk) celMembers(schema *node, members map[string]any, isRoot bool) ref.Val {
	fields := make(map[string]any, len(members))
	for key, member := range members {
		of, step := schema.member(key)
		switch {
		case (isRoot || schema.Embedded) && isMetaField(key):
			fields[key] = member
		case step.Free:
			fields[key] = w.celValue(of, member, false)
		case member == nil:
		case slices.Contains(reservedWords, key):
			fields[key] = w.celValue(of, member, false)
			fields["__"+key+"__"] = fields[key]
		default:
			fields[escaper().Replace(key)] = w.celValue(of, member, false)
		}
	}
	return types.NewStringInterfaceMap(types.DefaultTypeAdapter, fields)
}

func celText(format, text string) ref.Val {
	var value any = text
	var err error
	switch format {
	case "duration":
		value, err = time.ParseDuration(text)
	case "date":
		value, err = time.Parse(time.DateOnly, text)
	case "date-time":
		value, err = time.Parse(time.RFC3339, text)
	case "byte":
		value, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil {
		return types.WrapErr(err)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// unordered is a list whose order is no part of its value.
type unordered struct{ traits.Lister }

// Equal gives no answer for lists that may differ in their order alone.
func (u unordered) Equal(other ref.Val) ref.Val {
	same := u.Lister.Equal(other)
	if list, isList := other.(traits.Lister); isList && same != types.True && list.Size() == u.Size() && u.Size() != types.IntOne {
		return types.NewErr("the order may differ")
	}
	return same
}
