package limit

const (
	// KeysPerSecret is the most age keys in one key Secret; one with more opens nothing.
	KeysPerSecret = 100
	// KeySecretBodyBytes is the largest request that writes a key Secret through the proxy.
	KeySecretBodyBytes = 2 << 20
	// KeySecrets is the most key Secrets that an agent's status lists; the rest work all the same.
	KeySecrets = 1000
	// RecipientBytes is the most text of recipients in an agent's status; the keys beyond it work all the same.
	RecipientBytes = 512 << 10
	// WithheldTexts is how many of a sensitive app's latest error texts its agent keeps on the cluster.
	WithheldTexts = 10
	// WithheldTextBytes is the most that is kept of each.
	WithheldTextBytes = 8 << 10
	// WithheldBytes is the most of all apps' together; beyond it each app's are cut to an equal share.
	WithheldBytes = 768 << 10
)
