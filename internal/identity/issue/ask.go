package issue

import (
	"context"
	"errors"
	"fmt"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
)

const answerPoll = 100 * time.Millisecond

// Ask has a principal issue tokens to the user behind a client. It needs no connection to the principal.
func Ask(ctx context.Context, client *hub.Client, request Request) (*Answer, error) {
	key, err := auth.NewKey()
	if err != nil {
		return nil, err
	}
	encoded, err := request.encode(key)
	if err != nil {
		return nil, err
	}
	requests := client.Kube.CertificatesV1().CertificateSigningRequests()
	asked, err := requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "hubward-kubeconfig-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: SignerName(client.Namespace), Request: encoded, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageKeyAgreement},
		},
	}, metav1.CreateOptions{})
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w; %s", err, roleAdvice(client.Namespace))
	} else if err != nil {
		return nil, fmt.Errorf("asking for a kubeconfig on the management cluster: %w", err)
	}
	// Kubernetes clears the request away for those who may not.
	defer func() { _ = requests.Delete(context.WithoutCancel(ctx), asked.Name, metav1.DeleteOptions{}) }()

	var ended *certificatesv1.CertificateSigningRequestCondition
	err = wait.PollUntilContextTimeout(ctx, answerPoll, limit.KubeconfigAnswerTime, false, func(ctx context.Context) (bool, error) {
		current, err := requests.Get(ctx, asked.Name, metav1.GetOptions{})
		if err == nil {
			ended = verdict(current)
		}
		return ended != nil, err
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("no principal in namespace %q answered within %s: one of this version must be running, and `hubward doctor` checks its permissions",
			client.Namespace, limit.KubeconfigAnswerTime)
	case err != nil:
		return nil, fmt.Errorf("waiting for the principal's answer: %w", err)
	case ended.Type != conditionAnswered:
		return nil, errors.New(ended.Message)
	}
	return openAnswer(ended.Message, key)
}

func roleAdvice(namespace string) string {
	return fmt.Sprintf("the chart's ClusterRole hubward-kubeconfig:%s lets people make their own kubeconfigs", namespace)
}
