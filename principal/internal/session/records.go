package session

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/hubward/hubward/internal/kube/hub"
	"github.com/hubward/hubward/internal/limit"
)

const (
	secretType    = "hubward.io/session"
	secretPrefix  = "hubward-session-"
	formatVersion = "1"
	keyFormat     = "format"
	keyUser       = "user"
	keyExpires    = "expires"
	idLength      = 16
	hubTimeout    = 10 * time.Second
)

// ref names a record. One that is restored from a backup has another UID, and so revives no session.
type ref struct {
	id  string
	uid types.UID
}

// Records are the hub's Secrets that say which sessions stand. They hold no token. Their errors are fit for a browser.
type Records struct {
	secrets corev1client.SecretInterface
	cache   *hub.Cache[*corev1.Secret]
	waiters *hub.Waiters
	log     logrus.FieldLogger
}

// NewRecords makes no request.
func NewRecords(client *hub.Client, cache *hub.Cache[*corev1.Secret], log logrus.FieldLogger) *Records {
	return &Records{secrets: client.Kube.CoreV1().Secrets(client.Namespace), cache: cache, waiters: hub.NewWaiters(cache), log: log}
}

func newRecord(of ref, user string, expires time.Time) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: secretPrefix + of.id, UID: of.uid},
		Type:       secretType,
		Data: map[string][]byte{
			keyFormat: []byte(formatVersion), keyUser: []byte(user), keyExpires: []byte(expires.UTC().Format(time.RFC3339Nano)),
		},
	}
}

// expiry is in the past for a damaged record.
func expiry(record *corev1.Secret) time.Time {
	expires, _ := time.Parse(time.RFC3339Nano, string(record.Data[keyExpires]))
	return expires
}

// reserve records a session that nobody has yet. The version that it returns lets one caller claim it.
func (r *Records) reserve(ctx context.Context, user string, until time.Time) (reserved ref, version string, err error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	for _, old := range surplus(r.cache.List(), user, time.Now()) {
		if err := r.end(ctx, strings.TrimPrefix(old.Name, secretPrefix)); err != nil {
			return ref{}, "", err
		}
	}
	reserved.id = strings.ToLower(rand.Text()[:idLength])
	record, err := r.secrets.Create(ctx, newRecord(reserved, user, until), metav1.CreateOptions{})
	if err != nil {
		return ref{}, "", r.unavailable(err)
	}
	return ref{reserved.id, record.UID}, record.ResourceVersion, nil
}

// surplus returns the records that have expired, and those that leave a user no room for one more.
func surplus(secrets []*corev1.Secret, user string, now time.Time) (gone []*corev1.Secret) {
	var own []*corev1.Secret
	for _, record := range secrets {
		switch {
		case record.Type != secretType || string(record.Data[keyFormat]) != formatVersion:
		case !now.Before(expiry(record)):
			gone = append(gone, record)
		case string(record.Data[keyUser]) == user:
			own = append(own, record)
		}
	}
	slices.SortFunc(own, func(a, b *corev1.Secret) int { return expiry(a).Compare(expiry(b)) })
	return append(gone, own[:max(0, len(own)+1-limit.SessionsPerUser)]...)
}

// claim starts a reserved session. The write changes the record's version, so it succeeds once.
func (r *Records) claim(ctx context.Context, reserved ref, version, user string, until time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	record := newRecord(reserved, user, until)
	record.ResourceVersion = version
	_, err := r.secrets.Update(ctx, record, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return apierrors.NewUnauthorized("the sign-in address has been used, and works only once")
	}
	return r.unavailable(err)
}

// check asks the hub and not the cache, so that no replica serves a session after another has ended it.
func (r *Records) check(ctx context.Context, session ref) error {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	record, err := r.secrets.Get(ctx, secretPrefix+session.id, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && (record.UID != session.uid || string(record.Data[keyFormat]) != formatVersion):
		return apierrors.NewUnauthorized("the session was signed out")
	case err == nil && !time.Now().Before(expiry(record)):
		return apierrors.NewUnauthorized("the session has expired")
	}
	return r.unavailable(err)
}

func (r *Records) end(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	if err := r.secrets.Delete(ctx, secretPrefix+id, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return r.unavailable(err)
	}
	return nil
}

// unavailable keeps the cause, if there is one, for the log.
func (r *Records) unavailable(cause error) error {
	if cause == nil {
		return nil
	} else if !errors.Is(cause, context.Canceled) {
		r.log.WithError(cause).Warn("Cannot reach the record of a browser's session")
	}
	return apierrors.NewServiceUnavailable("the management cluster, which keeps the sessions, did not answer; the principal's log has the cause")
}
