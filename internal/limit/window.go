package limit

const (
	// WindowsPerDocument is the most windows that hubward.yaml, a Project or an AppProject may have.
	WindowsPerDocument = 200
	// WindowPatterns is the most patterns for apps that one window may have.
	WindowPatterns = 1_000
	// WindowHours is the longest duration of a window, and how far ahead the next opening is looked for.
	WindowHours = 87_600
	// WindowHandovers is how often one window may end within another before the search for the next opening gives up.
	WindowHandovers = 10_000
)
