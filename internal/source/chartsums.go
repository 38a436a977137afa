package source

// ChartSums has what each chart version held when it was first used, by a digest of its repository, name and version.
type ChartSums map[string]ChartSum

// ChartSum is the digest of a chart's archive, and the day of its last use.
type ChartSum struct {
	Digest string `json:"digest"`
	Used   string `json:"used,omitempty"`
}
