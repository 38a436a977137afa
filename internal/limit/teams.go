package limit

const (
	// DocumentsPerProject is the most AppSets and Apps that a team's documents may have.
	DocumentsPerProject = 2_000
	// ProblemsPerProject is the most problems listed for one team, so that it cannot crowd out the others'; the rest are counted.
	ProblemsPerProject = 100
	// RemovedProjects is how many removals and changes of Projects the release remembers, so that deleting their apps waits for approval.
	RemovedProjects = 100
)
