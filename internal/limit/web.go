package limit

import "time"

const (
	// SessionTokenBytes is the longest token with which a browser can be signed in, as it must fit in a cookie.
	SessionTokenBytes = 2900
	// SignInTime is the longest that an address from `hubward ui` can be asked to work.
	SignInTime = 24 * time.Hour
	// ConcurrentExplanations is the most apps whose values a principal traces at once; further requests wait.
	ConcurrentExplanations = 1
	// ExplanationTime is how long a request for an app's values may take, its wait included.
	ExplanationTime = 45 * time.Second
	// ShownObjectBytes is the largest live object that the web page shows.
	ShownObjectBytes = 8 << 20
)
