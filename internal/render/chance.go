package render

import (
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render/worker"
)

// Chance remembers what random and clock functions answered, and answers the same again. The zero value is
// ready, and it is safe for concurrent use.
type Chance struct {
	// parent is set in a worker, and has the Chance that all workers share.
	parent *worker.Parent

	mu      sync.Mutex
	answers map[digest.Digest][]byte
}

// draw is a call of a function and, once it has been made, its answer as JSON.
type draw struct {
	Call   digest.Digest
	Answer []byte
}

// MarshalJSON implements json.Marshaler. An agent stores the answers, so their keys and form must not change.
func (c *Chance) MarshalJSON() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return json.Marshal(c.answers)
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Chance) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.answers) }

// settle returns the first answer that was offered for a call, if any was.
func (c *Chance) settle(offered draw) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.answers[offered.Call]; len(known) > 0 {
		return known
	}
	if c.parent != nil {
		offered.Answer, _ = askChance.Ask(c.parent, offered) // It is never refused.
	}
	if c.answers == nil {
		c.answers = map[digest.Digest][]byte{}
	}
	c.answers[offered.Call] = offered.Answer
	return offered.Answer
}

// repeat calls a function that returns a value and perhaps an error.
func (c *Chance) repeat(name string, function reflect.Value, args []reflect.Value) []reflect.Value {
	if c == nil {
		return function.Call(args)
	}
	call := []byte(name)
	for _, arg := range args {
		call = fmt.Appendf(call, " %#v", arg.Interface())
	}
	offered := draw{Call: digest.Of(call)}
	answer := c.settle(offered)
	if len(answer) == 0 {
		results := function.Call(args)
		if len(results) > 1 && !results[1].IsNil() {
			return results
		}
		offered.Answer, _ = json.Marshal(results[0].Interface()) // It is text, a number, a time or a certificate.
		answer = c.settle(offered)
	}
	results := make([]reflect.Value, function.Type().NumOut())
	for i := range results {
		results[i] = reflect.New(function.Type().Out(i)).Elem()
	}
	_ = json.Unmarshal(answer, results[0].Addr().Interface()) // It was encoded from this very type.
	return results
}
