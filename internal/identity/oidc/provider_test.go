package oidc

import (
	"crypto/ecdsa"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	logtest "github.com/sirupsen/logrus/hooks/test"
	"golang.org/x/time/rate"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
)

const clientSecret = "the-clients-secret"

// issuer says what a real provider cannot be made to. test/e2e has the real one.
type issuer struct {
	*Provider
	t      *testing.T
	url    string
	logged *logtest.Hook

	mu      sync.Mutex
	key     jose.JSONWebKey
	down    bool
	fetches int
	// status and body are the token endpoint's answer, and trades counts its requests.
	status, trades int
	body           string
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{t: t}
	i.rotate("first")
	server := httptest.NewServer(i)
	t.Cleanup(server.Close)
	i.url = server.URL
	secretFile := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(secretFile, []byte(clientSecret+"\n"), 0o600))
	log, logged := logtest.NewNullLogger()
	provider, err := New(Config{
		Issuer: i.url, ClientID: "hubward", ClientSecretFile: secretFile,
		UsernameClaim: "email", UsernamePrefix: "oidc:", GroupsClaim: "groups", GroupsPrefix: "oidc:",
	}, log, nil)
	must(t, err)
	// The allowance does not grow back, however slow the machine.
	provider.allowance = rate.NewLimiter(rate.Every(time.Hour), fetchBurst)
	i.Provider, i.logged = provider, logged
	return i
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case i.down:
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/keys":
		i.fetches++
		key, _ := json.Marshal(i.key.Public())
		fmt.Fprintf(w, `{"keys": [{"kty": "future"}, %s]}`, key)
	case r.URL.Path == "/token":
		i.trades++
		w.WriteHeader(i.status)
		fmt.Fprint(w, i.body)
	default:
		fmt.Fprintf(w, `{"issuer": "%[1]s", "authorization_endpoint": "%[1]s/auth", "token_endpoint": "%[1]s/token", "jwks_uri": "%[1]s/keys"}`, i.url)
	}
}

func (i *issuer) change(edit func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	edit()
}

func (i *issuer) rotate(id string) {
	key, err := auth.NewKey()
	must(i.t, err)
	i.change(func() { i.key = jose.JSONWebKey{Key: key, KeyID: id} })
}

func (i *issuer) claims(changes jwt.MapClaims) jwt.MapClaims {
	all := jwt.MapClaims{
		"iss": i.url, "aud": "hubward", "sub": "1", "iat": time.Now().Unix(), "exp": time.Now().Add(time.Hour).Unix(),
		"email": "oncall@example.test", "email_verified": true, "groups": []string{"sre"},
	}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return all
}

func (i *issuer) sign(changes jwt.MapClaims) string { return i.signAs(i.key.KeyID, changes) }

func (i *issuer) signAs(keyID string, changes jwt.MapClaims) string {
	token := jwt.NewWithClaims(jwt.SigningMethodES256, i.claims(changes))
	token.Header["kid"] = keyID
	key, _ := i.key.Key.(*ecdsa.PrivateKey)
	signed, err := token.SignedString(key)
	must(i.t, err)
	return signed
}

// requireRefusal requires the provider's no, and not its silence.
func requireRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a refusal with %q", err, phrase)
	}
}

func TestWhichIDTokensAreRefused(t *testing.T) {
	i := newIssuer(t)
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodNone, i.claims(nil)).SignedString(jwt.UnsafeAllowNoneSignatureType)
	must(t, err)
	symmetric, err := jwt.NewWithClaims(jwt.SigningMethodHS256, i.claims(nil)).SignedString([]byte(clientSecret))
	must(t, err)
	for _, c := range []struct{ token, phrase string }{
		{unsigned, "not signed with a public key"},
		{symmetric, "not signed with a public key"},
		{i.sign(jwt.MapClaims{"aud": "another"}), "expected audience"},
		{i.sign(jwt.MapClaims{"iss": i.url + "/"}), "different provider"},
		{i.sign(jwt.MapClaims{"iss": nil}), "different provider"},
		{i.sign(jwt.MapClaims{"exp": 1}), "expired at 1970"},
		{i.sign(jwt.MapClaims{"exp": nil}), "expired"},
		{i.sign(jwt.MapClaims{"exp": time.Now().Add(2 * limit.IDTokenTime).Unix()}), "longer than the limit"},
		{i.sign(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}), "not before"},
		{i.sign(jwt.MapClaims{"iat": nil}), "when it was issued"},
		{i.sign(jwt.MapClaims{"sub": nil}), "no subject"},
		{i.sign(jwt.MapClaims{"email": nil}), `claim "email"`},
		{i.sign(jwt.MapClaims{"email_verified": false}), "has not verified"},
		{i.sign(jwt.MapClaims{"email_verified": "false"}), "has not verified"},
		{i.sign(jwt.MapClaims{"email_verified": nil}), "has not verified"},
		{i.sign(jwt.MapClaims{"email": "system:admin"}), "reserved"},
		{i.sign(jwt.MapClaims{"email": "a\nb"}), "control character"},
		{i.sign(jwt.MapClaims{"groups": []int{1}}), "neither a text nor a list"},
		{i.sign(jwt.MapClaims{"groups": make([]string, limit.ProviderGroups+1)}), "over the limit"},
	} {
		_, err := i.Verify(t.Context(), c.token)
		requireRefusal(t, err, c.phrase)
		if !i.Issued(c.token) {
			t.Errorf("the token that is refused with %q would be shown to the management cluster", c.phrase)
		}
	}
	for _, token := range []string{"opaque", "a.b.c", i.sign(jwt.MapClaims{"iss": "https://kubernetes.example.test"}), i.signAs("another", jwt.MapClaims{"iss": nil})} {
		if i.Issued(token) {
			t.Errorf("%s is taken for the provider's", token)
		}
	}
}

func TestNamesAndGroups(t *testing.T) {
	for _, c := range []struct{ prefix, said, want string }{
		{"oidc:", `{"sub": "a", "groups": ["z", "b", "z", "", "system:masters", " system:masters"]}`, "oidc:a [oidc:b oidc:z]"},
		{"", `{"sub": "a", "groups": ["system:masters", "sre"]}`, "a [sre]"},
		{"sys", `{"sub": "a", "groups": ["tem:masters"]}`, "sysa []"},
		{"sys", `{"sub": "tem:admin"}`, "reserved"},
		{"hubward:", `{"sub": "system:serviceaccount:ci:deployer"}`, "reserved"},
		{"oidc:", `{"sub": "a", "groups": "one"}`, "oidc:a [oidc:one]"},
		{"oidc:", `{"sub": "a", "groups": null}`, "oidc:a []"},
		{"oidc:", `{"sub": "a", "_claim_names": {"groups": "src1"}}`, "left the groups out"},
		{"oidc:", `{"sub": "a", "hd": "other.example.test"}`, `the claim "hd" is not`},
	} {
		said := claims{"hd": []byte(`"example.test"`)}
		must(t, json.Unmarshal([]byte(c.said), &said))
		config := Config{UsernameClaim: "sub", GroupsClaim: "groups", UsernamePrefix: c.prefix, GroupsPrefix: c.prefix, RequiredClaims: map[string]string{"hd": "example.test"}}
		name, groups, err := config.identify(said)
		if got := fmt.Sprintf("%s %v %v", name, groups, err); !strings.Contains(got, c.want) {
			t.Errorf("%s with the prefix %q: got %s, want %s", c.said, c.prefix, got, c.want)
		}
	}
}

func TestNewKeysAreLearnedAndUnknownOnesCostLittle(t *testing.T) {
	i := newIssuer(t)
	old := i.sign(nil)
	_, err := i.Verify(t.Context(), old)
	must(t, err)
	i.rotate("second")
	_, err = i.Verify(t.Context(), i.sign(nil))
	must(t, err)
	for n := range 200 {
		_, err := i.Verify(t.Context(), i.signAs(fmt.Sprint("unknown-", n), nil))
		requireRefusal(t, err, "not signed by any")
	}
	_, err = i.Verify(t.Context(), old)
	requireRefusal(t, err, "not signed by any")
	i.change(func() {
		if i.fetches != fetchBurst {
			t.Errorf("the keys were fetched %d times", i.fetches)
		}
	})

	// With the allowance spent, what the provider itself hands over still brings its key.
	i.rotate("third")
	i.change(func() {
		i.status, i.body = http.StatusOK, fmt.Sprintf(`{"access_token": "a", "id_token": %q}`, i.sign(nil))
	})
	_, err = i.Refresh(t.Context(), "refresh")
	must(t, err)
}

func TestKeysOutlastAnOutage(t *testing.T) {
	i := newIssuer(t)
	i.change(func() { i.down = true })
	if _, err := i.Verify(t.Context(), i.sign(nil)); !errors.Is(err, ErrUnavailable) {
		t.Errorf("with no keys yet, got %v", err)
	}
	i.change(func() { i.down = false })
	must(t, i.Probe(t.Context()))
	i.change(func() { i.down = true })
	if err := i.Probe(t.Context()); !errors.Is(err, ErrUnavailable) {
		t.Errorf("the probe got %v", err)
	}
	_, err := i.Verify(t.Context(), i.sign(nil))
	must(t, err)
}

func TestOnlyTheProvidersNoEndsASignIn(t *testing.T) {
	const refreshToken = "the-refresh-token"
	i := newIssuer(t)
	for _, c := range []struct {
		status  int
		body    string
		refused bool
	}{
		{400, `{"error": "invalid_grant", "error_description": "no such token: ` + refreshToken + `"}`, true},
		{400, `{"error": "unauthorized_client", "error_description": "token was already used"}`, true},
		{200, `{"access_token": "no ID token"}`, true},
		{401, `{"error": "invalid_client", "error_description": "not ` + clientSecret + `"}`, false},
		{400, `{"error": "temporarily_unavailable"}`, false},
		{429, `{"error": "too_many"}`, false},
		{404, `a balancer's page, with ` + refreshToken, false},
		{500, `{"error": "invalid_grant"}`, false},
	} {
		i.change(func() { i.status, i.body, i.trades = c.status, c.body, 0 })
		_, err := i.Refresh(t.Context(), refreshToken)
		if err == nil || errors.Is(err, ErrUnavailable) == c.refused {
			t.Fatalf("%d %s: got %v", c.status, c.body, err)
		}
		said := []byte(err.Error())
		for _, entry := range i.logged.AllEntries() {
			said = fmt.Append(said, entry.Message, entry.Data)
		}
		i.change(func() {
			if strings.Contains(string(said), refreshToken) || strings.Contains(string(said), clientSecret) || i.trades != 1 {
				t.Errorf("%d %s: after %d requests: %s", c.status, c.body, i.trades, said)
			}
		})
	}
}

func TestACodesIDTokenMustHaveItsNonce(t *testing.T) {
	i := newIssuer(t)
	i.change(func() {
		i.status, i.body = http.StatusOK, fmt.Sprintf(`{"access_token": "a", "id_token": %q}`, i.sign(jwt.MapClaims{"nonce": "ours"}))
	})
	_, err := i.Exchange(t.Context(), "https://hubward.example.test/", "code", "verifier", "ours")
	must(t, err)
	_, err = i.Exchange(t.Context(), "https://hubward.example.test/", "code", "verifier", "another")
	requireRefusal(t, err, "nonce")
}

func TestScopes(t *testing.T) {
	for _, c := range []struct{ extra, supported, want string }{
		{"", "openid email groups phone", "openid email groups"},
		{"", "", "openid profile email offline_access"},
		{"openid roles", "openid email", "openid roles"},
	} {
		if got := scopes(strings.Fields(c.extra), strings.Fields(c.supported)); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
