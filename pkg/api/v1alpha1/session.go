package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// PagePath is where the principal serves its web page.
	PagePath = "/ui/"
	// PageHeader marks a request as the web page's, whatever its value. No other site can make a browser send it.
	PageHeader = "Hubward-Page"
	// SessionHeader has the ID of the session that a tab shows. A request is refused if its cookie is another's.
	SessionHeader = "Hubward-Session"
)

// SignInCall is the body of a request for a sign-in code.
type SignInCall struct {
	// ValidSeconds is how long the code is to work; five minutes by default.
	ValidSeconds int64 `json:"validSeconds,omitempty"`
}

// SignIn is a code that a browser can trade once for a session, as the person who asked for it.
type SignIn struct {
	Code    string      `json:"code"`
	Expires metav1.Time `json:"expires"`
}

// SessionCall is the body of a request to start a session.
type SessionCall struct {
	Code string `json:"code"`
}

// Session says who is asking.
type Session struct {
	// ID names a browser's session, and gives no access.
	ID     string   `json:"id,omitempty"`
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"`
	// Expires is known only for a token that Hubward or its identity provider issued.
	Expires *metav1.Time `json:"expires,omitempty"`
}
