package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sirupsen/logrus"
	"golang.org/x/oauth2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/signin"
	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/session"
)

// pkceChallenge is a SHA-256 in base64url.
var pkceChallenge = regexp.MustCompile(`^[\w-]{43}$`)

func (s *Server) handleSSO() {
	if s.SignIns == nil {
		s.handleAnybody("GET", "/sso", func(c *call) error { return answer(c, v1alpha1.SSO{}) })
		return
	}
	s.handleAnybody("GET", "/sso", func(c *call) error {
		return answer(c, s.SignIns.Describe(c.Context(), c.URL.Query().Get("probe") == "true"))
	})
	s.handleAnybody("POST", "/sso/start", s.startSSO)
	s.handleAnybody("GET", "/sso/callback", s.relaySSO)
	s.handleAnybody("POST", "/sso/session", s.finishPageSSO)
	s.handleAnybody("POST", "/sso/login", s.finishCommandSSO)
	s.handleAnybody("DELETE", "/sso/login", s.endCommandSSO)
	s.handle("POST", "/sso/token", s.issueShortToken)
	s.handle("GET", "/sso/clusters", s.getReachable)
}

func (s *Server) startSSO(c *call) error {
	body, err := readBodyWithin[v1alpha1.SSOStartCall](c, limit.TokenBytes)
	switch {
	case err != nil:
		return err
	case body.Port == 0 && body.Challenge == "":
		return s.startPageSSO(c, body.View)
	case body.Port == 0 || !pkceChallenge.MatchString(body.Challenge):
		return apierrors.NewBadRequest("a command must give its port, and a PKCE challenge by S256")
	}
	address, state, err := s.SignIns.Begin(c.Context(), signin.NewAttempt(body.Challenge, body.Port))
	if err != nil {
		return err
	}
	return answer(c, v1alpha1.SSOStart{URL: address, State: state})
}

func (s *Server) startPageSSO(c *call, view string) error {
	if err := session.FromPage(c.Request); err != nil {
		return err
	}
	if origin := c.Header.Get("Origin"); origin != "" && origin != s.SignIns.Origin() {
		// The cookie must be set under the name that the browser will come back to.
		return answer(c, v1alpha1.SSOStart{URL: s.SignIns.Origin() + session.View(view) + "#sso=start"})
	}
	pending := session.Pending{Verifier: oauth2.GenerateVerifier(), View: view}
	attempt := signin.NewAttempt(oauth2.S256ChallengeFromVerifier(pending.Verifier), 0)
	address, state, err := s.SignIns.Begin(c.Context(), attempt)
	if err != nil {
		return err
	}
	pending.Keep(c.w, c.Request, attempt.Nonce)
	return answer(c, v1alpha1.SSOStart{URL: address, State: state})
}

// relaySSO passes the provider's response to whoever began the sign-in, so that one address serves the page and commands.
// The response is of no use without their verifier.
func (s *Server) relaySSO(c *call) error {
	response := c.URL.Query()
	// The page says what is wrong with a state.
	attempt, _ := s.SignIns.Resume(response)
	next := session.ReadPending(c.Request, attempt.Nonce).View + "#sso=" + url.QueryEscape(response.Encode())
	if attempt.Port != 0 {
		next = fmt.Sprintf("http://127.0.0.1:%d/?%s", attempt.Port, response.Encode())
	}
	c.w.Header().Set("Referrer-Policy", "no-referrer")
	c.w.Header().Set("Location", next)
	c.w.WriteHeader(http.StatusSeeOther)
	return nil
}

func readResponse(c *call) (response url.Values, verifier string, err error) {
	body, err := readBodyWithin[v1alpha1.SSOFinishCall](c, limit.TokenBytes)
	response, _ = url.ParseQuery(body.Response) // What does not parse has no state.
	return response, body.Verifier, err
}

func (s *Server) finishPageSSO(c *call) error {
	if err := session.FromPage(c.Request); err != nil {
		return err
	}
	response, _, err := readResponse(c)
	if err != nil {
		return err
	}
	attempt, err := s.SignIns.Resume(response)
	if err != nil {
		return err
	}
	token, err := s.SignIns.Finish(c.Context(), response, session.TakePending(c.w, c.Request, attempt.Nonce).Verifier)
	if err != nil {
		return err
	}
	var id string
	if c.person, id, err = s.Sessions.Adopt(c.w, c.Request, token); err != nil {
		return err
	}
	s.audit(c, "sign in", logrus.Fields{"session": id})
	return answerSession(c, id)
}

func (s *Server) finishCommandSSO(c *call) error {
	response, verifier, err := readResponse(c)
	if err != nil {
		return err
	}
	token, err := s.SignIns.Finish(c.Context(), response, verifier)
	if err != nil {
		return err
	}
	return answer(c, v1alpha1.SSOLogin{Token: token})
}

// bearerToken is empty for a browser, so a script in the page has no way to carry its sign-in off.
func bearerToken(c *call) string {
	_, token, _ := strings.Cut(strings.TrimSpace(c.Header.Get("Authorization")), " ")
	return strings.TrimSpace(token)
}

func (s *Server) endCommandSSO(c *call) error {
	if err := s.SignIns.End(context.WithoutCancel(c.Context()), bearerToken(c)); err != nil {
		return err
	}
	return answer(c, struct{}{})
}

func (s *Server) issueShortToken(c *call) error {
	body, err := readBodyWithin[v1alpha1.SSOTokenCall](c, limit.TokenBytes)
	if err != nil {
		return err
	}
	if err := auth.CheckClusterName(body.Cluster); err != nil && body.Cluster != "" {
		return apistatus.Errorf(http.StatusBadRequest, "%v", err)
	}
	token, expires, err := s.SignIns.ShortToken(bearerToken(c), body.Cluster)
	if err != nil {
		return err
	}
	return answer(c, v1alpha1.SSOToken{Token: token, Expires: metav1.NewTime(expires)})
}

func (s *Server) getReachable(c *call) error {
	rights := s.rights(c)
	granted, _, err := rights.grantedClusters(access.Permission{Verb: "get", Resource: "clusters", Subresource: "proxy"}, nil)
	if err != nil {
		return err
	}
	return answer(c, v1alpha1.SSOClusters{Clusters: slices.DeleteFunc(rights.view.Names(), func(name string) bool { return !granted[name] })})
}
