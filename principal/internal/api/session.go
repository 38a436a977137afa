package api

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/session"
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
	code, err := s.Sessions.Code(c.Request, c.person, expires)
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
	var id string
	if c.person, id, err = s.Sessions.Start(c.w, c.Request, body.Code); err != nil {
		return err
	}
	s.audit(c, "sign in", logrus.Fields{"session": id})
	return answerSession(c, id)
}

func getSession(c *call) error { return answerSession(c, session.ID(c.Request)) }

func answerSession(c *call, id string) error {
	described := v1alpha1.Session{ID: id, User: c.person.Name, Groups: c.person.Groups}
	if !c.person.Expires.IsZero() {
		described.Expires = new(metav1.NewTime(c.person.Expires))
	}
	return answer(c, described)
}

func (s *Server) endSession(c *call) error {
	c.person.Name = s.Sessions.User(c.Request)
	id, err := s.Sessions.End(c.w, c.Request)
	if err != nil {
		return err
	}
	if id != "" {
		s.audit(c, "sign out", logrus.Fields{"session": id})
	}
	return answer(c, struct{}{})
}
