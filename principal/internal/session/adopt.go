package session

import (
	"net/http"

	"github.com/hubward/hubward/internal/identity/auth"
)

// Adopt starts a session with a token that the principal has just made for this browser, and returns its ID.
// The session that the browser had until then ends.
func (k *Keeper) Adopt(w http.ResponseWriter, r *http.Request, token string) (person auth.Person, id string, err error) {
	if person, err = k.authenticate(r, "Bearer "+token); err != nil {
		return person, "", err
	}
	held := ticket{token: token}
	if held.ref, _, err = k.Records.reserve(r.Context(), person.Name, person.Expires); err != nil {
		return person, "", err
	}
	sealed, err := held.seal(k.Keyring())
	if former, _ := k.cookie(r); err == nil && former != nil {
		err = k.end(r.Context(), former)
	}
	if err == nil {
		http.SetCookie(w, newCookie(r, sealed))
	}
	return person, held.id, err
}
