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

// ArgoSecret returns a Secret as Argo CD labels it, whose kind is repository or repo-creds.
func ArgoSecret(kind, name string, data map[string]string) *corev1.Secret {
	secret := RepositorySecret(name, data)
	secret.Labels = map[string]string{"argocd.argoproj.io/secret-type": kind}
	return secret
}

// ConfigMaps finds the data of ConfigMaps by their names.
func ConfigMaps(all map[string]map[string]string) repoaccess.ConfigMaps {
	return func(name string) (*corev1.ConfigMap, bool) {
		return &corev1.ConfigMap{Data: all[name]}, all[name] != nil
	}
}
