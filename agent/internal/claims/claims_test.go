package claims

import (
	"slices"
	"testing"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
)

func TestWhoKeepsAContestedObject(t *testing.T) {
	key, table := manifest.Key{Kind: "ConfigMap", Name: "shared"}, NewTable()
	for _, step := range []struct{ why, app, content, keeper string }{
		{"the first to claim", "a", "1", ""},
		{"the same content is shared", "b", "1", ""},
		{"other content yields", "c", "2", "a"},
		{"an app that stops sharing yields to the one that goes on", "a", "3", "b"},
		{"the last of the sharers may change it", "b", "4", ""},
		{"and still keeps it", "c", "2", "b"},
	} {
		claim := Claim{App: step.app, Hash: digest.Of([]byte(step.content))}
		table.Set(step.app, map[manifest.Key]digest.Digest{key: claim.Hash})
		if keeper := table.Keeper(key, claim); keeper != step.keeper {
			t.Errorf("%s: the keeper is %q, want %q", step.why, keeper, step.keeper)
		}
	}
	if affected := table.Set("b", nil); !slices.Equal(slices.Sorted(slices.Values(affected)), []string{"a", "c"}) {
		t.Errorf("letting go affects %q", affected)
	}
}
