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
	// ConcurrentReviews is the most tokens, and the most permissions, that a principal asks the management cluster about at once, and the most groups that an agent asks its own cluster about.
	ConcurrentReviews = 64
	// ReviewAge is how long the management cluster's yes to a token or a permission is remembered.
	ReviewAge = 10 * time.Second
	// RefusalAge is how long the management cluster's no to a token or a permission is remembered.
	RefusalAge = time.Second
	// RememberedReviews is the most tokens, and the most permissions, whose review a principal remembers.
	RememberedReviews = 16_384
	// Revocations is the most revoked tokens and agents that are remembered for a restore of the hub. Those nearest to expiry are forgotten first.
	Revocations = 10_000
	// ReminderTime is how long a principal that has just started waits for agents to hand back the revocations that they keep.
	ReminderTime = 10 * time.Second
	// OwnKubeconfigTime is the longest that a kubeconfig lasts which people make for themselves, unless they may impersonate its holder.
	OwnKubeconfigTime = 24 * time.Hour
	// KubeconfigAnswerTime is how long `hubward kubeconfig` waits for a principal to answer.
	KubeconfigAnswerTime = 30 * time.Second
	// TwinTime is how long the hub remembers that a copy of an agent tried to connect from another cluster.
	TwinTime = 2 * time.Minute
)
