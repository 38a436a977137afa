package limit

import "errors"

// ErrExceeded is wrapped, as part of its sentence, by the error for work that a limit has cut off.
var ErrExceeded = errors.New("over the limit")
