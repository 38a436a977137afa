package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SSOCallbackPath is where the identity provider sends a browser back to.
const SSOCallbackPath = APIPath + "/sso/callback"

// SSO says whether people can sign in through an identity provider. It is empty if the principal has none.
type SSO struct {
	Issuer string `json:"issuer,omitempty"`
	// RedirectURL is what must be registered with the provider.
	RedirectURL string `json:"redirectURL,omitempty"`
	// Problem says why the principal's last look at the provider failed.
	Problem string `json:"problem,omitempty"`
}

// SSOStartCall begins a sign-in. The page gives View, and a command the other two.
type SSOStartCall struct {
	// View is the path and query to return to.
	View string `json:"view,omitempty"`
	// Port is where the command listens on 127.0.0.1, and Challenge its PKCE challenge, by S256.
	Port      uint16 `json:"port,omitempty"`
	Challenge string `json:"challenge,omitempty"`
}

// SSOStart has where to send the browser, and the state that it will come back with.
type SSOStart struct {
	URL   string `json:"url"`
	State string `json:"state,omitempty"`
}

// SSOFinishCall ends a sign-in.
type SSOFinishCall struct {
	// Response is the query with which the browser came back.
	Response string `json:"response"`
	// Verifier is a command's PKCE verifier. The page's is in a cookie.
	Verifier string `json:"verifier,omitempty"`
}

// SSOLogin is a command's sign-in.
type SSOLogin struct {
	// Token lasts as long as the sign-in, and buys short ones.
	Token string `json:"token"`
}

// SSOClusters names the clusters that a person may reach through the proxy.
type SSOClusters struct {
	Clusters []string `json:"clusters"`
}

// SSOTokenCall asks for a short token.
type SSOTokenCall struct {
	// Cluster is where requests go whose path names none.
	Cluster string `json:"cluster,omitempty"`
}

// SSOToken is a short token of a sign-in.
type SSOToken struct {
	Token   string      `json:"token"`
	Expires metav1.Time `json:"expires"`
}
