package resourceproxy

import (
	"context"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/agentv1"
)

// anyGroup, as a name in a review, asks about all of them.
const anyGroup = ""

// leaveOutGroups takes from a person the groups that the agent may not impersonate, for one of which the API server
// would refuse the whole request. RBAC only grants, so what remains allows no more. An identity asked for with --as is
// never trimmed: a service account left with no groups would get its usual ones.
func (b *Back) leaveOutGroups(ctx context.Context, person *agentv1.ProxyUser) (leftOut []string) {
	groups := person.GetGroups()
	if len(groups) == 0 || !b.isBarredFrom(ctx, anyGroup) {
		return nil
	}
	barred := make([]bool, len(groups))
	var asking errgroup.Group
	asking.SetLimit(limit.ConcurrentReviews)
	for i, group := range groups {
		asking.Go(func() error {
			barred[i] = b.isBarredFrom(ctx, group)
			return nil
		})
	}
	_ = asking.Wait() // None fails.
	person.Groups = nil
	for i, group := range groups {
		if barred[i] {
			leftOut = append(leftOut, group)
		} else {
			person.Groups = append(person.Groups, group)
		}
	}
	return leftOut
}

// isBarredFrom needs a clear no. Without one the group stays, and the API server decides about the request.
func (b *Back) isBarredFrom(ctx context.Context, group string) bool {
	barred, err := b.barredGroups.Get(ctx, []byte(group), func(ctx context.Context) (bool, error) {
		verdict, err := b.review(ctx, nil, authorizationv1.ResourceAttributes{Resource: "groups", Name: group})
		return err == nil && !verdict.Allowed && verdict.EvaluationError == "", err
	})
	return err == nil && barred
}

// warnOfLeftOutGroups says why someone may be refused what one of their groups allows.
func warnOfLeftOutGroups(response *http.Response, groups []string) {
	if response.StatusCode != http.StatusForbidden || len(groups) == 0 {
		return
	}
	message := "this cluster's agent may not act as these groups of yours, so they were left out: " + strings.Join(groups, ", ")
	if warning, err := utilnet.NewWarningHeader(299, "-", limit.Clip(message, limit.MessageBytes)); err == nil {
		response.Header.Add("Warning", warning)
	}
}
