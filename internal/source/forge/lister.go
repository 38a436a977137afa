package forge

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/hubward/hubward/internal/data/digest"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/source"
	"github.com/hubward/hubward/internal/source/repotoken"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// rememberedAccounts bounds what is kept of tokens that were replaced.
	rememberedAccounts = 200
	// pausesPerRequest is how many short pauses one request sits out.
	pausesPerRequest = 3
)

// The results that a Lister reports of its requests.
const (
	resultSuccess   = "success"
	resultUnchanged = "unchanged"
	resultLimited   = "limited"
	resultFailure   = "failure"
)

var errNotAPI = errors.New("the answer is not that of the forge's API; check api, and any proxy in between")

// Lister lists pull requests and repos for generators. It is safe for concurrent use.
type Lister struct {
	// OnRequest, if set, hears how each request ended.
	OnRequest func(forge v1alpha1.Forge, result string)

	mu       sync.Mutex
	accounts *lru.Cache
}

// session is the requests for one generator's answer.
type session struct {
	*Client
	*account

	lister *Lister
	target source.ForgeTarget
	// way keeps what came over an unchecked connection from those who check theirs.
	way string
	// since is the time from which on an answer need not be asked for again.
	since time.Time
}

func (l *Lister) begin(vault Vault, target source.ForgeTarget, at place, since time.Time) (*session, error) {
	client, err := vault.open(target, at)
	if err != nil {
		return nil, err
	}
	credential := client.credential
	login := tokenOf(credential)
	if app := credential.Identity.GitHub; app.Key != "" && app.Installation == 0 {
		owner, _, _ := strings.Cut(target.Name, "/")
		login = app.Key + strings.ToLower(owner)
	} else if app.Key != "" {
		login = fmt.Sprint(app.Key, app.Installation)
	}
	way := digest.Of(fmt.Append(nil, at.API, credential.TrustsAnyServer(), credential.CA, credential.Proxy, credential.ClientCert)).String()[:16]
	return &session{Client: client, account: l.accountOf(at.web.Host, login), lister: l, target: target, way: way, since: since}, nil
}

func (l *Lister) accountOf(host, login string) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		l.accounts = lru.New(rememberedAccounts)
	}
	key := digest.Of([]byte(host + " " + login))
	if known, found := l.accounts.Get(key); found {
		return known.(*account)
	}
	made := newAccount()
	l.accounts.Add(key, made)
	return made
}

func (s *session) recall(route string) *remembered {
	known, _ := s.answers.Get(s.way + route)
	found, _ := known.(*remembered)
	return found
}

func (s *session) remember(route string, answer *remembered) { s.answers.Add(s.way+route, answer) }

// get asks for a route, and returns a status of 200 or 304. Any other is an *Error. It needs the account's turn.
func (s *session) get(ctx context.Context, route, etag string) (head, []byte, error) {
	for pauses := 0; ; pauses++ {
		if err := s.awaitPause(ctx); err != nil {
			return head{}, nil, err
		}
		response, body, err := s.getOnce(ctx, route, etag)
		refusal, refused := errors.AsType[*Error](err)
		// An answer may also say that it was the last within the limit.
		pause, result := pauseAskedBy(response, "", time.Now()), resultSuccess
		switch {
		case refused && refusal.RetryAfter > 0 && refusal.Status != http.StatusNotFound:
			pause, result = refusal.RetryAfter, resultLimited
		case refused && refusal.Status == http.StatusNotFound:
		case err != nil:
			result = resultFailure
		case response.StatusCode == http.StatusNotModified:
			result = resultUnchanged
		}
		if s.pausedUntil = time.Now().Add(pause); s.lister.OnRequest != nil {
			s.lister.OnRequest(s.repo.Forge, result)
		}
		if result != resultLimited || pauses == pausesPerRequest {
			return response, body, err
		}
	}
}

func (s *session) getOnce(ctx context.Context, route, etag string) (response head, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit.ForgeRequestTime)
	defer cancel()
	header := http.Header{}
	var authorization string
	var issued repotoken.Token
	if HasLogin(s.credential) {
		if authorization, issued, err = s.login(ctx); err != nil {
			return response, nil, err
		}
		if s.repo.Forge == v1alpha1.ForgeGitLab {
			// Gateways that are set up for Argo CD go by this header.
			header.Set("Private-Token", tokenOf(s.credential))
		}
	}
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	response, body, err = s.exchangeWith(ctx, http.MethodGet, route, authorization, header, nil)
	switch status := response.StatusCode; {
	case err != nil:
		return response, nil, s.explain(err)
	case status == http.StatusOK, status == http.StatusNotModified && etag != "":
		return response, body, nil
	case status == http.StatusNotFound && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		// A proxy that has lost its server must not pass for the word that something is gone.
		return response, nil, fmt.Errorf("%d %s: %w", status, http.StatusText(status), errNotAPI)
	case status/100 == 3:
		return response, nil, fmt.Errorf("the forge answered %d %s, and no redirect is followed: write the present name and api", status, http.StatusText(status))
	case status == http.StatusUnauthorized && issued.Value != "":
		owner, _, _ := strings.Cut(s.repo.Name, "/")
		s.credential.Identity.Refused(owner, issued)
	}
	return response, nil, s.refusal(response, body)
}

func (s *session) explain(err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted && s.target.Insecure {
		return fmt.Errorf(`%w; insecure counts for a token only if Secret %s has insecure: "true" too, and ca.crt there is safer`, err, s.credential.Secret)
	}
	return errors.New(s.credential.Mask(reason(err).Error()))
}

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*Error](err)
	return refused && refusal.Status == http.StatusNotFound
}

// read asks for a route on the condition that it has changed, and keeps the fields that T has. It needs the account's turn.
func read[T any](ctx context.Context, s *session, route string) (value T, answer *remembered, err error) {
	last := s.recall(route)
	if answer = (&remembered{asked: time.Now()}); last != nil {
		answer.etag = last.etag
	}
	response, body, err := s.get(ctx, route, answer.etag)
	if err != nil {
		return value, nil, err
	}
	answer.paging = pagingOf(response.Header)
	if response.StatusCode == http.StatusNotModified {
		if answer.content = last.content; answer.paging == (paging{}) {
			answer.paging = last.paging
		}
		err = json.Unmarshal(last.content, &value)
	} else if answer.etag, err = response.Header.Get("ETag"), json.Unmarshal(body, &value); err == nil {
		answer.content, err = json.Marshal(value)
	}
	if err != nil {
		return value, nil, errNotAPI
	}
	s.remember(route, answer)
	return value, answer, nil
}

// one returns a single thing, or nil if the forge has none.
func one[T any](ctx context.Context, s *session, route string) (*T, error) {
	release, err := s.take(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	var value *T
	if last := s.recall(route); last != nil && !last.asked.Before(s.since) {
		if last.content == nil {
			return nil, nil
		}
		err := json.Unmarshal(last.content, &value)
		return value, err
	}
	asked := time.Now()
	value, _, err = read[*T](ctx, s, route)
	switch {
	case isNotFound(err):
		s.remember(route, &remembered{asked: asked})
		return nil, nil
	case err == nil && value == nil:
		s.answers.Remove(s.way + route)
		return nil, errNotAPI
	}
	return value, err
}
