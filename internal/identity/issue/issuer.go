package issue

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/sirupsen/logrus"
	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/hubward/hubward/internal/identity/access"
	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/internal/ops/wake"
)

const (
	watchRetry = time.Second
	// abandonedAfter is far longer than anybody waits, to allow for clocks that differ.
	abandonedAfter = 10 * time.Minute
)

// Config is what an Issuer needs.
type Config struct {
	Hub *hub.Client
	// Bindings may be nil. A grant on named projects then gets nobody a kubeconfig.
	Bindings *access.Bindings
	// Record, if set, puts a kubeconfig in the history before it is handed out. Several replicas may call it for one request.
	Record  func(ctx context.Context, request string, issued *grant.Grant) error
	Log     logrus.FieldLogger
	Metrics prometheus.Registerer
}

// Issuer answers requests for kubeconfigs. Every replica may run one: the first answer stands.
type Issuer struct {
	config   Config
	grants   *grant.Store
	requests *prometheus.CounterVec
}

// NewIssuer starts nothing.
func NewIssuer(config Config) *Issuer {
	return &Issuer{config: config, grants: grant.NewStore(config.Hub), requests: promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "hubward_kubeconfig_requests_total", Help: "Requests for a kubeconfig that this replica answered, by result: issued or refused.",
	}, []string{"result"})}
}

// Run answers requests until ctx ends.
func (i *Issuer) Run(ctx context.Context) {
	lastFailure := ""
	for again := true; again; again = wake.Pause(ctx, watchRetry) {
		if err := i.serve(ctx); err != nil && ctx.Err() == nil && err.Error() != lastFailure {
			i.config.Log.WithError(err).Warn("Cannot answer requests for kubeconfigs")
			lastFailure = err.Error()
		}
	}
}

// serve looks at each request that exists or comes, until the watch ends. It needs no cache, which would hold every answer.
func (i *Issuer) serve(ctx context.Context) error {
	watcher, err := i.config.Hub.Kube.CertificatesV1().CertificateSigningRequests().
		Watch(ctx, metav1.ListOptions{FieldSelector: "spec.signerName=" + SignerName(i.config.Hub.Namespace)})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for change := range watcher.ResultChan() {
		request, ok := change.Object.(*certificatesv1.CertificateSigningRequest)
		if !ok || change.Type == watch.Deleted || verdict(request) != nil || time.Since(request.CreationTimestamp.Time) > abandonedAfter {
			continue
		}
		if err := i.answer(ctx, request); err != nil && ctx.Err() == nil {
			i.config.Log.WithError(err).WithField("request", request.Name).Warn("Could not answer a request for a kubeconfig")
		}
	}
	return nil
}

func (i *Issuer) answer(ctx context.Context, request *certificatesv1.CertificateSigningRequest) error {
	ctx, cancel := context.WithTimeout(ctx, limit.KubeconfigAnswerTime)
	defer cancel()
	condition := certificatesv1.CertificateSigningRequestCondition{Type: conditionAnswered, Status: corev1.ConditionTrue, Reason: "Issued"}
	record, sealed, refusal := i.issue(ctx, request.Spec)
	if refusal == nil && i.config.Record != nil {
		if err := i.config.Record(ctx, string(request.UID), record); err != nil {
			refusal = errors.Join(fmt.Errorf("it cannot be put in the history: %w", err), i.grants.Delete(ctx, record.ID))
		}
	}
	if condition.Message = sealed; refusal != nil {
		condition.Type, condition.Reason, condition.Message = certificatesv1.CertificateFailed, "Refused", refusal.Error()
	}
	request.Status.Conditions = append(request.Status.Conditions, condition)
	_, err := i.config.Hub.Kube.CertificatesV1().CertificateSigningRequests().UpdateStatus(ctx, request, metav1.UpdateOptions{})

	log := i.config.Log.WithFields(logrus.Fields{"user": request.Spec.Username, "action": "kubeconfig"})
	switch {
	case err == nil && refusal == nil:
		i.requests.WithLabelValues("issued").Inc()
		log.WithFields(logrus.Fields{"token": record.ID, "for": record.Subject, "groups": record.Groups, "expires": record.Expires}).Info("Request")
		return nil
	case err == nil:
		i.requests.WithLabelValues("refused").Inc()
		log.WithField("error", refusal.Error()).Info("Request")
		return nil
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// Another replica was first, or the requester has gone.
		err = nil
	}
	if refusal == nil {
		err = errors.Join(err, i.grants.Delete(ctx, record.ID))
	}
	return err
}

// issue records a grant and returns the sealed answer, or says why not.
func (i *Issuer) issue(ctx context.Context, spec certificatesv1.CertificateSigningRequestSpec) (*grant.Grant, string, error) {
	request, key, err := decodeRequest(spec.Request)
	if err != nil {
		return nil, "", err
	}
	requester := authenticationv1.UserInfo{Username: spec.Username, UID: spec.UID, Groups: spec.Groups, Extra: map[string]authenticationv1.ExtraValue{}}
	for name, values := range spec.Extra {
		requester.Extra[name] = authenticationv1.ExtraValue(values)
	}
	person, needs, err := holder(i.config.Hub.Namespace, requester, request)
	if err == nil {
		err = i.require(ctx, requester, needs)
	}
	if err != nil {
		return nil, "", err
	}
	names, err := i.chooseClusters(ctx, requester, request)
	if err != nil {
		return nil, "", err
	}
	// This replica may not yet have seen a rotation that was started a moment ago.
	keyring, err := auth.LoadKeyring(ctx, i.config.Hub)
	if err != nil {
		return nil, "", err
	}

	record := grant.New(keyring, auth.PersonToken, person.Name, request.Lifetime)
	record.Groups, record.By = person.Groups, requester.Username
	if len(request.Clusters) > 0 || request.Selector != "" {
		record.Clusters = names
	} else if len(names) == 0 {
		names = []string{""}
	}
	answer, err := sign(keyring, record, names)
	if err != nil {
		return nil, "", err
	}
	allowed, err := i.allowedAny(ctx, person, append([]access.Permission{listClusters, getCluster(names[0], ""), getCluster(names[0], "proxy")}, i.getProjects(person)...)...)
	answer.Powerless = !allowed && err == nil
	sealed, err := answer.seal(key)
	if err != nil {
		return nil, "", err
	}
	return record, sealed, i.grants.Save(ctx, record)
}

func sign(keyring *auth.Keyring, record *grant.Grant, clusters []string) (answer *Answer, err error) {
	answer = &Answer{ID: record.ID, User: record.Subject, Tokens: map[string]string{}, Address: keyring.Address, Authorities: keyring.ClientAuthorities()}
	claims := record.Claims()
	for _, claims.Cluster = range clusters {
		if answer.Tokens[claims.Cluster], err = keyring.Sign(auth.PersonToken, claims); err != nil {
			return nil, err
		}
	}
	return answer, nil
}
