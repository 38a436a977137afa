// Package repotoken exchanges the keys of a GitHub App, a Google service account or an Azure service principal for
// short-lived tokens, and keeps each until shortly before it expires.
package repotoken

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/limit"
)

const (
	// renewAhead leaves a token time for the longest fetch.
	renewAhead = limit.RepoFetchTime
	// retryAfter spaces out the attempts to replace a token, however many repos share it.
	retryAfter = 5 * time.Second
	// rememberedIdentities bounds what is kept of keys that were replaced. Forgetting costs only a request.
	rememberedIdentities = 1000
)

// Identity has at most one of its fields set.
type Identity struct {
	GitHub GitHubApp
	Google GoogleAccount
	Azure  AzurePrincipal
}

// Token is a password for User, or with no User a bearer token.
type Token struct {
	User, Value string
	Expires     time.Time
}

// Authorization returns the header's value that a git server wants.
func (t Token) Authorization() string {
	if t.User == "" {
		return "Bearer " + t.Value
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(t.User+":"+t.Value))
}

// issuer is one kind of identity.
type issuer interface {
	url() string
	check() error
	issue(ctx context.Context, client *http.Client, owner string) (Token, error)
}

func (i Identity) issuer() issuer {
	switch {
	case i.Google != "":
		return i.Google
	case i.Azure != AzurePrincipal{}:
		return i.Azure
	}
	return i.GitHub
}

// IsZero reports whether there is no identity.
func (i Identity) IsZero() bool { return i == Identity{} }

// Issuer returns the URL at which tokens are asked for, or nothing.
func (i Identity) Issuer() string {
	if i.IsZero() {
		return ""
	}
	return i.issuer().url()
}

// Check returns what is wrong with the identity's key, and quotes none of it.
func (i Identity) Check() error {
	if i.IsZero() {
		return nil
	}
	return i.issuer().check()
}

// wallet has the tokens of one identity.
type wallet struct {
	// asking is held during a request. Unlike a mutex it can be waited for with a context.
	asking chan struct{}

	mu      sync.Mutex
	byOwner map[string]held
}

type held struct {
	Token
	// previous may still be in a request, and so in an error.
	previous Token
	asked    time.Time
	renew    time.Time
}

// wallets are shared by the whole process, as the issuers' limits on requests are.
var (
	wallets     = lru.New(rememberedIdentities)
	walletsLock sync.Mutex
)

func (i Identity) wallet() *wallet {
	walletsLock.Lock()
	defer walletsLock.Unlock()
	if found, known := wallets.Get(i); known {
		return found.(*wallet)
	}
	made := &wallet{asking: make(chan struct{}, 1), byOwner: map[string]held{}}
	wallets.Add(i, made)
	return made
}

// slot is the same for owners that share a token.
func (i Identity) slot(owner string) string {
	if i.GitHub.Key == "" || i.GitHub.Installation != 0 {
		return ""
	}
	return strings.ToLower(owner)
}

func (w *wallet) update(owner string, change func(*held)) held {
	w.mu.Lock()
	defer w.mu.Unlock()
	one := w.byOwner[owner]
	change(&one)
	w.byOwner[owner] = one
	return one
}

func (w *wallet) get(owner string) held {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.byOwner[owner]
}

// Token returns a token for the repos of a user or organization. While the issuer is away, the last one serves until it expires.
func (i Identity) Token(ctx context.Context, owner string, over http.RoundTripper) (Token, error) {
	w, owner := i.wallet(), i.slot(owner)
	if last := w.get(owner); time.Now().Before(last.renew) {
		return last.Token, nil
	}
	select {
	case w.asking <- struct{}{}:
		defer func() { <-w.asking }()
	case <-ctx.Done():
		return Token{}, context.Cause(ctx)
	}
	last := w.get(owner)
	if time.Now().Before(last.renew) {
		return last.Token, nil
	}
	fresh, err := i.issue(ctx, owner, over)
	now := time.Now()
	if err != nil && now.Add(retryAfter).Before(last.Expires) {
		return w.update(owner, func(one *held) { one.renew = now.Add(retryAfter) }).Token, nil
	} else if err != nil {
		return Token{}, err
	}
	// A token with a short life is used for half of it.
	renew := fresh.Expires.Add(-min(renewAhead, fresh.Expires.Sub(now)/2))
	w.update(owner, func(one *held) { *one = held{Token: fresh, previous: one.Token, asked: now, renew: renew} })
	return fresh, nil
}

func (i Identity) issue(ctx context.Context, owner string, over http.RoundTripper) (Token, error) {
	if err := i.issuer().check(); err != nil {
		return Token{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit.RepoSilenceTime/2)
	defer cancel()
	// A redirect would take the proof of the key elsewhere.
	client := &http.Client{Transport: bound{ctx, over}, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := i.issuer().issue(ctx, client, owner)
	if err == nil && token.Value == "" {
		err = errors.New("the server that gives tokens gave none")
	}
	return token, err
}

// bound gives each request the context, which not every library passes on.
type bound struct {
	ctx  context.Context // It bounds the one exchange that the value exists for.
	next http.RoundTripper
}

func (b bound) RoundTrip(request *http.Request) (*http.Response, error) {
	return b.next.RoundTrip(request.WithContext(b.ctx))
}

// Refused says that a server did not take a token, which may have been revoked. The next one is asked for anew.
func (i Identity) Refused(owner string, token Token) {
	i.wallet().update(i.slot(owner), func(one *held) {
		if one.Value == token.Value {
			one.renew = one.asked.Add(retryAfter)
		}
	})
}

// Secrets returns what no message may show.
func (i Identity) Secrets() []string {
	if i.IsZero() {
		return nil
	}
	w, secrets := i.wallet(), []string{i.Azure.Secret}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, one := range w.byOwner {
		for _, token := range []Token{one.Token, one.previous} {
			if token.Value != "" {
				secrets = append(secrets, token.Value, token.User+":"+token.Value)
			}
		}
	}
	return secrets
}

// statusError leaves out the body, which may echo the request.
func statusError(status int) error {
	return fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
}

// withoutURL drops what net/http quotes of a request.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
