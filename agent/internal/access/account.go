package access

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/transport"

	"github.com/hubward/hubward/internal/kube/apistatus"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// accountMemory is how long an account that was found is taken to exist.
const accountMemory = time.Second

// impersonator sends requests as a service account, for as long as that exists. The API server would go on honouring
// the bindings of one that has been deleted.
type impersonator struct {
	account  v1alpha1.ServiceAccount
	accounts metadata.ResourceInterface
	next     http.RoundTripper

	// turn guards foundAt, and is held during a read, so that the first to ask answers for the rest.
	turn    *semaphore.Weighted
	foundAt time.Time
}

func newImpersonator(account v1alpha1.ServiceAccount, own metadata.Interface, next http.RoundTripper) *impersonator {
	if next == nil {
		next = http.DefaultTransport
	}
	// The API server adds the account's groups.
	as := transport.ImpersonationConfig{UserName: "system:serviceaccount:" + account.Namespace + ":" + account.Name}
	return &impersonator{
		account: account, next: transport.NewImpersonatingRoundTripper(as, next), turn: semaphore.NewWeighted(1),
		accounts: own.Resource(corev1.SchemeGroupVersion.WithResource("serviceaccounts")).Namespace(account.Namespace),
	}
}

func (i *impersonator) RoundTrip(request *http.Request) (*http.Response, error) {
	exists, err := i.exists(request.Context())
	if exists {
		return i.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // It is bytes in memory.
	}
	name := i.account.Namespace + "/" + i.account.Name
	if err != nil {
		return nil, fmt.Errorf("reading service account %s: %w", name, err)
	}
	return refusal(request, "service account "+name+", which the app's project acts as, does not exist")
}

// exists leaves an account that the agent may not read to the API server, which knows whether it may act as that.
func (i *impersonator) exists(ctx context.Context) (bool, error) {
	if err := i.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer i.turn.Release(1)
	if time.Since(i.foundAt) < accountMemory {
		return true, nil
	}
	switch _, err := i.accounts.Get(ctx, i.account.Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err):
		return false, nil
	case err != nil && !apierrors.IsForbidden(err):
		return false, err
	}
	i.foundAt = time.Now()
	return true, nil
}

// refusal answers as RBAC would, so that a missing account is dealt with as one without rights, and no object passes for absent.
func refusal(request *http.Request, message string) (*http.Response, error) {
	body, err := json.Marshal(apistatus.Of(apistatus.Errorf(http.StatusForbidden, "%s", message)))
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)), Request: request,
	}, nil
}
