package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

// Planner asks the principal what unmerged content would do.
type Planner struct{ client *client }

// NewPlanner makes no request.
func NewPlanner(kubeconfig cli.Kubeconfig) (*Planner, error) {
	client, err := (&connection{kubeconfig}).connect()
	return &Planner{client}, err
}

// Base returns what the fleet runs.
func (p *Planner) Base(ctx context.Context) (*v1alpha1.PlanBase, error) {
	base, err := get[v1alpha1.PlanBase](ctx, p.client, "/plan", nil)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the principal at %s is too old for --live: upgrade it", p.client.origin)
	}
	return &base, err
}

// Plan sends lines of v1alpha1.PlanEntry, and passes on each cluster's answer as it comes.
func (p *Planner) Plan(ctx context.Context, entries []byte, each func(v1alpha1.ClusterPlan)) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(limit.LiveDiffQueueTime+limit.LiveDiffUploadTime+watchPatience, cancel)
	defer func() {
		if !silence.Stop() && err != nil {
			err = fmt.Errorf("the principal at %s has stopped answering", p.client.origin)
		}
	}()
	stream, err := p.client.send(ctx, http.MethodPost, "/plan", nil, entries)
	if err != nil {
		return err
	}
	defer stream.Close()
	for lines := json.NewDecoder(heardReader{stream, silence}); ; {
		var plan v1alpha1.ClusterPlan
		if err := lines.Decode(&plan); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the principal's answer: %w", err)
		}
		each(plan)
	}
}
