package limit

const (
	// RowsPerAppSet is the most rows that an AppSet, or any generator in it, may give.
	RowsPerAppSet = 1_000_000
	// GeneratorSteps is the most work for one AppSet's generators: 10 for each row made or generator run on the way, and 1 for each row that a selector or a merge looks at.
	GeneratorSteps = 50_000_000
	// AppSetWorkBytes is the most that the templates and layers of one AppSet may read and make, beyond 1 MiB for each row. Past it the AppSet is held, and no more rows are tried.
	AppSetWorkBytes = 2 << 30
	// AppSetBytes is the most that the apps of one AppSet, with their values, may come to on all clusters together.
	AppSetBytes = 1 << 30
	// ChildGenerators is the most generators that one matrix or merge may list.
	ChildGenerators = 1_000
	// DocumentBytes is the most YAML or JSON that is parsed at once, from a file or a plugin.
	DocumentBytes = 64 << 20
	// DocumentDepth is how deeply the maps and lists of a document may nest.
	DocumentDepth = 100
	// AliasedValues is the most values that YAML aliases may add to one file.
	AliasedValues = 1_000_000
	// AliasedBytes is the most text that YAML aliases may add to one file.
	AliasedBytes = 64 << 20
	// TemplateOutputBytes is the most that one templated string, or one function in it, may produce.
	TemplateOutputBytes = 16 << 20
	// TemplateSteps is the most loop turns that one templated string may take, and the longest list that it may count out.
	TemplateSteps = 100_000
	// TemplateWorkBytes is the most that the functions of one templated string may read and make, all calls together.
	TemplateWorkBytes = 512 << 20
	// TemplateDepth is how deeply the blocks of a template may nest, counting those of the templates that it calls.
	TemplateDepth = 1_000
	// TemplatedBytes is the most that all the templated strings of one document, or of one row's layers, may produce.
	TemplatedBytes = 64 << 20
	// LayerReferences is the longest chain of values in layers of which each needs the next.
	LayerReferences = 100
	// PatternBytes is the longest pattern for paths or branches.
	PatternBytes = 4 << 10
	// PatternSteps is the most files and directories that the search for one pattern may look at.
	PatternSteps = 5_000_000
	// PatternAlternatives is the most patterns that the braces of one pattern may stand for.
	PatternAlternatives = 1_000
	// ConcurrentAppSets is the most AppSets that are evaluated at once; the rest wait.
	ConcurrentAppSets = 8
	// ProblemsPerLine is the most problems listed for one line of one AppSet; the rest are counted.
	ProblemsPerLine = 10
	// Problems is the most problems listed for one evaluation; the rest are counted.
	Problems = 1_000
	// UnlistedProblemBytes is the most memory for the problems that are only counted, which a question about one app or cluster lists.
	UnlistedProblemBytes = 16 << 20
	// ProblemBytes is the longest message of a problem; a longer one is cut.
	ProblemBytes = 8 << 10
	// AppHoldsPerAppSet is the most apps of one AppSet that are held by name on one cluster; beyond it the AppSet is held there.
	AppHoldsPerAppSet = 50
)
