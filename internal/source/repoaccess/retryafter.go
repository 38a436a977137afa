package repoaccess

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter reads the header of that name, in seconds or as a date. It is false if the header has neither.
func RetryAfter(header string, now time.Time) (time.Duration, bool) {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(date.Sub(now), 0), true
	}
	return 0, false
}
