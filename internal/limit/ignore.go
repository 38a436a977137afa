package limit

import "time"

const (
	// JQExpressionBytes is the longest of the jqPathExpressions in ignoreDifferences.
	JQExpressionBytes = 4 << 10
	// JQSteps is the most work that jqPathExpressions may take on one object, which is otherwise not written. Values that they build or compare count by their size.
	JQSteps = 2_000_000
	// JQTime is the longest that jqPathExpressions may run on one object, which is otherwise not written.
	JQTime = 2 * time.Second
	// JQRegexpSteps is the most instructions that a regular expression in jqPathExpressions may compile to.
	JQRegexpSteps = 500
	// JQRegexpGroups is the most capturing groups in such a regular expression.
	JQRegexpGroups = 10
)
