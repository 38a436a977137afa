package v1alpha1

// ApproveCall is the body of a request to approve a plan.
type ApproveCall struct {
	Plan string `json:"plan"`
	// Reason goes into the history.
	Reason string `json:"reason,omitempty"`
}

// SyncCall is the body of a request to sync apps.
type SyncCall struct {
	Apps []string `json:"apps"`
	// Wanted, for each app that it names, must still be the AppSummary's.
	Wanted map[string]string `json:"wanted,omitempty"`
	// Regenerate has the apps' generated values, such as passwords, made anew.
	Regenerate bool `json:"regenerate,omitempty"`
	// Force passes a closed window, or a wave that has not reached the cluster.
	Force bool `json:"force,omitempty"`
	// Awaits, for each app that it names, must still be the AppSummary's.
	Awaits map[string]string `json:"awaits,omitempty"`
	// Reason goes into the history.
	Reason string `json:"reason,omitempty"`
	// DryRun changes nothing. It is answered, or refused, as the call would be, but has no token.
	DryRun bool `json:"dryRun,omitempty"`
}

// SyncAnswer is the answer to a SyncCall.
type SyncAnswer struct {
	// Token is what each app reports as its syncToken once it has been synced.
	Token int64 `json:"token"`
	// Passed names the apps that it lets past a window or a wave.
	Passed []string `json:"passed,omitempty"`
	// Waiting says, of each app whose change a window or a wave still keeps back, why.
	Waiting []AppFailure `json:"waiting,omitempty"`
	// Ordered says, of each app that is suspended or pinned, what becomes of its change and its order.
	Ordered []AppFailure `json:"ordered,omitempty"`
}

// RolloutCall is the body of a request to act on a rollout.
type RolloutCall struct {
	// Rollout and Wave, if given, must still be the RolloutStatus's ID and wave.
	Rollout string `json:"rollout,omitempty"`
	Wave    string `json:"wave,omitempty"`
	// State, if given, must still be the RolloutStatus's.
	State string `json:"state,omitempty"`
	// Force lets a promote pass a wave that is not healthy.
	Force bool `json:"force,omitempty"`
	// Reason goes into the history.
	Reason string `json:"reason,omitempty"`
}

// RolloutList is the rollouts of the AppSets that have waves.
type RolloutList struct {
	Rollouts []RolloutStatus `json:"rollouts"`
}
