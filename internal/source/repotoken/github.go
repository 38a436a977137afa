package repotoken

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	answerBytes = 4 << 20
	// installationsPerPage is the most that GitHub gives.
	installationsPerPage = 100
)

// GitHubApp is an app, and perhaps one of its installations. The library for this links the whole of GitHub's API.
type GitHubApp struct {
	// Without an Installation, that of each repo's owner is looked up.
	ID, Installation int64
	// Key is the private key, as PEM.
	Key string
	// API is the base URL of GitHub Enterprise's API, or empty.
	API string
}

func (a GitHubApp) url() string {
	return strings.TrimRight(cmp.Or(a.API, "https://api.github.com"), "/")
}

func (a GitHubApp) check() error {
	_, err := a.proof()
	return err
}

// proof allows for a clock that is a minute off either way, within the ten minutes that GitHub takes.
func (a GitHubApp) proof() (string, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(a.Key))
	if err != nil {
		return "", errors.New("githubAppPrivateKey is not an RSA private key in PEM")
	}
	now := time.Now()
	return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer: strconv.FormatInt(a.ID, 10), IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).SignedString(key)
}

func (a GitHubApp) issue(ctx context.Context, client *http.Client, owner string) (token Token, err error) {
	// The lookup is repeated with each token, since an app that is installed again gets another ID.
	if a.Installation == 0 {
		if a.Installation, err = a.installationOf(ctx, client, owner); err != nil {
			return token, fmt.Errorf("finding the installation of GitHub App %d: %w", a.ID, err)
		}
	}
	var answer struct {
		Token   string    `json:"token"`
		Expires time.Time `json:"expires_at"`
	}
	if _, err := a.call(ctx, client, http.MethodPost, fmt.Sprintf("/app/installations/%d/access_tokens", a.Installation), &answer); err != nil {
		return token, fmt.Errorf("getting a token for installation %d of GitHub App %d: %w", a.Installation, a.ID, err)
	}
	return Token{User: "x-access-token", Value: answer.Token, Expires: answer.Expires}, nil
}

func (a GitHubApp) installationOf(ctx context.Context, client *http.Client, owner string) (int64, error) {
	for page, more := 1, true; more; page++ {
		var installations []struct {
			ID      int64 `json:"id"`
			Account struct {
				Login string `json:"login"`
			} `json:"account"`
		}
		header, err := a.call(ctx, client, http.MethodGet, fmt.Sprintf("/app/installations?per_page=%d&page=%d", installationsPerPage, page), &installations)
		if err != nil {
			return 0, err
		}
		for _, one := range installations {
			if owner != "" && strings.EqualFold(one.Account.Login, owner) {
				return one.ID, nil
			}
		}
		more = len(installations) > 0 && strings.Contains(header.Get("Link"), `rel="next"`)
	}
	return 0, fmt.Errorf("it is not installed for %q", owner)
}

// call asks as the app itself, and decodes the answer into a pointer.
func (a GitHubApp) call(ctx context.Context, client *http.Client, method, path string, into any) (http.Header, error) {
	proof, err := a.proof()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, a.url()+path, nil)
	if err != nil {
		return nil, errors.New("githubAppEnterpriseBaseUrl is not a valid URL")
	}
	request.Header.Set("Authorization", "Bearer "+proof)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("User-Agent", "hubward")
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(withoutURL(err).Error(), proof, "..."))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		return nil, statusError(response.StatusCode)
	}
	if json.NewDecoder(io.LimitReader(response.Body, answerBytes)).Decode(into) != nil {
		return nil, errors.New("the answer is not that of GitHub's API; githubAppEnterpriseBaseUrl usually ends in /api/v3")
	}
	return response.Header, nil
}
