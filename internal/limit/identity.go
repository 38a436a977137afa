package limit

import "time"

const (
	// TokenBytes is the longest join token or bearer token that is looked at.
	TokenBytes = 16 << 10
	// HandshakeTime is how long a new connection to the principal has to finish its TLS handshake.
	HandshakeTime = 20 * time.Second
	// StrangerBytes is the most that an agent's connection may send if it shows no certificate of this hub's.
	StrangerBytes = 128 << 10
	// StrangerTime is how long an agent's connection may stay if it shows no certificate of this hub's.
	StrangerTime = time.Minute
	// ConcurrentReviews is the most tokens, and the most permissions, that a principal asks the management cluster about at once.
	ConcurrentReviews = 64
	// ReviewAge is how long the management cluster's yes to a token or a permission is remembered.
	ReviewAge = 10 * time.Second
	// RefusalAge is how long the management cluster's no to a token or a permission is remembered.
	RefusalAge = time.Second
	// RememberedReviews is the most tokens, and the most permissions, whose review a principal remembers.
	RememberedReviews = 16_384
)
