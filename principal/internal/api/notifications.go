package api

import (
	"errors"
	"net/http"

	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
	"github.com/hubward/hubward/principal/internal/notify"
)

// testNotification answers once the receiver has taken a message, or has not.
func (s *Server) testNotification(c *call) error {
	body, err := readBody[v1alpha1.NotificationTest](c)
	if err != nil {
		return err
	} else if body.Name == "" {
		return apierrors.NewBadRequest("the request's body lacks name")
	}
	name, entry := body.Name, history.Entry{Action: "test", Message: "sent a test of notification " + body.Name}
	if body.Project != "" {
		name, entry.Projects = body.Project+"/"+name, []string{body.Project}
	}
	denied := s.allow(c, "create", "notifications", "test", name)
	if apierrors.IsForbidden(denied) && body.Project != "" && c.person.Only == nil {
		denied = s.rights(c).operate(entry.Projects, denied, "they may not operate that project")
	}
	if denied != nil {
		return denied
	}
	s.audit(c, "test", logrus.Fields{"notification": name})
	switch err := s.Notifier.Test(c.Context(), body.Project, body.Name, c.person.Name); {
	case errors.Is(err, notify.ErrNoReceiver):
		return apistatus.Errorf(http.StatusNotFound, "there is no notification %q", name)
	case err != nil:
		return apistatus.Errorf(http.StatusBadGateway, "the test of notification %s is not delivered: %v", name, err)
	}
	if err := s.record(c, entry); err != nil {
		return err
	}
	return answer(c, body)
}
