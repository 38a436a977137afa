package v1alpha1

// Refusal says why a principal that has allowed signers does not follow the head of the control repo.
type Refusal struct {
	// Commit is the head. It is empty if that was accepted before the file of allowed signers went bad.
	Commit string `json:"commit,omitempty"`
	Reason string `json:"reason"`
	// Withdrawn says that the commit which the fleet has is no longer allowed either, so that no rollout goes on.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// String is the refusal as a problem.
func (r *Refusal) String() string {
	if r.Commit == "" {
		return "no new commit of the control repo is followed: " + r.Reason
	}
	text := "commit " + r.Commit + " of the control repo is refused, and the fleet keeps what it has: " + r.Reason
	if r.Withdrawn {
		text += "; the allowed signers do not cover what the fleet has, so rollouts wait for a new commit"
	}
	return text
}
