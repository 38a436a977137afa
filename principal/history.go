package principal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hubward/hubward/internal/identity/grant"
	"github.com/hubward/hubward/internal/resourceproxy"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
	"github.com/hubward/hubward/principal/internal/history"
)

// recordWrites goes on until people have no request left under way.
func (p *parts) recordWrites(ctx context.Context) {
	p.writes.Run(ctx, p.drained, func(ctx context.Context, cluster string, query resourceproxy.OwnersQuery) (*resourceproxy.OwnersReply, error) {
		return resourceproxy.AskOwners.Ask(ctx, p.proxy, cluster, query)
	})
}

// recordKubeconfig is keyed by the request, which every replica may answer.
func (p *parts) recordKubeconfig(ctx context.Context, request string, issued *grant.Grant) error {
	message := "issued a kubeconfig for " + issued.Subject
	if len(issued.Groups) > 0 {
		message += ", in groups " + strings.Join(issued.Groups, ", ")
	}
	if len(issued.Clusters) > 0 {
		message += fmt.Sprintf(", limited to clusters: %d", len(issued.Clusters))
	}
	return p.history.Record(ctx, history.Entry{
		Kind: v1alpha1.EntryAction, Key: "kubeconfig " + request, Action: "kubeconfig", By: issued.By,
		Message: message + ", until " + issued.Expires.UTC().Format(time.RFC3339),
	})
}
