// Package v1alpha1 holds Hubward's public types: the documents of a control repo, the objects on the
// management cluster, and the JSON that the CLI and the principal print.
//
// +groupName=hubward.io
package v1alpha1
