// Package claims settles which app may write an object that several want. Apps that want the same content
// share the object; otherwise the one that had it first keeps it.
package claims

import (
	"slices"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/kube/manifest"
)

// Claim says that an app wants an object, with some content.
type Claim struct {
	App  string
	Hash digest.Digest
}

// Table holds the claims on each object, the one that prevails first. It is not safe for concurrent use.
type Table struct {
	claims map[manifest.Key][]Claim
	keys   map[string][]manifest.Key
}

// NewTable returns a table without claims.
func NewTable() *Table {
	return &Table{claims: map[manifest.Key][]Claim{}, keys: map[string][]manifest.Key{}}
}

// Set replaces an app's claims, and returns the other apps that claim any of the objects it had or has.
func (t *Table) Set(app string, wanted map[manifest.Key]digest.Digest) (affected []string) {
	others := map[string]bool{}
	mine := func(claim Claim) bool { return claim.App == app }
	for _, key := range t.keys[app] {
		if _, still := wanted[key]; still {
			continue
		}
		if t.claims[key] = slices.DeleteFunc(t.claims[key], mine); len(t.claims[key]) == 0 {
			delete(t.claims, key)
		}
		for _, claim := range t.claims[key] {
			others[claim.App] = true
		}
	}

	delete(t.keys, app)
	for key, hash := range wanted {
		t.keys[app] = append(t.keys[app], key)
		t.claims[key] = place(t.claims[key], Claim{App: app, Hash: hash})
		for _, claim := range t.claims[key] {
			others[claim.App] = true
		}
	}
	for other := range others {
		if other != app {
			affected = append(affected, other)
		}
	}
	return affected
}

// place keeps an app's rank when it changes its content, unless it shared the old content: then those who
// still want that keep the object.
func place(claims []Claim, claim Claim) []Claim {
	rank := slices.IndexFunc(claims, func(c Claim) bool { return c.App == claim.App })
	if rank < 0 {
		return append(claims, claim)
	}
	old := claims[rank]
	if sharer := slices.IndexFunc(claims, func(c Claim) bool { return c.App != old.App && c.Hash == old.Hash }); sharer > rank && old.Hash != claim.Hash {
		claims[rank], rank = claims[sharer], sharer
	}
	claims[rank] = claim
	return claims
}

// On returns the claims on an object, the one that prevails first. The caller must not keep or change them.
func (t *Table) On(key manifest.Key) []Claim { return t.claims[key] }

// Keeper returns the app whose other content prevails over the given one, or "" if that may be written.
func (t *Table) Keeper(key manifest.Key, claim Claim) string {
	if claims := t.claims[key]; len(claims) > 0 && claims[0].App != claim.App && claims[0].Hash != claim.Hash {
		return claims[0].App
	}
	return ""
}
