package summary

import (
	"slices"

	"github.com/hubward/hubward/internal/data/cause"
)

// CauseKeys returns the keys of one app's message. Two messages that share a key have the same cause. There may be
// two, since a name in a message that others have word for word is not the speaker's own.
func CauseKeys(message, cluster, app string) []string {
	return slices.Compact([]string{cause.Cause(nil).WithMessage(message, cluster, app).Key(), cause.Cause(nil).WithMessage(message, "", "").Key()})
}
