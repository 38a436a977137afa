package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source/repoaccess"
	"github.com/hubward/hubward/internal/source/repotoken"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// defaultPause is what GitHub asks for after a rate limit that names no time.
	defaultPause = time.Minute
	quotedBytes  = 200
)

// Error is a forge's refusal.
type Error struct {
	Status int
	// RetryAfter is how long the forge wants to be left alone, if it says.
	RetryAfter time.Duration
	// Said is the forge's own message, with the credential masked.
	Said string
	text string
}

func (e *Error) Error() string { return e.text }

// Client calls the API about one repo.
type Client struct {
	repo       Repo
	web        repoaccess.Location
	credential repoaccess.Credential
	transport  *repoaccess.Transport
}

// HasLogin reports whether a credential has anything that an API may take.
func HasLogin(credential repoaccess.Credential) bool {
	return tokenOf(credential) != "" || credential.Identity.GitHub.Key != ""
}

// tokenOf also knows a token that is given as the user, as in https://TOKEN@HOST.
func tokenOf(credential repoaccess.Credential) string {
	if credential.Password == "x-oauth-basic" || credential.Password == "" && credential.SSHKey == "" && credential.Identity.IsZero() {
		return cmp.Or(credential.BearerToken, credential.Username)
	}
	return cmp.Or(credential.BearerToken, credential.Password)
}

// NewClient takes the repo's web address, and the credential for that.
func NewClient(repo Repo, web repoaccess.Location, credential repoaccess.Credential) (*Client, error) {
	api, err := repoaccess.ParseGit(repo.API, "")
	if err != nil {
		return nil, err
	}
	// The transport would log in as git does.
	way := credential
	way.Username, way.Password, way.BearerToken, way.Identity = "", "", "", repotoken.Identity{}
	transport, err := repoaccess.NewTransport(api, way)
	if err != nil {
		return nil, err
	}
	return &Client{repo: repo, web: web, credential: credential, transport: transport}, nil
}

// Close drops the connections that are kept for further calls.
func (c *Client) Close() { c.transport.Close() }

// post sends JSON to a route below the repo's own. A refusal is an *Error.
func post[Body any](ctx context.Context, c *Client, route string, body Body) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	authorization, issued, err := c.login(ctx)
	if err != nil {
		return err
	}
	response, answer, err := c.exchange(ctx, http.MethodPost, c.repo.route()+route, authorization, encoded)
	if err != nil || response.StatusCode/100 == 2 {
		return err
	}
	if response.StatusCode == http.StatusUnauthorized && issued.Value != "" {
		owner, _, _ := strings.Cut(c.repo.Name, "/")
		c.credential.Identity.Refused(owner, issued)
	}
	return c.refusal(response, answer)
}

// login returns the Authorization header, and the token in it if that was issued to a GitHub App.
func (c *Client) login(ctx context.Context) (authorization string, issued repotoken.Token, err error) {
	credential, token := c.credential, tokenOf(c.credential)
	switch {
	case credential.Identity.GitHub.Key != "":
		issued, err = credential.Token(ctx, c.web)
		return "Bearer " + issued.Value, issued, err
	case token == "":
		return "", issued, fmt.Errorf("there is no token for the API of %s (%s)", c.web, credential.Origin())
	case c.repo.Forge != v1alpha1.ForgeGitea:
		return "Bearer " + token, issued, nil
	case credential.Username != "" && token == credential.Password:
		// Only in this form does Gitea take a user's password as well as a token.
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(credential.Username+":"+token)), issued, nil
	}
	return "token " + token, issued, nil
}

// head is a response without its body.
type head struct {
	StatusCode int
	Header     http.Header
}

func (c *Client) exchange(ctx context.Context, method, route, authorization string, body []byte) (head, []byte, error) {
	return c.exchangeWith(ctx, method, route, authorization, http.Header{}, body)
}

// exchangeWith adds to the header that it is given.
func (c *Client) exchangeWith(ctx context.Context, method, route, authorization string, header http.Header, body []byte) (head, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.repo.API+route, bytes.NewReader(body))
	if err != nil {
		return head{}, nil, fmt.Errorf("%s has no valid address in an API", c.web)
	}
	request.Header = header
	request.Header.Set("User-Agent", "hubward")
	request.Header.Set("Accept", "application/json")
	if c.repo.Forge == v1alpha1.ForgeGitHub {
		request.Header.Set("Accept", "application/vnd.github+json")
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return head{}, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, limit.ForgeAnswerBytes+1))
	if err == nil && len(answer) > limit.ForgeAnswerBytes {
		err = fmt.Errorf("the forge's answer is over the limit of %d MiB", limit.ForgeAnswerBytes>>20)
	}
	if _, secret, _ := strings.Cut(authorization, " "); secret != "" && response.StatusCode/100 != 2 {
		answer = bytes.ReplaceAll(answer, []byte(secret), nil)
	}
	return head{response.StatusCode, response.Header}, answer, err
}

func (c *Client) refusal(response head, body []byte) error {
	var answer struct{ Message string }
	_ = json.Unmarshal(body, &answer) // The status says enough where the body is something else.
	refusal := &Error{Status: response.StatusCode, Said: limit.Clip(c.credential.Mask(answer.Message), quotedBytes)}
	refusal.RetryAfter = pauseAskedBy(response, refusal.Said, time.Now())
	if refusal.text = repoaccess.StatusError(refusal.Status, c.credential).Error(); refusal.Said != "" {
		refusal.text += fmt.Sprintf(": %q", refusal.Said)
	}
	return refusal
}

// pauseAskedBy follows GitHub, which also refuses with 403 for a rate limit. GitLab's headers lack the X-.
func pauseAskedBy(response head, said string, now time.Time) time.Duration {
	header := func(name string) string { return cmp.Or(response.Header.Get("X-"+name), response.Header.Get(name)) }
	wait, named := repoaccess.RetryAfter(response.Header.Get("Retry-After"), now)
	reset, err := strconv.ParseInt(header("RateLimit-Reset"), 10, 64)
	switch {
	case named:
	case header("RateLimit-Remaining") == "0" && err == nil:
		wait = time.Unix(reset, 0).Sub(now)
	case response.StatusCode == http.StatusTooManyRequests, response.StatusCode == http.StatusForbidden && strings.Contains(said, "rate limit"):
		wait = defaultPause
	}
	return min(max(wait, 0), limit.RetryAfterTime)
}

// said reports whether an error is a refusal with some words in it.
func said(err error, words string) bool {
	refusal, refused := errors.AsType[*Error](err)
	return refused && strings.Contains(refusal.Said, words)
}
