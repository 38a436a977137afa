package session

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

func TestACookieWithNoRecordedSessionAsksForANewSignIn(t *testing.T) {
	keyring, err := auth.NewKeyring("hub:443")
	if err != nil {
		t.Fatal(err)
	}
	sealed, err := keyring.Seal("session/v1", []byte("token"))
	if err != nil {
		t.Fatal(err)
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, v1alpha1.APIPath+"/session", nil)
	request.AddCookie(newCookie(request, sealed))
	keeper := Keeper{Keyring: func() *auth.Keyring { return keyring }}
	if _, err := keeper.Authenticate(request); !apierrors.IsUnauthorized(err) || !strings.Contains(err.Error(), "earlier release") {
		t.Errorf("got %v", err)
	}
}
