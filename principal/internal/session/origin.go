package session

import (
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// checkOrigin refuses a request that something other than our own page may have caused. SameSite alone would
// let through a sibling domain, and another port of this host.
func checkOrigin(r *http.Request) error {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	// Through the proxy even a GET can reach a workload and act there.
	harmless := r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, v1alpha1.APIPath+"/")
	switch {
	case r.Header.Get("Upgrade") != "":
		return refusal("a browser's session cannot open a WebSocket or any other upgraded connection")
	case site != "" && site != "same-origin" && site != "none", origin != "" && origin != "https://"+r.Host:
		return refusal("a browser's session cannot be used from another site")
	case !harmless && r.Header.Get(v1alpha1.PageHeader) == "":
		return refusal("a browser's session needs the header " + v1alpha1.PageHeader + " for this request")
	}
	return nil
}

func refusal(message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message,
	}}
}
