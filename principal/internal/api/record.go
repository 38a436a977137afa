package api

import (
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
)

// record puts what a person has done in the history. It comes after the deed and before the answer, so that a success
// is always on record and a refusal never is.
func (s *Server) record(c *call, entries ...history.Entry) error {
	if len(entries) == 0 {
		return nil
	}
	for i := range entries {
		entries[i].Kind, entries[i].By = v1alpha1.EntryAction, c.person.Name
	}
	if err := s.History.Record(c.Context(), entries...); err != nil {
		return apierrors.NewServiceUnavailable("the request was carried out, but could not be put in the history: " + err.Error())
	}
	return nil
}
