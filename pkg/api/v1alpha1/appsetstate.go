package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AppSetState is the hub's record of one AppSet of the control repo.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=hubward,shortName=hwset
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Apps",type=integer,JSONPath=`.status.apps.total`
// +kubebuilder:printcolumn:name="Healthy",type=integer,JSONPath=`.status.apps.healthy`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.apps.failed`
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.apps.held`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout.phase`
// +kubebuilder:printcolumn:name="Wave",type=string,JSONPath=`.status.rollout.wave`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`
type AppSetState struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec AppSetStateSpec `json:"spec,omitzero"`
	// +optional
	Status AppSetStatus `json:"status,omitzero"`
}

// AppSetStateSpec is written by the principal, for the people who ask it.
//
// +kubebuilder:object:generate=true
type AppSetStateSpec struct {
	// Requests are the last few things that people asked of the rollout.
	Requests []RolloutRequest `json:"requests,omitempty"`
}

// AppSetStateList is a list of AppSetStates.
//
// +kubebuilder:object:root=true
type AppSetStateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AppSetState `json:"items"`
}

// AppSetStatus is a summary of bounded size.
//
// +kubebuilder:object:generate=true
type AppSetStatus struct {
	// +optional
	Clusters int `json:"clusters"`
	// +optional
	Apps AppCounts `json:"apps"`
	// Message is the first thing to know about the AppSet, if anything is amiss.
	Message string `json:"message,omitempty"`
	// Problems are the first few that evaluation found.
	Problems []Problem `json:"problems,omitempty"`
	// Rollout is set for an AppSet that has waves.
	Rollout *RolloutStatus `json:"rollout,omitempty"`
}
