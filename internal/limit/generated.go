package limit

const (
	// ChartDraws is the most calls of random and clock functions that a chart may make in one render.
	ChartDraws = 5_000
	// TracedDraws is the most such calls whose answers take a render each to find, as they are short, hashed or in no Secret or ConfigMap.
	TracedDraws = 500
	// DormantValues is how many generated values an agent remembers of an app that no longer uses them. The oldest go first.
	DormantValues = 200
)
