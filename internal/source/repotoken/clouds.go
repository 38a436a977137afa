package repotoken

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	keys "github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/oauth2/jwt"
)

const (
	googleScope = "https://www.googleapis.com/auth/cloud-platform"
	// azureDevOpsScope has the ID under which every tenant knows Azure DevOps.
	azureDevOpsScope = "499b84ac-1321-427f-aa17-267ca6975798/.default"
)

// GoogleAccount is the JSON key of a service account.
type GoogleAccount string

// config is empty for what is not such a key. Google's other kinds of file can name commands to run and files to read.
func (a GoogleAccount) config() *jwt.Config {
	var file struct {
		Type     string `json:"type"`
		Email    string `json:"client_email"`
		KeyID    string `json:"private_key_id"`
		Key      string `json:"private_key"`
		TokenURL string `json:"token_uri"`
	}
	if json.Unmarshal([]byte(a), &file) != nil || file.Type != "service_account" {
		return &jwt.Config{}
	}
	return &jwt.Config{
		Email: file.Email, PrivateKeyID: file.KeyID, PrivateKey: []byte(file.Key),
		Scopes: []string{googleScope}, TokenURL: cmp.Or(file.TokenURL, "https://oauth2.googleapis.com/token"),
	}
}

func (a GoogleAccount) url() string { return a.config().TokenURL }

func (a GoogleAccount) check() error {
	config := a.config()
	if _, err := keys.ParseRSAPrivateKeyFromPEM(config.PrivateKey); err != nil || config.Email == "" {
		return errors.New("gcpServiceAccountKey is not a JSON key of the type service_account, and no other type is supported")
	}
	return nil
}

func (a GoogleAccount) issue(ctx context.Context, client *http.Client, _ string) (Token, error) {
	config := a.config()
	token, err := config.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, client)).Token()
	if err != nil {
		return Token{}, fmt.Errorf("getting a token for gcpServiceAccountKey: %w", withoutAnswer(err))
	}
	return Token{User: config.Email, Value: token.AccessToken, Expires: token.Expiry}, nil
}

// AzurePrincipal is a service principal that may read Azure DevOps.
type AzurePrincipal struct {
	Tenant, Client, Secret string
	// Endpoint is empty for the public cloud.
	Endpoint string
}

func (p AzurePrincipal) url() string {
	return strings.TrimRight(cmp.Or(p.Endpoint, "https://login.microsoftonline.com"), "/") + "/" + url.PathEscape(p.Tenant) + "/oauth2/v2.0/token"
}

func (p AzurePrincipal) check() error {
	if _, err := url.Parse(p.url()); err != nil {
		return errors.New("azureActiveDirectoryEndpoint is not a valid URL")
	}
	return nil
}

func (p AzurePrincipal) issue(ctx context.Context, client *http.Client, _ string) (Token, error) {
	config := clientcredentials.Config{
		ClientID: p.Client, ClientSecret: p.Secret, TokenURL: p.url(), Scopes: []string{azureDevOpsScope}, AuthStyle: oauth2.AuthStyleInParams,
	}
	token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return Token{}, fmt.Errorf("getting a token for the Azure service principal: %w", withoutAnswer(err))
	}
	return Token{Value: token.AccessToken, Expires: token.Expiry}, nil
}

func withoutAnswer(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return statusError(refusal.Response.StatusCode)
	}
	return withoutURL(err)
}
