package agentidentity

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/internal/ops/wake"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

const (
	// RevocationsSecretName is the Secret in which an agent keeps its hub's sealed revocations.
	RevocationsSecretName = "hubward-agent-revocations"

	revocationsType = "hubward.io/sealed-revocations"
	keySealed       = "sealed"
)

func (i *Identity) loadRevocations(ctx context.Context) error {
	sealed := ""
	secret, err := i.config.Kube.CoreV1().Secrets(i.config.Namespace).Get(ctx, RevocationsSecretName, metav1.GetOptions{})
	if err == nil {
		// Damage must not keep the agent from connecting, and gRPC sends only UTF-8.
		sealed = strings.ToValidUTF8(string(secret.Data[keySealed]), "")
	} else if !apierrors.IsNotFound(err) {
		return fmt.Errorf("reading the hub's revocations: %w", err)
	}
	i.revocations.Store(&sealed)
	return nil
}

// remind hands back the revocations, and keeps the hub's if those are more.
func (i *Identity) remind(ctx context.Context, conn *grpc.ClientConn) error {
	kept := i.revocations.Load()
	answer, err := agentv1.NewEnrollServiceClient(conn).Remind(ctx, &agentv1.Revocations{Sealed: *kept})
	if sealed := answer.GetSealed(); sealed != "" && i.revocations.CompareAndSwap(kept, new(revocation.Keep(*kept, sealed))) {
		i.revocationsChanged.Raise()
	}
	// The stream that follows is told why an agent is refused, by a principal of any release.
	if code := status.Code(err); code == codes.Unauthenticated || code == codes.Unimplemented {
		return nil
	}
	return err
}

func (i *Identity) storeRevocations(ctx context.Context) {
	secrets := i.config.Kube.CoreV1().Secrets(i.config.Namespace)
	wake.Retrying(ctx, i.revocationsChanged, longestRetry, func(ctx context.Context) error {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: RevocationsSecretName},
			Type:       revocationsType,
			Data:       map[string][]byte{keySealed: []byte(*i.revocations.Load())},
		}
		_, err := secrets.Update(ctx, secret, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			_, err = secrets.Create(ctx, secret, metav1.CreateOptions{})
		}
		return err
	}, func(err error) { i.config.Log.WithError(err).Warn("Could not store the hub's revocations") })
}
