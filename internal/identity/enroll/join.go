package enroll

import (
	"context"
	"errors"

	"github.com/sirupsen/logrus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/hubward/hubward/internal/identity/auth"
	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/identity/revocation"
	"github.com/hubward/hubward/pkg/api/agentv1"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Join swaps a token for a certificate.
//
// A single-use token is first claimed for the caller's key, then the key is pinned, then the token's record
// goes. Each step is one conditional write, so of two callers only one wins, and the winner can ask again
// after any step.
func (s *Service) Join(ctx context.Context, request *agentv1.JoinRequest) (credentials *agentv1.Credentials, err error) {
	lostRace := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	err = answer(retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		credentials, err = s.join(ctx, request)
		return err
	}))
	s.requests.WithLabelValues("join", status.Code(err).String()).Inc()
	if caller, ok := peer.FromContext(ctx); ok && err != nil {
		s.config.Log.WithFields(logrus.Fields{"from": caller.Addr.String(), "reason": status.Convert(err).Message()}).Warn("An agent could not join")
	}
	return credentials, err
}

func (s *Service) join(ctx context.Context, request *agentv1.JoinRequest) (*agentv1.Credentials, error) {
	wanted, err := parseRequest(request.GetCertificateRequest())
	if err != nil {
		return nil, err
	}
	key := auth.Fingerprint(wanted.RawSubjectPublicKeyInfo)
	approved, err := s.validate(ctx, request.GetToken(), request.GetName(), key)
	if err != nil {
		return nil, err
	}
	keyring, cluster := s.config.Authority.Keyring(), approved.cluster
	certificate, err := keyring.IssueAgent(cluster.Name, wanted.PublicKey, s.config.CertificateLifetime)
	if err != nil {
		return nil, err
	}

	if approved.unspent != nil && approved.unspent.ClaimedBy == "" {
		approved.unspent.ClaimedBy = key
		if err := s.grants.Save(ctx, approved.unspent); err != nil {
			return nil, err
		}
	}
	displaced := cluster.Spec.Agent
	cluster.Spec.Agent = v1alpha1.AgentIdentity{
		Key: key, JoinKey: key, JoinToken: approved.claims.ID, ClusterUID: declaredSite(ctx).uid,
		Issuer: keyring.Issuer(), Expires: &metav1.Time{Time: certificate.NotAfter},
	}
	if cluster.ResourceVersion == "" {
		_, err = s.config.Hub.Clusters.Create(ctx, cluster, metav1.CreateOptions{})
	} else {
		_, err = s.config.Hub.Clusters.Update(ctx, cluster, metav1.UpdateOptions{})
	}
	if err == nil {
		err = s.retire(ctx, approved.claims, displaced)
	}
	if err != nil {
		return nil, err
	}
	s.config.Log.WithFields(logrus.Fields{"cluster": cluster.Name, "token": approved.claims.ID}).Info("A cluster joined")
	return s.credentials(keyring, certificate), nil
}

// retire ends a single-use token and the agent that it displaced, so that no backup brings either back.
func (s *Service) retire(ctx context.Context, claims *auth.Claims, displaced v1alpha1.AgentIdentity) error {
	if claims.Reusable {
		return nil
	}
	ended := revocation.Set{}
	ended.AddToken(claims.ID, claims.ExpiresAt.Time)
	if displaced.JoinToken != claims.ID {
		ended.AddAgent(displaced)
	}
	s.config.Revocations.Add(ended)
	return s.grants.Delete(ctx, claims.ID)
}

// approvedJoin is a join that may go ahead.
type approvedJoin struct {
	claims *auth.Claims
	// cluster has no resource version if it is yet to be created.
	cluster *v1alpha1.Cluster
	// unspent is the record of a single-use token that has not yet pinned a key.
	unspent *grant.Grant
}

// validate decides whether a token lets the holder of a key join. It writes nothing.
func (s *Service) validate(ctx context.Context, token, askedName, key string) (*approvedJoin, error) {
	claims, err := s.config.Authority.Keyring().Verify(auth.JoinToken, token)
	if err != nil {
		return nil, refuseToken("%v", err)
	}
	name, err := claims.ClusterName(askedName)
	if err != nil {
		return nil, refuseToken("%v", err)
	}
	// The record is read first: if it is gone because this very key has spent it, the Cluster then shows that.
	record, err := s.record(ctx, claims.ID)
	if err != nil && !errors.Is(err, grant.ErrNotFound) {
		return nil, err
	}
	cluster, err := s.config.Hub.Clusters.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		cluster = &v1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	} else if err != nil {
		return nil, err
	}

	pinned := cluster.Spec.Agent
	pinned.Revoked = pinned.Revoked || s.config.Revocations.HasAgent(pinned)
	usedHere := pinned.JoinToken == claims.ID
	if usedHere && pinned.Key == key && pinned.JoinKey == key && !pinned.Revoked {
		return &approvedJoin{claims: claims, cluster: cluster}, nil
	}
	if !claims.Reusable && (usedHere || record != nil && record.ClaimedBy != "" && record.ClaimedBy != key) {
		return nil, refuseToken("the token has already been used")
	}
	if err := claims.CheckExpiry(); err != nil {
		return nil, refuseToken("%v", err)
	}
	if err := checkName(claims, record, name, pinned); err != nil {
		return nil, err
	}
	if claims.Reusable {
		return &approvedJoin{claims: claims, cluster: cluster}, nil
	}
	// A token can be checked from anywhere, and then there is no cluster to judge.
	if from := declaredSite(ctx); pinned.Joined() && !record.AnyCluster && (key != "" || from.declared) {
		if err := checkSameCluster(name, pinned, from, s.showsCertificateOf(ctx, name)); err != nil {
			return nil, err
		}
	}
	return &approvedJoin{claims: claims, cluster: cluster, unspent: record}, nil
}

func (s *Service) record(ctx context.Context, id string) (*grant.Grant, error) {
	if err := s.config.Revocations.CheckToken(ctx, id); errors.Is(err, revocation.ErrUnsure) {
		return nil, status.Error(codes.Unavailable, err.Error())
	} else if err != nil {
		return nil, err
	}
	return s.grants.Get(ctx, id)
}

// checkName says why a token, whose record is nil if it is gone, cannot have a name.
func checkName(claims *auth.Claims, record *grant.Grant, name string, pinned v1alpha1.AgentIdentity) error {
	switch {
	case record == nil && claims.Reusable:
		return refuseToken("the token was revoked")
	case record == nil:
		return refuseToken("the token has already been used, or was revoked")
	case claims.Reusable && pinned.Revoked:
		return refuseToken("cluster %q was revoked, and only a token made for it by name lets it join again", name)
	case claims.Reusable && pinned.Key != "":
		return refuseToken("cluster %q has already joined, and a reusable token cannot take its name", name)
	case pinned.Joined() && pinned.JoinKey != record.Replaces:
		return refuseToken("cluster %q has already joined, with another token, since this one was made", name)
	}
	return nil
}

func refuseToken(format string, args ...any) error {
	return status.Errorf(codes.PermissionDenied, format, args...)
}
