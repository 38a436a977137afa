package limit

import "time"

const (
	// Orders is the most suspensions and pins that people can have in force at once. One may cover any number of clusters.
	Orders = 1000
	// OrderedClusters is the most clusters that they cover together, where a cluster counts once for each.
	OrderedClusters = 200_000
	// OrderSelectorBytes is the longest selector of an order.
	OrderSelectorBytes = 1 << 10
	// RememberedResumes is how many ends of orders the hub remembers, so that an agent does not bring one back after a restore.
	RememberedResumes = 1000
	// ConcurrentQuestions is how many agents one request asks at once what a resume or a rollback would do.
	ConcurrentQuestions = 32
	// QuestionTime is how long they have to answer, all told. The others' changes are shown as unknown.
	QuestionTime = 20 * time.Second
)
