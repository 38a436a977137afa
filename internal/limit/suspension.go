package limit

import "time"

const (
	// ResumeSnapshotTime is how long an agent that has just started or connected waits for a snapshot before it lets a suspension end without one.
	ResumeSnapshotTime = 15 * time.Second
	// ResumeRenderTime is how long an app whose suspension has ended waits for its new content to be fetched and rendered before repairs go on.
	ResumeRenderTime = 5 * time.Minute
	// ResumeDiffBytes is the most text of diffs that one agent gives for the dry run of a resume; beyond it objects are only named.
	ResumeDiffBytes = 8 << 20
)
