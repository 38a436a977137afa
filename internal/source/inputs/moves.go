package inputs

import (
	"encoding/json"
	"slices"
)

// Moves are the answers, git revisions aside, that two rounds gave differently to the same question.
type Moves struct {
	Plugin, Forge, Branches, File bool
	// Charts has the versions that ranges now come to.
	Charts []string
}

// MovesBetween compares two rounds' pins. An answer that either lacks has not moved.
func MovesBetween(before, after []byte) (moves Moves) {
	var earlier, later pins
	if json.Unmarshal(before, &earlier) != nil || json.Unmarshal(after, &later) != nil {
		return moves
	}
	for name, now := range later.Answers {
		was, asked := earlier.Answers[name]
		if !asked || was.Error != "" || now.Error != "" {
			continue
		}
		moves.Plugin = moves.Plugin || was.Output != now.Output
		moves.Forge = moves.Forge || !slices.Equal(was.Listing, now.Listing)
		moves.Branches = moves.Branches || !slices.Equal(was.Branches, now.Branches)
		moves.File = moves.File || was.FileDigest != now.FileDigest
		if was.ChartVersion != now.ChartVersion {
			moves.Charts = append(moves.Charts, now.ChartVersion)
		}
	}
	return moves
}
