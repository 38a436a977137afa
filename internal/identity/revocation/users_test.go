package revocation

import (
	"testing"
	"time"
)

func TestAUsersLatestRevocationCounts(t *testing.T) {
	now := time.Now()
	first, second := Set{"token": now.Add(time.Hour).Unix()}, Set{}
	first.addUser("oidc:oncall", now.Add(-time.Hour))
	second.addUser("oidc:oncall", now)
	if first.Covers(second) {
		t.Error("a copy with the first revocation would not be sent the second")
	}
	if got := second.merged(first, now).cutOffs(); len(got) != 1 || got[userID("oidc:oncall")] != now.Unix() {
		t.Errorf("got %v", got)
	}
}
