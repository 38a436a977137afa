package limit

import "time"

const (
	// HealthRules is the most health rules that a control repo may have.
	HealthRules = 200
	// HealthRulesBytes is the most text in all of a control repo's health rules, which every agent is sent with each commit.
	HealthRulesBytes = 128 << 10
	// HealthExpressionBytes is the longest expression in a health rule.
	HealthExpressionBytes = 4 << 10
	// HealthCost is the most steps that one expression of a health rule may take on one object, whose health is otherwise Unknown.
	HealthCost = 200_000
	// HealthRegexpSteps is the most instructions that a regular expression in a health rule may compile to.
	HealthRegexpSteps = 500
	// RecentConditionTime is how long after a condition has changed a health rule takes it for recent.
	RecentConditionTime = 5 * time.Minute
)
