package revocation

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
)

const userPrefix = "user-"

// IDTokens revokes the identity provider's tokens that a user has been given until now. The hub has no record of those,
// so it remembers the moment.
func IDTokens(ctx context.Context, client *hub.Client, user string) error {
	revoked := Set{}
	revoked.addUser(user, time.Now())
	_, err := save(ctx, client, revoked, "")
	return err
}

// addUser puts the moment into the ID, so that a second revocation is news to every copy of the set.
func (s Set) addUser(user string, at time.Time) {
	s[fmt.Sprintf("%s@%d", userID(user), at.Unix())] = at.Add(limit.IDTokenTime).Unix()
}

func userID(user string) string {
	sum := sha256.Sum256([]byte(user))
	return userPrefix + hex.EncodeToString(sum[:12])
}

// cutOffs has the Unix time of each user's latest revocation, by userID.
func (s Set) cutOffs() map[string]int64 {
	latest := map[string]int64{}
	for id, expires := range s {
		if user, _, _ := strings.Cut(id, "@"); strings.HasPrefix(user, userPrefix) {
			latest[user] = max(latest[user], time.Unix(expires, 0).Add(-limit.IDTokenTime).Unix())
		}
	}
	return latest
}

// HasIDToken reports whether a user's ID tokens have been revoked since one was issued.
func (l *Ledger) HasIDToken(user string, issued time.Time) bool {
	at, found := l.current.Load().cutOffs[userID(user)]
	return found && issued.Unix() <= at
}
