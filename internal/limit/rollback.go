package limit

import "time"

const (
	// PinInputs is the most inputs that a pin waits for one by one. Past it, the objects and files that differ most count as one input each.
	PinInputs = 500
	// RollbackQuestions is the most agents that one rollback asks at a time.
	RollbackQuestions = 32
	// RollbackQuestionTime is how long a rollback waits for one agent's answer.
	RollbackQuestionTime = 20 * time.Second
)
