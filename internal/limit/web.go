package limit

import "time"

const (
	// SessionTokenBytes is the longest token with which a browser can be signed in, as it must fit in a cookie.
	SessionTokenBytes = 2900
	// SignInTime is the longest that an address from `hubward ui` can be asked to work.
	SignInTime = 24 * time.Hour
	// SessionTime is the longest that a browser's session lasts, if its token does.
	SessionTime = 30 * 24 * time.Hour
	// SessionsPerUser is the most sessions and unused sign-in addresses that one user has; one more ends that which would expire first.
	SessionsPerUser = 100
	// ConcurrentExplanations is the most apps whose values a principal traces at once; further requests wait.
	ConcurrentExplanations = 1
	// ExplanationTime is how long a request for an app's values may take, its wait included.
	ExplanationTime = 45 * time.Second
	// ShownObjectBytes is the largest live object that the web page shows.
	ShownObjectBytes = 8 << 20
)
