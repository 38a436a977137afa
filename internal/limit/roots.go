package limit

const (
	// ParentDepth is the most apps of apps that may stand between a root and an app.
	ParentDepth = 10
	// MadeDocuments is the most Applications, ApplicationSets and AppProjects that all apps of apps together may render.
	MadeDocuments = 20_000
	// ParentPasses is how often the apps of apps are gone through, as their AppProjects come to light, before they must have settled.
	ParentPasses = 50
	// ParentDrawBytes is the most that the random and clock functions of an app of apps may give, since the release keeps it.
	ParentDrawBytes = 64 << 10
	// OrphanedParents is how many removed apps of apps the release remembers, so that deleting their children waits for approval.
	OrphanedParents = 100
)
