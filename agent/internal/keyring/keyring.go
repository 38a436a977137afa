// Package keyring reads the age keys in the agent's namespace, and follows what is public of them.
package keyring

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/data/sops"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/render/appspec"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Reader reads key Secrets as the agent itself, whoever an app is applied as. No key is kept between renders.
type Reader struct {
	// Secrets are those of Namespace, which is the agent's.
	Secrets   corev1client.SecretInterface
	Namespace string
}

// KeysFor returns the keys for an app's encrypted files, or names a file that they do not open. It reads one Secret, and
// never another in its place: a team could otherwise have the platform's files decrypted into its own namespace.
func (r Reader) KeysFor(ctx context.Context, spec *appspec.Spec) (sops.Keys, error) {
	files := spec.EncryptedFiles()
	if len(files) == 0 {
		return nil, nil
	}
	name := v1alpha1.KeySecretName(spec.KeysOf)
	found, err := r.read(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading the keys for %s from Secret %s/%s: %w", files[0].Name, r.Namespace, name, err)
	}
	recipients := found.keys.Recipients()
	for _, file := range files {
		if !file.OpensWith(recipients) {
			return nil, fmt.Errorf("%s cannot be decrypted: Secret %s/%s %s; the file is encrypted for %s", file.Name, r.Namespace, name, found.lack(), file.Lock)
		}
	}
	return found.keys, nil
}

// contents is what one Secret gives.
type contents struct {
	exists bool
	keys   sops.Keys
	// problem never quotes an entry.
	problem string
}

func (r Reader) read(ctx context.Context, name string) (contents, error) {
	secret, err := r.Secrets.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return contents{}, nil
	} else if err != nil {
		return contents{}, err
	}
	return contentsOf(secret), nil
}

// contentsOf keeps the good keys beside a bad entry, so that a slip in a new key does not stop the old one.
func contentsOf(secret *corev1.Secret) contents {
	found := contents{exists: true}
	for _, entry := range slices.Sorted(maps.Keys(secret.Data)) {
		if !strings.HasSuffix(entry, v1alpha1.KeyEntrySuffix) {
			continue
		}
		keys, err := sops.ParseKeys(secret.Data[entry])
		switch found.keys = append(found.keys, keys...); {
		case len(found.keys) > limit.KeysPerSecret:
			return contents{exists: true, problem: fmt.Sprintf("it has more than the limit of %d keys", limit.KeysPerSecret)}
		case found.problem != "":
		case err != nil:
			found.problem = fmt.Sprintf("in its entry %s, %v", entry, err)
		case len(keys) == 0:
			found.problem = fmt.Sprintf("its entry %s has no key", entry)
		}
	}
	if len(found.keys) == 0 && found.problem == "" {
		found.problem = "no entry's name ends in " + v1alpha1.KeyEntrySuffix
	}
	return found
}

// lack completes a sentence about a Secret that does not open a file.
func (c contents) lack() string {
	text := "has no key for it"
	switch {
	case !c.exists:
		return "does not exist"
	case len(c.keys) > 0:
		text += ", only for " + sops.ListRecipients(c.keys.Recipients())
	}
	if c.problem != "" {
		text += " (" + c.problem + ")"
	}
	return text
}
