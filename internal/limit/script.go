package limit

import "time"

const (
	// ScriptSteps is the most work for one run of a script: about 10 for each loop turn, call or operator, and 1 for each 8 bytes that it reads or makes.
	ScriptSteps = 100_000_000
	// ScriptStepsPerAppSet is the most work for all the runs of one AppSet's scripts, beyond 10,000 steps for each run.
	ScriptStepsPerAppSet = 300_000_000
	// ScriptStepsPerProject is the same for all the AppSets of one Project.
	ScriptStepsPerProject = 1_000_000_000
	// ScriptRuns is the most runs of one AppSet's scripts.
	ScriptRuns = 200_000
	// ScriptTime is the most processor time for one run of a script, and the most that all the runs of one AppSet may take beyond what their steps explain.
	ScriptTime = 5 * time.Second
	// ScriptDepth is how deeply the calls and loads of a script may nest.
	ScriptDepth = 1_000
	// ScriptTextBytes is the longest string in a script, and the largest file that it may read or load.
	ScriptTextBytes = 16 << 20
	// ScriptItems is the longest list, dict or set that an operator or a built-in function of a script may take or make.
	ScriptItems = 2_000_000
	// ScriptIntegerBits is the size of the largest integer in a script.
	ScriptIntegerBits = 4_096
	// ScriptDataBytes is the most that the scripts of one AppSet may return, and that a script may encode, merge or compare at once. A value counts as its text and 32 bytes, and a dict as 128 more.
	ScriptDataBytes = 128 << 20
	// ScriptLookups is the most files and directories that the scripts of one AppSet may look at, counting one more for each 256 bytes of a file that they read.
	ScriptLookups = 5_000_000
	// ScriptPrintBytes is the most that is shown of what one run of a script prints.
	ScriptPrintBytes = 64 << 10
)
