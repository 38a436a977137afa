package limit

import "time"

const (
	// ProviderAnswerTime is how long the principal waits for the identity provider to answer.
	ProviderAnswerTime = 10 * time.Second
	// ProviderAnswerBytes is the longest answer that is read from the identity provider.
	ProviderAnswerBytes = 1 << 20
	// ProviderKeysAge is how long the identity provider's keys are used before they are fetched again. While that fails, they stay in use.
	ProviderKeysAge = 5 * time.Minute
	// ProviderFetchSpacing is the least time, on average, between two fetches of the identity provider's keys that people's requests can cause on one replica.
	ProviderFetchSpacing = 5 * time.Second
	// ProviderGroups is the most groups that the identity provider may give one person.
	ProviderGroups = 1000
	// IDTokenTime is the longest life that an ID token may have, and how long the revocation of a user's ID tokens is remembered.
	IDTokenTime = 30 * 24 * time.Hour
	// LoginTime is how long a person has to sign in at the identity provider.
	LoginTime = 15 * time.Minute
	// SingleSignOnTime is the longest that a sign-in lasts, if the identity provider goes on vouching for it.
	SingleSignOnTime = 30 * 24 * time.Hour
	// SignInsPerUser is the most sign-ins through the identity provider that one user has; one more ends the oldest.
	SignInsPerUser = 100
	// CredentialTime is how long a token lasts that kubectl is given after `hubward login`.
	CredentialTime = 10 * time.Minute
	// ReturnViewBytes is the longest address of a view to which the page returns after a sign-in. From a longer one it returns to the fleet.
	ReturnViewBytes = 2048
)
