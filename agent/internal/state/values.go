package state

import (
	"encoding/json"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/render/appspec"
)

// Value records what a render found at a key that valuesFrom names.
type Value struct {
	appspec.ValuesKey
	// Digest is zero for a key that does not exist. A short text can be guessed from it, so it stays on the cluster.
	Digest digest.Digest `json:"digest,omitzero"`
}

// Inputs names the spec together with the cluster's values. Without valuesFrom it is the spec's digest.
func (c *Content) Inputs() digest.Digest {
	if len(c.Values) == 0 {
		return c.Digest
	}
	// Texts and digests can always be encoded.
	encoded, _ := json.Marshal(c.Values)
	return digest.Of(append(encoded, c.Digest.String()...))
}
