package api

import (
	"cmp"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// defaultSignInSeconds leaves time to get past a browser's warning about the certificate.
const defaultSignInSeconds = 5 * 60

func (s *Server) issueCode(c *call) error {
	body, err := readBody[v1alpha1.SignInCall](c)
	if err != nil {
		return err
	}
	if body.ValidSeconds < 0 || body.ValidSeconds > int64(limit.SignInTime.Seconds()) {
		return apierrors.NewBadRequest(fmt.Sprintf("a sign-in address can work for between 1s and %s", limit.SignInTime))
	}
	expires := time.Now().Add(time.Duration(cmp.Or(body.ValidSeconds, defaultSignInSeconds)) * time.Second)
	if !c.person.Expires.IsZero() && c.person.Expires.Before(expires) {
		expires = c.person.Expires
	}
	code, err := s.Sessions.Code(c.Request, expires)
	if err != nil {
		return err
	}
	return answer(c, v1alpha1.SignIn{Code: code, Expires: metav1.NewTime(expires)})
}

func (s *Server) startSession(c *call) error {
	body, err := readBodyWithin[v1alpha1.SessionCall](c, limit.TokenBytes)
	if err != nil {
		return err
	}
	if c.person, err = s.Sessions.Start(c.w, c.Request, body.Code); err != nil {
		return err
	}
	s.audit(c, "sign in", nil)
	return getSession(c)
}

func getSession(c *call) error {
	session := v1alpha1.Session{User: c.person.Name, Groups: c.person.Groups}
	if !c.person.Expires.IsZero() {
		session.Expires = new(metav1.NewTime(c.person.Expires))
	}
	return answer(c, session)
}

func (s *Server) endSession(c *call) error {
	if err := s.Sessions.End(c.w, c.Request); err != nil {
		return err
	}
	return answer(c, struct{}{})
}
