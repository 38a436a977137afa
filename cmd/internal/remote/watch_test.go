package remote

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
)

// mute takes requests and answers none.
type mute struct{}

func (mute) RoundTrip(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func TestALiveViewFailsIfThePrincipalNeverAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &client{http: &http.Client{Transport: mute{}}, origin: "https://hub.example.test"}
		err := interrupted(watch(t.Context(), c, "/rollouts", url.Values{}, func(struct{}) (bool, error) { return true, nil }))
		if err == nil || !strings.Contains(err.Error(), "has said nothing") {
			t.Errorf("got %v", err)
		}
	})
}
