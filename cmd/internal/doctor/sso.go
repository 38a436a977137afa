package doctor

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// examineSSO asks the principal, since what counts is whether it reaches the identity provider, and not whether this machine does.
func (r *Report) examineSSO(ctx context.Context, keyring *auth.Keyring, address string) {
	described, err := askAboutSSO(ctx, keyring, address)
	switch {
	case err != nil:
		r.add(SSO, Failed, "asking the principal about %s: %v", keyring.Provider.Issuer, err)
	case described.Issuer == "":
		r.add(SSO, Warning, "the replica that answered has no identity provider, though the last to start has %s", keyring.Provider.Issuer)
	case described.Problem != "":
		r.add(SSO, Failed, "%s: %s", described.Issuer, described.Problem)
	default:
		r.add(SSO, OK, "the principal has the keys of %s, where this redirect URL must be registered: %s", described.Issuer, described.RedirectURL)
	}
	if len(keyring.ServingAuthorities) == 0 && !keyring.PubliclyTrusted {
		r.add(SSO, Warning, "browsers do not trust the principal's own CA, and will warn people as they sign in: give it --tls-cert")
	}
}

func askAboutSSO(ctx context.Context, keyring *auth.Keyring, address string) (described v1alpha1.SSO, err error) {
	host, _, _ := net.SplitHostPort(keyring.Address)
	client, err := rest.HTTPClientFor(&rest.Config{
		TLSClientConfig: rest.TLSClientConfig{CAData: keyring.ClientAuthorities(), ServerName: host}, Timeout: 3 * limit.ProviderAnswerTime,
	})
	if err != nil {
		return described, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+v1alpha1.APIPath+"/sso?probe=true", nil)
	if err != nil {
		return described, err
	}
	response, err := client.Do(request)
	if err != nil {
		return described, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return described, errors.New("it answered " + response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&described)
	return described, err
}
