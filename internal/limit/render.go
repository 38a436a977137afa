package limit

const (
	// BundleBytes is the largest total size of one chart, kustomization or directory of manifests, unpacked.
	BundleBytes = 64 << 20
	// BundleFiles is the most files in one chart, kustomization or directory of manifests.
	BundleFiles = 50_000
	// SourceDepth is the deepest nesting of directories, subcharts or Kustomize bases in an app's source.
	SourceDepth = 64
	// EncryptedFileBytes is the largest file that SOPS has encrypted.
	EncryptedFileBytes = 16 << 20
	// KustomizationCharts is the most charts that one kustomization may inflate.
	KustomizationCharts = 100
	// ManifestAliasNodes is the most nodes that YAML aliases may copy in one file that Kustomize reads.
	ManifestAliasNodes = 100_000
	// RenderedBytes is the most text that one chart may render, or all the helmCharts of one source together.
	RenderedBytes = 64 << 20
	// ChartLookups is the most different objects and lists that a chart may look up in one render.
	ChartLookups = 2_000
	// ValuesFrom is the most entries in the valuesFrom of one app's sources together.
	ValuesFrom = 32
	// SchemaSteps is the most steps that `validate` takes to check one object against its CustomResourceDefinition.
	SchemaSteps = 2_000_000
	// SchemaRuleCost is the most steps that one CEL rule of such a definition may take there. One that needs more is counted as not checked.
	SchemaRuleCost = 200_000
)
