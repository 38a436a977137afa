package revocation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const (
	// SecretName is the Secret that holds the hub's revocations, in the principal's namespace.
	SecretName = "hubward-revocations"

	secretType    = "hubward.io/revocations"
	formatVersion = "1"
	keyFormat     = "format"
	keyRevoked    = "revoked.json"
	// keyAuthority has the UID of the Secret with the hub's keys, which is another once that is made from a backup.
	keyAuthority = "authority-uid"
)

// contended outlasts many people revoking at once.
var contended = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.7, Jitter: 1}

// Tokens revokes the grants that match, and returns them.
func Tokens(ctx context.Context, client *hub.Client, matches func(*grant.Grant) bool) ([]*grant.Grant, error) {
	store := grant.NewStore(client)
	grants, err := store.List(ctx)
	if err != nil {
		return nil, err
	}
	if grants = slices.DeleteFunc(grants, func(record *grant.Grant) bool { return !matches(record) }); len(grants) == 0 {
		return nil, nil
	}
	revoked := Set{}
	for _, record := range grants {
		revoked.AddToken(record.ID, record.Expires)
	}
	// The tokens end even if that cannot be remembered.
	_, unrecorded := save(ctx, client, revoked, "")
	for i, record := range grants {
		if err := store.Delete(ctx, record.ID); err != nil {
			return grants[:i], errors.Join(unrecorded, err)
		}
	}
	return grants, unrecorded
}

// Agent records that a cluster's agent is shut out for good.
func Agent(ctx context.Context, client *hub.Client, pinned v1alpha1.AgentIdentity) error {
	revoked := Set{}
	revoked.AddAgent(pinned)
	_, err := save(ctx, client, revoked, "")
	return err
}

// save adds to the stored revocations, and returns them all. It also sets the authority's UID, unless that is empty.
func save(ctx context.Context, client *hub.Client, added Set, authorityUID string) (all Set, err error) {
	secrets := client.Kube.CoreV1().Secrets(client.Namespace)
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(contended, raced, func() error {
		secret, err := secrets.Get(ctx, SecretName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			data := map[string][]byte{keyFormat: []byte(formatVersion), keyRevoked: []byte("{}")}
			secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName}, Type: secretType, Data: data}
		} else if err != nil {
			return err
		}
		stored, err := decode(secret)
		if err != nil {
			return err
		}
		before := maps.Clone(secret.Data)
		all = stored.merged(added, time.Now())
		// Marshalling a map of numbers cannot fail, and sorts the keys.
		secret.Data[keyRevoked], _ = json.Marshal(all)
		if authorityUID != "" {
			secret.Data[keyAuthority] = []byte(authorityUID)
		}
		switch {
		case maps.EqualFunc(before, secret.Data, slices.Equal):
		case secret.ResourceVersion == "":
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		default:
			_, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("recording revocations: %w", err)
	}
	return all, nil
}

func decode(secret *corev1.Secret) (Set, error) {
	if format := string(secret.Data[keyFormat]); format != formatVersion {
		return nil, fmt.Errorf("the Secret %s has format %q, and this version of Hubward reads %q", SecretName, format, formatVersion)
	}
	var stored Set
	if err := json.Unmarshal(secret.Data[keyRevoked], &stored); err != nil {
		return nil, fmt.Errorf("the Secret %s is damaged; delete it, and the principal puts it back: %w", SecretName, err)
	}
	return stored, nil
}
