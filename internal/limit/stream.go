package limit

const (
	// ReservedFiles is how many of a principal's open files it keeps for itself, and as many again for people and replicas. Agents get the rest, two each.
	ReservedFiles = 512
	// AppsPerCluster is the most apps that one cluster may have.
	AppsPerCluster = 10_000
	// SpecBytes is the largest resolved app, values included.
	SpecBytes = 16 << 20
	// BlobBytes is the largest spec or bundle that an agent takes from the principal.
	BlobBytes = 64 << 20
	// EventBytes is the largest single event on an agent's stream; specs and bundles are chunked well below it.
	EventBytes = 32 << 20
	// MessageBytes is the longest message in a status or a hold; a longer one is cut.
	MessageBytes = 1 << 10
)
