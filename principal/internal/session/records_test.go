package session

import (
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/limit"
)

func TestASignInClearsAwayWhatExpiredAndOnlyItsOwnUsersSurplus(t *testing.T) {
	now := time.Now()
	secrets := []*corev1.Secret{{Type: corev1.SecretTypeOpaque}, newRecord(ref{id: "expired"}, "bob", now), newRecord(ref{id: "other"}, "bob", now.Add(time.Second))}
	for i := limit.SessionsPerUser; i > 0; i-- {
		secrets = append(secrets, newRecord(ref{id: strconv.Itoa(i)}, "alice", now.Add(time.Duration(i)*time.Hour)))
	}
	for user, want := range map[string][]string{"alice": {"expired", "1"}, "bob": {"expired"}} {
		var got []string
		for _, record := range surplus(secrets, user, now) {
			got = append(got, record.Name[len(secretPrefix):])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s's sign-in ends %v, want %v", user, got, want)
		}
	}
}
