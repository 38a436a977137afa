// Package revocation keeps what the hub has revoked from coming back with a backup. The hub has the list in a
// Secret, and each agent keeps a sealed copy, which it can neither read nor add to, and hands back when it connects.
package revocation

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// renewalMargin allows for a renewed certificate that the hub has issued and not yet seen in use.
const renewalMargin = 90 * 24 * time.Hour

// Set has tokens and agents that may never be let in again, each with the Unix time at which it expires anyway.
// Nothing is ever taken back, so copies of any age can be merged.
type Set map[string]int64

// AddToken adds the tokens of one grant.
func (s Set) AddToken(id string, expires time.Time) { s[id] = expires.Unix() }

// AddAgent adds the agent that a cluster has pinned, if any, with every certificate that it has had.
func (s Set) AddAgent(pinned v1alpha1.AgentIdentity) {
	if pinned.Key == "" {
		return
	}
	expires := time.Now().Add(renewalMargin)
	if pinned.Expires != nil && pinned.Expires.After(expires) {
		expires = pinned.Expires.Time
	}
	s[agentID(pinned)] = expires.Unix()
}

func (s Set) has(id string) bool { _, found := s[id]; return found }

func (s Set) hasAgent(pinned v1alpha1.AgentIdentity) bool {
	return pinned.Key != "" && s.has(agentID(pinned))
}

// agentID names one join. The same cluster gets another by joining again.
func agentID(pinned v1alpha1.AgentIdentity) string {
	sum := sha256.Sum256([]byte(pinned.JoinKey + " " + pinned.JoinToken))
	return "agent-" + hex.EncodeToString(sum[:8])
}

// Covers reports whether s has all of other.
func (s Set) Covers(other Set) bool {
	for id := range other {
		if !s.has(id) {
			return false
		}
	}
	return true
}

// merged returns a new set with what is in either and has not expired, within the limit.
func (s Set) merged(other Set, now time.Time) Set {
	both := Set{}
	maps.Copy(both, s)
	for id, expires := range other {
		both[id] = max(both[id], expires)
	}
	maps.DeleteFunc(both, func(_ string, expires int64) bool { return expires < now.Unix() })
	if excess := len(both) - limit.Revocations; excess > 0 {
		soonest := slices.SortedFunc(maps.Keys(both), func(a, b string) int { return cmp.Or(cmp.Compare(both[a], both[b]), cmp.Compare(a, b)) })
		for _, id := range soonest[:excess] {
			delete(both, id)
		}
	}
	return both
}
