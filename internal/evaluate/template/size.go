package template

import (
	"fmt"

	"github.com/hubward/hubward/internal/data/values"
	"github.com/hubward/hubward/internal/limit"
)

// perValue is what a value costs in memory, however short its text.
const perValue = 16

var errDocumentTooLarge = fmt.Errorf("the templates' output is over the limit of %d MiB for one document", limit.TemplatedBytes>>20)

// Budget adds up what the templates of one document produce. The zero value has spent nothing.
type Budget struct{ spent int }

// Spend counts a template's result, and refuses it if the document is now too large.
func (b *Budget) Spend(result any) error {
	if b.spent = limit.TemplatedBytes - spend(result, limit.TemplatedBytes-b.spent, 0); b.spent > limit.TemplatedBytes {
		return errDocumentTooLarge
	}
	return nil
}

func checkSize(value any) (any, error) { return own(value, CheckSize(value)) }

// CheckSize refuses a value that is more than a template may produce.
func CheckSize(value any) error {
	if !Fits(value, limit.TemplateOutputBytes) {
		return ErrTooLarge
	}
	return nil
}

// Fits reports whether a value, written out, stays within about so many bytes. It is quick however much of the value is shared.
func Fits(value any, bytes int) bool { return spend(value, bytes, 0) >= 0 }

// spend returns what is left of a budget of bytes, and stops as soon as that is negative.
func spend(value any, budget, depth int) int {
	if depth > 2*limit.DocumentDepth {
		return -1
	}
	switch typed := value.(type) {
	case string:
		budget -= len(typed)
	case []int:
		budget -= len(typed) * perValue
	case []string:
		budget = spendOnList(typed, budget, depth)
	case []any:
		budget = spendOnList(typed, budget, depth)
	case [][]any:
		budget = spendOnList(typed, budget, depth)
	case map[string]string:
		budget = spendOnMap(typed, budget, depth)
	case []values.Map:
		budget = spendOnList(typed, budget, depth)
	case values.Map:
		budget = spendOnMap(typed, budget, depth)
	}
	return budget - perValue
}

func spendOnList[T any](list []T, budget, depth int) int {
	for i := 0; i < len(list) && budget >= 0; i++ {
		budget = spend(list[i], budget, depth+1)
	}
	return budget
}

func spendOnMap[T any](members map[string]T, budget, depth int) int {
	for key, member := range members {
		if budget = spend(member, budget-len(key), depth+1); budget < 0 {
			break
		}
	}
	return budget
}
