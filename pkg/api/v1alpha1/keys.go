package v1alpha1

import (
	"slices"
	"strings"
)

const (
	// keySecret has the keys of the apps that are in no Project, and begins the names of the others.
	keySecret = "hubward-sops"
	// KeyEntrySuffix ends the entries of a key Secret that hold age keys.
	KeyEntrySuffix = ".agekey"
)

// KeySecretName returns the Secret, in an agent's namespace, whose keys open the files of a Project's apps, or with no
// project those of the rest.
func KeySecretName(project string) string {
	if project == "" {
		return keySecret
	}
	return keySecret + "-" + project
}

// IsKeySecretName reports whether a Secret of that name in an agent's namespace holds keys, or would.
func IsKeySecretName(name string) bool {
	return name == keySecret || strings.HasPrefix(name, keySecret+"-")
}

// KeySecret is what is public of one of a cluster's key Secrets.
type KeySecret struct {
	Name string `json:"name"`
	// Recipients are the public halves of its keys, sorted.
	Recipients []string `json:"recipients,omitempty"`
	// Problem names the first entry that cannot be used.
	Problem string `json:"problem,omitempty"`
	// Unlisted says that its recipients are not known, for the reason in Problem.
	Unlisted bool `json:"unlisted,omitempty"`
}

// Keyring is the key Secrets of one cluster.
type Keyring struct {
	// Secrets are sorted by name.
	Secrets []KeySecret `json:"secrets"`
	// Partial says that there may be others, which are over the limit or are not the asker's to see.
	Partial bool `json:"partial,omitempty"`
	// Confined says that the asker sees only the Secrets of their projects. The hub sets it.
	Confined bool `json:"confined,omitempty"`
}

// Recipients returns those of one Secret, which has none if it does not exist. A nil keyring knows of none.
func (k *Keyring) Recipients(name string) (recipients []string, known bool) {
	if k == nil {
		return nil, false
	}
	at, found := slices.BinarySearchFunc(k.Secrets, name, func(secret KeySecret, name string) int { return strings.Compare(secret.Name, name) })
	if !found {
		return nil, !k.Partial
	}
	return k.Secrets[at].Recipients, !k.Secrets[at].Unlisted
}

// Withholds reports whether a Secret is not the asker's to see.
func (k *Keyring) Withholds(name string) bool {
	return k != nil && k.Confined && !slices.ContainsFunc(k.Secrets, func(secret KeySecret) bool { return secret.Name == name })
}

// MissingKey is an encrypted file that some clusters are given, or will be, and cannot open.
type MissingKey struct {
	File string `json:"file"`
	// Secret is where those clusters look for its key.
	Secret string `json:"secret"`
	// EncryptedFor names the file's first few recipients, and its other types of key.
	EncryptedFor string `json:"encryptedFor"`
	// Clusters has them all, and Apps the first few of AppCount names.
	Clusters []string `json:"clusters"`
	Apps     []string `json:"apps"`
	AppCount int      `json:"appCount"`
}

// KeyProblem is a key Secret that has the same fault on some clusters.
type KeyProblem struct {
	Secret   string   `json:"secret"`
	Message  string   `json:"message"`
	Clusters []string `json:"clusters"`
}
