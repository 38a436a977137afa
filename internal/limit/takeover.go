package limit

const (
	// HelmRecordBytes is the largest record of a Helm release that an agent reads to take it over, unpacked.
	HelmRecordBytes = 32 << 20
	// HelmDocumentBytes is the largest YAML document in such a record's manifest.
	HelmDocumentBytes = 4 << 20
)
