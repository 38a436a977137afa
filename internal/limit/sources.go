package limit

import "time"

const (
	// RepoFileBytes is the largest file that can be read from a repo.
	RepoFileBytes = 32 << 20
	// RepoDepth is the deepest that directories may nest in a repo.
	RepoDepth = 128
	// LinksInPath is the most symbolic links that are followed in one path.
	LinksInPath = 40
	// RepoSilenceTime is how long a git server may send nothing.
	RepoSilenceTime = 30 * time.Second
	// RepoRefsBytes is the longest list of refs that a git server may send.
	RepoRefsBytes = 64 << 20
	// RepoFetchTime is how long one listing or fetch from a git server may take.
	RepoFetchTime = 5 * time.Minute
	// RepoFetchBytes is the most that one fetch from a git server may transfer.
	RepoFetchBytes = 2 << 30
	// CacheUnusedTime is how long a repo, a chart or a remote file stays in the cache directory after it was last used.
	CacheUnusedTime = 7 * 24 * time.Hour

	// PluginOutputBytes is the largest answer of an HTTP plugin, and the most that an exec plugin may print.
	PluginOutputBytes = 64 << 20
	// PluginTime is the longest timeout that a plugin's registration may set; the default is 30 seconds.
	PluginTime = 10 * time.Minute
	// PluginCallsPerAppSet is the most calls to plugins that run at once for one AppSet; the rest wait.
	PluginCallsPerAppSet = 8
	// PluginProcesses is the most commands that a plugin server runs at once; the rest wait.
	PluginProcesses = 64
	// PluginTreeBytes is the most that the files given to an exec plugin may add up to.
	PluginTreeBytes = 1 << 30
	// PluginTreeFiles is the most files and directories that an exec plugin is given.
	PluginTreeFiles = 500_000
	// WebhookBytes is the largest body of a webhook.
	WebhookBytes = 25 << 20

	// SourceRemotes is the most remote bases and files that one source may lead to.
	SourceRemotes = 200
	// RemoteFileBytes is the largest file that is fetched by its URL.
	RemoteFileBytes = 32 << 20
	// RemoteFileTime is how long fetching one such file may take.
	RemoteFileTime = 2 * time.Minute

	// ChartArchiveBytes is the largest packaged chart that is fetched.
	ChartArchiveBytes = 32 << 20
	// ChartIndexBytes is the largest index of a Helm repository.
	ChartIndexBytes = 512 << 20
	// ChartIndexEntryBytes is the most that an index may say about one version of a chart.
	ChartIndexEntryBytes = 4 << 20
	// ChartIndexAnchors is the most YAML anchors in a large index, and the most values in those that one chart's versions, URLs and digests refer to.
	ChartIndexAnchors = 250_000
	// ChartTagsBytes is the longest list of a chart's tags in an OCI registry, over all its pages.
	ChartTagsBytes = 16 << 20
	// ChartManifestBytes is the largest manifest of a chart in an OCI registry.
	ChartManifestBytes = 4 << 20
	// ChartManifestAge is how long a manifest is taken to be unchanged, where the registry's answer to HEAD does not say.
	ChartManifestAge = 10 * time.Minute
	// ChartRetryAfterTime is the longest that a chart's server is left alone when it asks for that with Retry-After.
	ChartRetryAfterTime = time.Hour
	// RememberedCharts is how many chart versions the hub remembers the digests of. Those unused for longest go first, and none that was used that day.
	RememberedCharts = 1000
	// ChartFetchTime is how long finding and fetching one chart may take.
	ChartFetchTime = 2 * time.Minute
)
