package gittest

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/hubward/hubward/internal/source/repoaccess"
)

// RepositorySecret returns a Secret that registers a git or chart repository's credentials.
func RepositorySecret(name string, data map[string]string) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{}}
	secret.Name, secret.Labels = name, map[string]string{repoaccess.Label: "repository"}
	for key, value := range data {
		secret.Data[key] = []byte(value)
	}
	return secret
}

// Keyring returns a keyring of one repository Secret, named "creds".
func Keyring(data map[string]string) func() repoaccess.Keyring {
	return func() repoaccess.Keyring {
		return repoaccess.NewKeyring([]*corev1.Secret{RepositorySecret("creds", data)})
	}
}
