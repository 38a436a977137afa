package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/itchyny/gojq"

	"github.com/hubward/hubward/internal/limit"
)

var (
	errSteps = fmt.Errorf("it takes more than the limit of %d steps", limit.JQSteps)
	errTime  = fmt.Errorf("it takes longer than the limit of %s", limit.JQTime)
)

// The functions that instrument adds to an expression. Each charges the meter and passes a value on. No expression can spell their names.
const (
	// chargeSize is for a value that is built or read whole, and chargeItems for one that is iterated over.
	chargeSize  = "charge size"
	chargeItems = "charge items"
	// chargeSquare is for the input of a function that may take quadratic time.
	chargeSquare = "charge square"
	// chargeProduct is for an argument that is set against each part of the input.
	chargeProduct = "charge product"
	// chargeKey is for an index, to which an assignment would grow a list.
	chargeKey = "charge key"
)

const (
	bytesPerStep = 4
	// clockSteps is how many instructions pass between two looks at the clock.
	clockSteps = 32
)

// meter is the context of one evaluation. gojq asks for Done before each instruction, which so counts them. That alone
// would bound nothing, since one instruction may double a value.
type meter struct {
	left, instructions int
	deadline           time.Time
	err                error
	done               chan struct{}
}

func newMeter() *meter {
	return &meter{left: limit.JQSteps, deadline: time.Now().Add(limit.JQTime), done: make(chan struct{})}
}

// Done implements context.Context.
func (m *meter) Done() <-chan struct{} {
	if m.instructions++; m.charge(1) && m.instructions%clockSteps == 0 && time.Now().After(m.deadline) {
		m.stop(errTime)
	}
	return m.done
}

// Deadline implements context.Context.
func (m *meter) Deadline() (time.Time, bool) { return m.deadline, true }

// Err implements context.Context.
func (m *meter) Err() error { return m.err }

// Value implements context.Context.
func (*meter) Value(any) any { return nil }

func (m *meter) stop(why error) {
	if m.err == nil {
		m.err = why
		close(m.done)
	}
}

// charge reports whether the evaluation may go on.
func (m *meter) charge(steps int) bool {
	if m.left -= steps; m.left < 0 {
		m.stop(errSteps)
	}
	return m.err == nil
}

func (m *meter) functions() []gojq.CompilerOption {
	charging := func(name string, cost func(input any) int) gojq.CompilerOption {
		return gojq.WithFunction(name, 0, 0, func(input any, _ []any) any {
			m.charge(cost(input))
			return input
		})
	}
	return []gojq.CompilerOption{
		charging(chargeSize, func(input any) int { return weight(input, m.left) }),
		charging(chargeItems, itemCount),
		charging(chargeSquare, func(input any) int { return product(input, input, m.left) }),
		gojq.WithFunction(chargeProduct, 1, 1, func(input any, args []any) any {
			m.charge(product(input, args[0], m.left))
			return args[0]
		}),
		gojq.WithFunction(chargeKey, 0, 0, func(input any, _ []any) any {
			if _, isList := input.([]any); isList {
				// jq would search the one list for the other.
				return errors.New("a list is no index")
			}
			m.charge(max(magnitude(input), weight(input, m.left)))
			return input
		}),
	}
}

// weight is a value's size in steps. A part that it has twice counts twice, so the count stops once it is over most.
func weight(value any, most int) int {
	total := 1
	switch value := value.(type) {
	case string:
		total += len(value) / bytesPerStep
	case json.Number:
		total += len(value) / bytesPerStep
	case *big.Int:
		total += value.BitLen() / bytesPerStep
	case []any:
		for index := 0; index < len(value) && total <= most; index++ {
			total += weight(value[index], most-total)
		}
	case map[string]any:
		for name, member := range value {
			if total += len(name)/bytesPerStep + weight(member, most-total); total > most {
				break
			}
		}
	}
	return total
}

// product is the cost of setting two values against each other. A number may repeat a string.
func product(a, b any, most int) int {
	size := func(value, other any) int {
		if _, repeats := other.(string); repeats {
			return max(magnitude(value), weight(value, most))
		}
		return weight(value, most)
	}
	return int(min(float64(size(a, b))*float64(size(b, a)), limit.JQSteps+1))
}

func itemCount(value any) int {
	items, _ := value.([]any)
	members, _ := value.(map[string]any)
	return len(items) + len(members)
}

// magnitude is a number as a count of steps, and 0 for anything else.
func magnitude(value any) int {
	number, _ := asNumber(value)
	return int(min(math.Abs(number), limit.JQSteps+1))
}

func asNumber(value any) (number float64, isNumber bool) {
	switch value := value.(type) {
	case int:
		return float64(value), true
	case float64:
		if !math.IsNaN(value) {
			return value, true
		}
	case json.Number:
		number, _ = value.Float64()
		return number, true
	case *big.Int:
		number, _ = value.Float64()
		return number, true
	}
	return 0, false
}
