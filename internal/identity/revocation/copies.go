package revocation

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hubward/hubward/internal/identity/auth"
)

const (
	sealPurpose = "revocations/v1"
	keyIDLength = 16
	// keptCopies is for how many generations of the hub's keys an agent keeps a copy. A backup from before a rotation
	// has only the old keys, and a hub that has moved on cannot be given a copy made with those.
	keptCopies = 2
)

// Keep returns what an agent keeps once it has been given a copy. That is its copies with spaces between, the newest
// first, each as the ID of its key, a dot, and what was sealed.
func Keep(kept, given string) string {
	key, _, _ := strings.Cut(given, ".")
	older := slices.DeleteFunc(strings.Fields(kept), func(other string) bool { return strings.HasPrefix(other, key+".") })
	return strings.Join(append([]string{given}, older[:min(len(older), keptCopies-1)]...), " ")
}

func seal(keyring *auth.Keyring, revoked Set) (string, error) {
	keyring = keyring.Established()
	// Marshalling a map of numbers cannot fail.
	encoded, _ := json.Marshal(revoked)
	sealed, err := keyring.Seal(sealPurpose, encoded)
	return keyring.Issuer()[:keyIDLength] + "." + sealed, err
}

// Open returns what is in the copy that a hub with these keys sealed, or nothing if there is none among those kept.
func Open(keyring *auth.Keyring, kept string) (revoked Set) {
	for kept := range strings.FieldsSeq(kept) {
		if sealed, ours := strings.CutPrefix(kept, keyring.Established().Issuer()[:keyIDLength]+"."); ours {
			if encoded, err := keyring.Open(sealPurpose, sealed); err != nil || json.Unmarshal(encoded, &revoked) != nil {
				return nil
			}
			break
		}
	}
	return revoked
}
