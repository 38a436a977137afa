package v1alpha1

// HealthRule says how to judge the objects of one kind. Its expressions are CEL, and the object's top-level fields are
// their variables. If neither Degraded nor Healthy is true, or a field is missing, the object is Progressing.
type HealthRule struct {
	// Group is the API group, and is left out for the core group. "*.example.test" is every group that ends so.
	Group string `json:"group,omitempty"`
	// Kind may be "*", for every kind of the group.
	Kind string `json:"kind"`
	// Degraded is asked first.
	Degraded string `json:"degraded,omitempty"`
	Healthy  string `json:"healthy"`
	// Paused is true of an object that waits on purpose. It is Progressing, and has not stalled however long it waits.
	Paused string `json:"paused,omitempty"`
	// Message gives the reason for any verdict but Healthy.
	Message string `json:"message,omitempty"`
}
