package render

import (
	"sync"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render/worker"
)

// Chance remembers what random and clock functions answered, and answers the same arguments the same again. The zero
// value is ready, and it is safe for concurrent use.
type Chance struct {
	// parent is set in a worker, and has the Chance that all workers share.
	parent *worker.Parent

	mu      sync.Mutex
	answers map[digest.Digest][]byte
}

// offer is a call of a function and, once it has been made, its answer as JSON.
type offer struct {
	Call   digest.Digest
	Answer []byte
}

// settle returns the first answer that was offered for a call, if any was. A nil Chance remembers none.
func (c *Chance) settle(offered offer) []byte {
	if c == nil {
		return offered.Answer
	}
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
